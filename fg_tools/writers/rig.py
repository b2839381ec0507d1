"""Rig files that are meant to be run, and so keep their cameras' passwords."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fg_core.documents import format_yaml
from fg_core.redaction import redacted
from fg_tools.writers.folder import write_whole


def write_rig(path: Path, document: dict[str, Any], notes: Iterable[str] = ()) -> None:
    """Write a rig under a comment of `notes`. With a password in it, only its owner can read it."""
    comments = ("".join(c if c.isprintable() else " " for c in note) for note in notes)
    text = "".join(f"# {comment}\n" for comment in comments) + format_yaml(document)
    write_whole(path, text.encode(), private=redacted(text) != text)
