"""The error that users can mend."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and, if it can, the mend."""
