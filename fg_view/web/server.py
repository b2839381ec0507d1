"""viser's server behind our access checks, with no sharing, and with a page that notices silence.

Everything that relies on viser's internals is in this file.
"""

import atexit
import io
import logging
import os
import secrets
import socket
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch

import viser
import websockets.asyncio.server
from viser import _messages

from fg_core.errors import InputError
from fg_core.settings.outputs import WebSettings
from fg_view.web.access import TOKEN_VARIABLE, Gate, choose_token, is_loopback

HEARTBEAT_S = 0.5
SILENCE_S = 3.0

# viser's client goes on showing the last scene when its server has died or its link lags. This
# covers the page unless a recent heartbeat has arrived. `lead` is the least delay so far, and it
# creeps up so that the two clocks may drift. The client reconnects only while it has the focus,
# which a display on a wall may never have.
_COVER = f"""
<div id="fg3d-cover" style="position:fixed; inset:0; z-index:100000; padding:30vh 10vw;
  background:#1a1e26; color:#eee; font:1.4em sans-serif; text-align:center">
  No current data from fg3d, so the state of the room is unknown.<br>
  <small>Connecting. If this stays, check that fg3d runs, and reload the page.</small></div>
<script>
{{
  let run, lead, expiry = -Infinity;
  const cover = document.getElementById("fg3d-cover");
  const now = () => Date.now() / 1000;
  const check = () => {{ cover.hidden = now() < expiry; }};
  window.fg3dHeartbeat = (sender, sent) => {{
    lead = sender === run ? Math.min(lead + 0.001, now() - sent) : now() - sent;
    run = sender;
    expiry = sent + lead + {SILENCE_S};
    check();
  }};
  setInterval(check, 250);
  document.hasFocus = () => true;
}}
</script>
"""

_LOGGER = logging.getLogger(__name__)
_LOGGER.addFilter(lambda record: record.msg != "opening handshake failed")


class PageServer(viser.ViserServer):
    """Listens as `settings` say. `url` is the address to open, with a token if we made one."""

    def __init__(self, settings: WebSettings) -> None:
        listener = _listen(settings)
        address, port = listener.getsockname()[:2]
        try:
            token = choose_token(address)
            self._start(listener, Gate(_client_html(), token, port))
        except BaseException:
            listener.close()
            raise
        host = socket.gethostname() if address in ("0.0.0.0", "::") else address
        host = "localhost" if host == "127.0.0.1" else f"[{host}]" if ":" in host else host
        made = not is_loopback(address) and not os.environ.get(TOKEN_VARIABLE)
        self.url = f"http://{host}:{port}/" + (f"?token={token}" if made else "")
        self._run, self._heartbeat_s = secrets.randbits(32), 0.0

    def _start(self, listener: socket.socket, gate: Gate) -> None:
        serve, guarded = websockets.asyncio.server.serve, []

        def guarded_serve(handler: Any, _host: str, _port: int, **options: Any) -> Any:
            guarded.append(True)
            options |= {"process_request": gate, "logger": _LOGGER, "server_header": None}
            return serve(handler, sock=listener, **options)

        # viser has no option for a check of requests, and prints a banner.
        with patch.object(websockets.asyncio.server, "serve", guarded_serve), _quiet():
            super().__init__(host="127.0.0.1", port=0, label="fg3d", verbose=False)
        if not guarded:
            self.stop()
            raise InputError(
                f"viser {viser.__version__} is not supported: install fg3d's web extra"
            )
        for request in (_messages.ShareUrlRequest, _messages.ShareUrlDisconnect):
            self._websock_server.unregister_handler(request)
        self.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)

    def heartbeat(self) -> None:
        """Tell each browser that what it has been sent is current. Call it often."""
        now_s = time.monotonic()
        if now_s - self._heartbeat_s >= HEARTBEAT_S:
            self._heartbeat_s = now_s
            for client in self.get_clients().values():
                beat = _messages.RunJavascriptMessage(f"fg3dHeartbeat({self._run}, {now_s})")
                client._websock_connection.queue_message(beat)

    def stop(self) -> None:
        """Close all connections, and stop listening."""
        atexit.unregister(self.stop)
        with _quiet():
            super().stop()


def _quiet() -> redirect_stdout[io.StringIO]:
    return redirect_stdout(io.StringIO())


def _listen(settings: WebSettings) -> socket.socket:
    """viser would move on to another port, or hang on a bad address."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise InputError(
            f"the web page cannot listen on {settings.host}, port {settings.port}: "
            f"{str(error.strerror).partition(' (')[0]}. Change web.port or web.host"
        ) from None


def _client_html() -> str:
    html = (Path(viser.__file__).parent / "client/build/index.html").read_text(encoding="utf-8")
    start, end, rest = html.replace("<title>Viser<", "<title>fg3d<", 1).rpartition("</body>")
    return start + _COVER + end + rest
