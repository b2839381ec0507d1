"""Where the files that are not Python live: msg/, srv/, config/, launch/ and the build files."""

from pathlib import Path

_INSTALLED = Path(__file__).parent / "_share"

SHARE = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).resolve().parent.parent
"""An install keeps a copy inside this package; a checkout has them at its root."""
