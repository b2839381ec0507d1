"""The base of every section of settings and of the rig file."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Section(BaseModel):
    """Immutable, finite, and strict about unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


def setting(default: Any, description: str, *, live: bool = False, **limits: Any) -> Any:
    """Declare a setting once, for `--set`, the rig file, ROS parameters and the reference page.

    `limits` are pydantic's `ge`, `gt`, `le` and `lt`. A `live` setting takes effect when a running
    stage's `settings` attribute is replaced.
    """
    return Field(default, description=description, json_schema_extra={"live": live}, **limits)
