"""Telling devices and streams from files."""

import re


def is_live(source: str) -> bool:
    """Whether `source` is a device number, a device file or a stream's URL."""
    return bool(re.fullmatch(r"[0-9]{1,2}|/dev/(video|v4l/).*|[a-zA-Z][a-zA-Z0-9+]+://.*", source))


def redacted(source: str) -> str:
    """`source` without the password or token that a stream's URL may hold."""
    if "://" not in source:
        return source
    return re.sub(r"\?.*", "?***", re.sub(r"://.*@", "://***@", source))
