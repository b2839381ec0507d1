"""Options that several commands share."""

from typing import Any

import click


def _read_overrides(_: click.Context, __: click.Parameter, pairs: list[str]) -> dict[str, Any]:
    if not pairs:
        return {}
    from fg_core.validation import parse_overrides

    return parse_overrides(pairs)


set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_read_overrides,
    help="Change a setting, as in camera.scale=0.5. May be repeated.",
)
