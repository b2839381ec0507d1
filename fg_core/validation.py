"""Turning what users typed into checked models, or into one line that says what is wrong."""

import difflib
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from fg_core.documents import MAX_DEPTH, parse_yaml
from fg_core.errors import InputError
from fg_core.redaction import HIDDEN, redacted_address

M = TypeVar("M", bound=BaseModel)


class _Quoter(reprlib.Repr):
    def repr_str(self, x: str, level: int) -> str:
        # Once it is shortened, a URL can no longer be told from other text.
        return super().repr_str(redacted_address(x), level)


def quoted(value: object) -> str:
    """A value that the user gave, shortened for a message, and with no password."""
    return _Quoter().repr(value)


@contextmanager
def within(place: object) -> Iterator[None]:
    """Start the message of any `InputError` with the file, camera or key that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def parse_overrides(pairs: Iterable[str]) -> dict[str, Any]:
    """`key=value` texts as a mapping. A value is written as it would be in the rig file."""
    overrides = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not re.fullmatch(r"[\w.-]+", key.strip()):
            raise InputError(
                f"--set {redacted_address(pair)}: write key=value, as in camera.scale=0.5"
            )
        overrides[key.strip()] = parse_yaml(value, f"--set {key}")
    return overrides


def overridden(data: Any, overrides: Mapping[str, Any]) -> Any:
    """`data` with each dotted key set. The original is untouched."""
    for key, value in overrides.items():
        # A URL is no dotted key, and its password would not be recognised in pieces.
        names = str(key).split(".") if re.fullmatch(r"[\w.-]+", str(key)) else [key]
        if len(names) > MAX_DEPTH:
            raise InputError(f"{quoted(key)} has too many parts to be a key")
        for name in reversed(names):
            value = {name: value}
        data = merged(data, value)
    return data


def merged(base: Any, top: Any) -> Any:
    """Nested mappings with `top` laid over `base`."""
    if not (isinstance(base, Mapping) and isinstance(top, Mapping)):
        return top
    return {**base, **{key: merged(base.get(key), value) for key, value in top.items()}}


def validate(
    model: type[M], data: Any, overrides: Mapping[str, Any] | None = None, where: str = ""
) -> M:
    """`data` as a `model`, with the dotted keys of `overrides` set. Messages start at `where`."""
    data = overridden(data, overrides or {})
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, but the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = ".".join(filter(None, [where, *_named(first["loc"], data)]))
        problem = _problem(model, first)
        raise InputError(f"{key}: {problem}" if key else problem) from None


def suggestion(word: object, choices: Iterable[str]) -> str:
    """The end of a message about a `word` that is none of `choices`."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(str(word).lower(), by_lower, n=1)
    if close:
        return f"Did you mean {by_lower[close[0]]}?"
    return f"Choose from {', '.join(by_lower.values())}."


def _problem(model: type[BaseModel], error: Any) -> str:
    kind, place, value = error["type"], error["loc"], error["input"]
    if kind == "extra_forbidden":
        return f"unknown key. {_other_key(model, place)}"
    if kind == "missing":
        return "too few values" if isinstance(place[-1], int) else "this key is required"
    if kind == "value_error":
        return str(error["ctx"]["error"])
    expected = {
        "model_type": "should hold `key: value` pairs",
        "dict_type": "should hold `key: value` pairs",
        "tuple_type": "should be a list",
    }.get(kind, error["msg"].removeprefix("Input ").split(", unable")[0].split(", not")[0])
    return f"{expected}, not {'empty' if value is None else quoted(value)}"


def _other_key(model: type[BaseModel], place: tuple[Any, ...]) -> str:
    """The key that was meant: one in another section, or else the nearest in spelling."""
    *section, word = (part for part in place if not isinstance(part, int))
    keys = list(_keys(model))
    elsewhere = [key for key in keys if key[-1] == word]
    if elsewhere:
        return f"Did you mean {min(('.'.join(key) for key in elsewhere), key=len)}?"
    return suggestion(word, [key[-1] for key in keys if list(key[:-1]) == section])


def _keys(annotation: Any) -> Iterator[tuple[str, ...]]:
    """The path of every key in a model and in the models inside it."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            key = field.alias or name
            yield (key,)
            yield from ((key, *rest) for rest in _keys(field.annotation))
    for argument in get_args(annotation):
        yield from _keys(argument)


def _named(place: tuple[Any, ...], data: Any) -> Iterator[str]:
    """The parts of a key, with list entries called by their names where they have them."""
    for part in place:
        try:
            data = data[part]
        except (LookupError, TypeError):
            data = None
        has_name = isinstance(part, int) and isinstance(data, Mapping) and data.get("name")
        # Inside {braces}, a comma in a password makes the rest of its URL a key.
        yield re.sub(".*@", f"{HIDDEN}@", redacted_address(str(data["name"] if has_name else part)))
