"""The optional dependencies."""

from importlib.util import find_spec

from fg_core.errors import InputError

_EXTRAS = {"web": ("the web page", "viser"), "mqtt": ("MQTT", "paho")}


def require_extra(extra: str) -> None:
    """Raise `InputError` unless an extra of pyproject.toml is installed. Nothing is imported."""
    feature, module = _EXTRAS[extra]
    if find_spec(module) is None:
        raise InputError(
            f"{feature} needs the `{extra}` extra: in fg3d's folder, run pip install '.[{extra}]'"
        )
