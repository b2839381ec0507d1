"""Who may open the page. It shows people and can vouch for a room, and viser checks nothing."""

import gzip
import hmac
import ipaddress
import os
import secrets
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import parse_qs, quote, unquote, urlsplit

from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from fg_core.errors import InputError

TOKEN_VARIABLE = "FG3D_WEB_TOKEN"
MIN_TOKEN_LENGTH = 16

_HEADERS = {
    # viser's client unpacks itself into inline scripts. It may reach no other host, and no other
    # page may frame it to steer a visitor's clicks.
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Connection": "close",
}


def is_loopback(host: str | None) -> bool:
    """Whether a host name or address can mean only this machine."""
    with suppress(ValueError):
        return ipaddress.ip_address(host or "").is_loopback
    return host == "localhost"


def choose_token(address: str) -> str | None:
    """The environment's token; else a new one, unless `address` is a loopback address."""
    token = os.environ.get(TOKEN_VARIABLE)
    if token and len(token) < MIN_TOKEN_LENGTH:
        raise InputError(f"{TOKEN_VARIABLE} needs at least {MIN_TOKEN_LENGTH} characters")
    return token or (None if is_loopback(address) else secrets.token_urlsafe())


class Gate:
    """Answers every HTTP request, and decides which may become WebSocket connections."""

    def __init__(self, html: str, token: str | None, port: int) -> None:
        self._html, self._token = html.encode(), token
        self._gzipped = gzip.compress(self._html, compresslevel=1)
        # Browsers share cookies between the ports of a host.
        self._cookie = f"fg3d_{port}"

    def __call__(self, _connection: object, request: Request) -> Response | None:
        """None lets the WebSocket handshake go on."""
        path, _, query = request.path.partition("?")
        headers = request.headers
        host = ", ".join(headers.get_all("Host"))
        if self._token is None and not is_loopback(_host_name(host)):
            # Another site can make its own name resolve to this machine.
            return _refusal("Open this page as localhost.")
        if any(origin.partition("://")[2] != host for origin in headers.get_all("Origin")):
            return _refusal("Another site's page may not use this one.")
        if self._token is not None:
            if any(self._is_token(given) for given in parse_qs(query).get("token", [])):
                cookie = f"{self._cookie}={quote(self._token, '')}; HttpOnly; SameSite=Lax"
                return _response(
                    HTTPStatus.SEE_OTHER, b"", {"Location": "./", "Set-Cookie": cookie}
                )
            if not any(self._is_token(given) for given in self._cookies(headers)):
                return _refusal("Open the address with ?token=... that fg3d printed at its start.")
        if path != "/":
            return _response(HTTPStatus.NOT_FOUND, b"Not found.", {})
        if query:
            # viser's client would obey a server or a recording that the query names.
            return _response(HTTPStatus.SEE_OTHER, b"", {"Location": "./"})
        if "Upgrade" in headers:
            return None
        html = {"Content-Type": "text/html; charset=utf-8"}
        if "gzip" in "".join(headers.get_all("Accept-Encoding")):
            return _response(HTTPStatus.OK, self._gzipped, html | {"Content-Encoding": "gzip"})
        return _response(HTTPStatus.OK, self._html, html)

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(quote(given, errors="replace"), quote(self._token or ""))

    def _cookies(self, headers: Headers) -> list[str]:
        # http.cookies would drop them all if another program on this host has set an odd one.
        pairs = (
            each.strip().partition("=") for each in ";".join(headers.get_all("Cookie")).split(";")
        )
        return [unquote(value) for name, _, value in pairs if name == self._cookie]


def _host_name(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _refusal(reason: str) -> Response:
    return _response(HTTPStatus.FORBIDDEN, reason.encode(), {})


def _response(status: HTTPStatus, body: bytes, headers: dict[str, str]) -> Response:
    content = {"Content-Type": "text/plain; charset=utf-8", "Content-Length": str(len(body))}
    return Response(status, status.phrase, Headers(_HEADERS | content | headers), body)
