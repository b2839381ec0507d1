"""Turning what users typed into checked models, or into one line that says what is wrong."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from fg_core.errors import InputError

M = TypeVar("M", bound=BaseModel)


def validate(model: type[M], data: Any, overrides: Mapping[str, Any] | None = None) -> M:
    """`data` as a `model`, after setting each dotted key of `overrides` in a copy of it."""
    data = deepcopy(data)
    for key, value in (overrides or {}).items():
        *sections, name = key.split(".")
        target = data
        for section in sections:
            target = target.setdefault(section, {})
        target[name] = value
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
