"""`fg3d settings`, whose output is also docs/settings.md."""

from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import click

from fg_cli.options import set_option

_INTRODUCTION = """\
# Settings

This page is the output of `fg3d settings`. A setting is given, from weakest to strongest:

1. under `settings` in the [rig file](rig.md#settings);
2. on the command line, as in `--set camera.scale=0.5`;
3. for one camera, under that camera's `settings`;
4. as a [ROS parameter](nodes.md). Those marked *live* can be changed while a node runs.

Names that end in `_s` are seconds, and those in `_m` metres.
"""
_LIMITS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


@click.command("settings")
@set_option
def command(overrides: dict[str, Any]) -> None:
    """List every setting with its value, range and meaning, as Markdown."""
    from fg_core.settings import Settings
    from fg_core.validation import validate

    click.echo("\n".join([_INTRODUCTION, *_tables(validate(Settings, {}, overrides), "")]).strip())


def _tables(section: Any, prefix: str) -> Iterator[str]:
    fields = type(section).model_fields
    inner = [name for name in fields if hasattr(type(getattr(section, name)), "model_fields")]
    if prefix:
        yield f"## {prefix[:-1]}\n\n{(section.__doc__ or '').splitlines()[0]}\n"
        yield "| Key | Default | Values | Live | Meaning |\n|---|---|---|---|---|"
        for name, field in fields.items():
            if name not in inner:
                live = "live" if (field.json_schema_extra or {}).get("live") else ""
                value, meaning = (
                    _written(getattr(section, name)),
                    field.description.replace("|", "\\|"),
                )
                yield f"| `{prefix}{name}` | {value} | {_values(field)} | {live} | {meaning} |"
        yield ""
    for name in inner:
        yield from _tables(getattr(section, name), f"{prefix}{name}.")


def _written(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _values(field: Any) -> str:
    if get_origin(field.annotation) is Literal:
        return ", ".join(map(str, get_args(field.annotation)))
    limits = [
        f"{sign} {getattr(limit, name):g}"
        for name, sign in _LIMITS.items()
        for limit in field.metadata
        if hasattr(limit, name)
    ]
    return "true, false" if field.annotation is bool else ", ".join(limits)
