"""Keeping the passwords in cameras' URLs out of messages and results.

Cameras take a password before the host (`user:pw@`), in the query, or in the path
(`/user=admin&password=pw`), or are reached through a token in the path. So a URL keeps only what is
known to be harmless: its scheme, its host and the plain start of its path. Mistyped URLs hold
the same passwords, and are treated alike.
"""

import re

HIDDEN = "***"

_SCHEMES = "rtsps?|rtspt|rtmps?|https?|srt|ftp"
URL_START = re.compile(
    rf"\b(?:[a-z][a-z0-9+]{{1,15}}://|(?:{_SCHEMES})(?:[:;][/\\]+|//|:(?=[^\s:]+:)))", re.IGNORECASE
)
"""A scheme and its slashes, also with the usual slips: one slash, backslashes, no colon."""

_NAMES = r"pass\w{0,8}|pwd?|psw|secret|token|auth\w{0,10}|api_?key|(?<=[?&;])key"
_NAMED_SECRET = re.compile(rf"((?:{_NAMES})(?:=|%3D))\S+", re.IGNORECASE)
_BARE_LOGIN = re.compile(r"(?<![^\s/'\"=])[^\s/'\"=:]+:\S{1,256}@(?=[\w\[])")
_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[\w.-]*)(:[0-9]+)?(?![\w:])", re.IGNORECASE)
_PLAIN_SEGMENT = re.compile(r"[/\\]+[\w.-]*(?=[/\\?]|$)")
_TOKEN = re.compile(rf"[a-z0-9]{{14}}|[0-9a-f]{{8}}-[0-9a-f]{{4}}|{_NAMES}", re.IGNORECASE)


def redacted(text: str) -> str:
    """Any text, such as a message, with the secrets of the URLs in it replaced by `***`."""
    kept, at = [], 0
    while start := URL_START.search(text, at):
        # A password may hold spaces, so a URL goes on at least to the last @ of its line.
        login_end = text[start.end() :].partition("\n")[0].rfind("@") + 1
        rest = text[start.end() + login_end :]
        word = re.split(r"\s", rest, maxsplit=1)[0]
        end = start.end() + login_end + len(word.rstrip("'\".,:;)") if word else "")
        kept += [_without_bare_secrets(text[at : start.start()]), start[0]]
        kept.append(_without_url_secrets(text[start.end() : end]))
        at = end
    return "".join([*kept, _without_bare_secrets(text[at:])])


def redacted_address(address: str) -> str:
    """A text that is one URL or file name from end to end, whatever spaces it holds."""
    if start := URL_START.search(address):
        head = _without_bare_secrets(address[: start.start()]) + start[0]
        return head + _without_url_secrets(address[start.end() :])
    if named := _NAMED_SECRET.search(address):
        address = address[: named.end(1)] + HIDDEN
    return _without_bare_secrets(address)


def _without_bare_secrets(text: str) -> str:
    """For a URL that has lost its scheme."""
    return _BARE_LOGIN.sub(f"{HIDDEN}@", _NAMED_SECRET.sub(rf"\1{HIDDEN}", text))


def _without_url_secrets(url: str) -> str:
    """`url` is what follows the scheme and its slashes."""
    login, at_sign, rest = url.rpartition("@")
    host = _HOST.match(rest)
    # After `=` or `?`, an @ may be part of a password, and so may what follows it.
    if host is None or re.search("[=?]", login):
        return HIDDEN
    end = host.end()
    while (segment := _PLAIN_SEGMENT.match(rest, end)) and not _TOKEN.search(segment[0]):
        end = segment.end()
    separator = rest[end : end + 1] if rest[end : end + 1] in ("/", "?") else ""
    tail = f"{separator}{HIDDEN}" if end < len(rest) else ""
    return (f"{HIDDEN}@" if at_sign else "") + rest[:end] + tail
