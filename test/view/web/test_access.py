"""Who gets in. Every server here is on loopback, or in a network namespace of its own."""

import http.client
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import quote, urlsplit

import psutil
import pytest
import viser
from viser import _messages
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from fg_core.errors import InputError
from fg_core.settings.outputs import WebSettings
from fg_view.web.server import PageServer

TOKEN = "correct horse; bättery"


@contextmanager
def serving(token=""):
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("FG3D_WEB_TOKEN", token)
        server = PageServer(WebSettings(port=0))
    try:
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="module")
def plain():
    with serving() as server:
        yield server


@pytest.fixture(scope="module")
def guarded():
    with serving(TOKEN) as server:
        yield server


def get(server, path="/", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", server.get_port())) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def gets_data(server, **headers):
    address, protocol = f"ws://127.0.0.1:{server.get_port()}", f"viser-v{viser.__version__}"
    try:
        with connect(
            address, subprotocols=[protocol], additional_headers=headers, proxy=None
        ) as ws:
            return len(ws.recv(timeout=60)) > 0
    except InvalidStatus as refusal:
        assert refusal.response.status_code == 403
        return False


def test_by_default_it_listens_on_loopback_alone_and_needs_no_token(plain):
    listening = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
    assert (WebSettings().host, plain.get_port()) in listening
    assert {address.ip for address in listening} == {"127.0.0.1"}
    assert plain.url == f"http://localhost:{plain.get_port()}/"
    status, _, body = get(plain, Host="localhost:9000")
    assert (status, b"fg3d-cover" in body) == (200, True)


def test_only_its_own_page_may_connect(plain):
    assert gets_data(plain, Origin=f"http://127.0.0.1:{plain.get_port()}")
    for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
        assert not gets_data(plain, Origin=origin)


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "[", ""])
def test_another_name_for_this_machine_is_refused(plain, host):
    assert get(plain, Host=host, Origin=f"http://{host}")[0] == 403


def test_it_cannot_be_framed_or_pointed_at_another_server(plain):
    policy = get(plain)[1]["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in policy
    assert policy.startswith("default-src 'self' ")
    status, headers, body = get(plain, "/?websocket=ws://other.example")
    assert (status, headers["Location"], body) == (303, "./", b"")
    assert get(plain, "/index.html")[0] == 404


def test_nothing_answers_a_request_to_share(plain):
    assert _messages.ShareUrlRequest not in plain._websock_server._incoming_handlers
    sent = plain._websock_server.get_message_buffer().message_from_id.values()
    themes = [each for each in sent if isinstance(each, _messages.ThemeConfigurationMessage)]
    assert [theme.show_share_button for theme in themes] == [False]


def test_with_a_token_nobody_gets_in_without_it(guarded):
    assert "horse" not in guarded.url
    for path in ("/", "/?token=", "/?token=correct", "/?token=%ff"):
        assert get(guarded, path)[0] == 403
    assert not gets_data(guarded)
    assert not gets_data(guarded, Cookie=f"fg3d_{guarded.get_port()}=wrong")

    status, headers, _ = get(guarded, f"/?token={quote(TOKEN)}")
    assert (status, "HttpOnly" in headers["Set-Cookie"]) == (303, True)
    cookie = "odd={a b}; " + headers["Set-Cookie"].partition(";")[0]
    assert get(guarded, Cookie=cookie, Host="room.example")[0] == 200
    assert gets_data(guarded, Cookie=cookie)
    assert not gets_data(guarded, Cookie=cookie, Origin="http://other.example")


_ON_EVERY_INTERFACE = """
import http.client
from fg_core.settings.outputs import WebSettings
from fg_view.web.server import PageServer

server = PageServer(WebSettings(host="0.0.0.0"))
print(server.url)
for path in ("/", "/?" + server.url.partition("?")[2]):
    connection = http.client.HTTPConnection("127.0.0.1", 8080)
    connection.request("GET", path)
    print(connection.getresponse().status)
"""


@pytest.mark.slow
def test_opened_to_the_network_it_makes_a_token(monkeypatch):
    if not shutil.which("ip") or subprocess.run(["unshare", "-n", "true"]).returncode:
        pytest.skip("needs iproute2, and the right to make a network namespace")
    monkeypatch.delenv("FG3D_WEB_TOKEN", raising=False)
    script = 'ip link set lo up && exec "$0" -c "$1"'
    command = ["unshare", "-n", "sh", "-c", script, sys.executable, _ON_EVERY_INTERFACE]
    url, *statuses = subprocess.check_output(command, text=True, timeout=300).split()
    assert len(urlsplit(url).query.removeprefix("token=")) >= 32
    assert statuses == ["403", "303"]


def test_a_short_token_and_a_taken_port_are_refused_with_the_cause(plain):
    with pytest.raises(InputError, match="at least 16 characters"), serving("1234"):
        pass
    with pytest.raises(InputError, match=r"already in use\. Change web\.port"):
        PageServer(WebSettings(port=plain.get_port()))
