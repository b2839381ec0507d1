"""A section of settings as ROS parameters, with the ranges and descriptions declared there."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, Literal, TypeVar, get_args, get_origin

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from fg_core.errors import InputError
from fg_core.settings.base import Section
from fg_core.validation import validate

S = TypeVar("S", bound=Section)


class Parameters(Generic[S]):
    """The parameters `name.*` of a node. What the node was started with overrides `section`.

    Live settings may be set while running, and `on_change` is then given the new section.
    """

    def __init__(self, node: Node, name: str, section: S) -> None:
        self._prefix = f"{name}."
        self.value = section
        self.on_change: Callable[[S], object] = lambda _: None
        # Checked before they are declared, so that a misspelt name is refused and not ignored.
        self.value = self._changed(list(node._parameter_overrides.values()))
        for key, field, value in _flatten(self.value, self._prefix):
            node.declare_parameter(key, value, _describe(field, value), ignore_override=True)
        node.add_on_set_parameters_callback(self._check)
        node.add_post_set_parameters_callback(self._apply)

    def _changed(self, parameters: Sequence[Parameter]) -> S:
        changes = {
            each.name.removeprefix(self._prefix): each.value
            for each in parameters
            if each.name.startswith(self._prefix)
        }
        if not changes:
            return self.value
        current = self.value.model_dump(exclude_unset=True)
        return validate(type(self.value), current, changes, where=self._prefix.rstrip("."))

    def _check(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        try:
            self._changed(parameters)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply(self, parameters: Sequence[Parameter]) -> None:
        if (changed := self._changed(parameters)) != self.value:
            self.value = changed
            self.on_change(changed)


def _flatten(section: Section, prefix: str) -> Iterator[tuple[str, FieldInfo, Any]]:
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if isinstance(value, Section):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, field, list(value) if isinstance(value, tuple) else value


def _describe(field: FieldInfo, value: Any) -> ParameterDescriptor:
    extra = field.json_schema_extra
    descriptor = ParameterDescriptor(
        description=field.description or "",
        read_only=not (isinstance(extra, dict) and extra.get("live")),
        # So that 1 is as good as 1.0. The section itself checks the type.
        dynamic_typing=True,
    )
    if get_origin(field.annotation) is Literal:
        choices = ", ".join(map(str, get_args(field.annotation)))
        descriptor.additional_constraints = f"One of: {choices}"
    low, high = _limit(field, "ge", "gt"), _limit(field, "le", "lt")
    if low is None and high is None:
        return descriptor
    if isinstance(value, int) and float not in (field.annotation, *get_args(field.annotation)):
        low, high = -sys.maxsize if low is None else low, sys.maxsize if high is None else high
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
    else:
        most = sys.float_info.max
        low, high = -most if low is None else low, most if high is None else high
        span = FloatingPointRange(from_value=float(low), to_value=float(high))
        descriptor.floating_point_range = [span]
    return descriptor


def _limit(field: FieldInfo, *names: str) -> Any:
    found = (
        getattr(rule, name) for rule in field.metadata for name in names if hasattr(rule, name)
    )
    return next(found, None)
