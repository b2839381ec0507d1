"""The error for input that the user can correct."""

from fg_core.redaction import redacted


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and, if it can, the fix.

    Messages quote what the user typed, so any password in them is replaced by `***`.
    """

    def __init__(self, message: str) -> None:
        super().__init__(redacted(message))
