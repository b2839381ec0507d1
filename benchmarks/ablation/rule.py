"""A rule, and how it is switched off from outside the product."""

import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Rule:
    """Each field is one way to switch the rule off."""

    name: str
    tuning: Mapping[str, Any] = field(default_factory=dict)
    """Constants, such as {"fg_volumetric.tuning.splat_reach": 0}."""
    replaced: Mapping[str, Any] = field(default_factory=dict)
    """Functions or methods, by the dotted name under which they are called."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """As for `--set`."""

    def switch_off(self) -> None:
        """For the rest of this process, which must not have run a kernel yet."""
        for path, value in self.tuning.items():
            module, _, name = path.rpartition(".")
            old = pkgutil.resolve_name(module).TUNING
            new = old._replace(**{name: type(getattr(old, name))(value)})
            for each in list(sys.modules.values()):
                for key, held in list(getattr(each, "__dict__", {}).items()):
                    if held is old:
                        setattr(each, key, new)
        for path, function in self.replaced.items():
            owner, _, name = path.rpartition(".")
            getattr(pkgutil.resolve_name(owner), name)  # A name that has gone is an error.
            setattr(pkgutil.resolve_name(owner), name, function)
