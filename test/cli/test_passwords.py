import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from sites import bag_messages, rig_data, save, write_bag
from streams import stream_server

from fg_cli.main import cli
from fg_core.documents import format_yaml
from fg_core.errors import InputError
from fg_core.redaction import redacted, redacted_address
from fg_core.rig import load_rig, rig_document

# Every part of a password starts with Zq. None of these is ever opened.
URLS = [
    "rtsp://admin:Zq1@camera.test/live",
    "rtsp://admin:Zq1@Zq2/Zq3#Zq4:Zq5.Zq6@camera.test:554/live",
    "rtsp://admin:Zq1 Zq2@camera.test/live",
    "rtsp://admin:Zq1?Zq2=Zq3@camera.test/live",
    "rtsp://admin:123/Zq1@camera.test/live",
    "rtsp://admin:Zq1",
    "rtsp://camera.test/user=admin&password=Zq1&channel=1",
    "rtsp://camera.test/user=admin_password=Zq1_channel=1_stream=0.sdp",
    "rtsp://camera.test/user=admin&password=Zq1@Zq2/Zq3&channel=1",
    "rtsp://camera.test/live;pwd=Zq1",
    "rtsp://camera.test/user/admin/password/Zq1",
    "http://camera.test/video.cgi?usr=admin&p=Zq1@Zq2",
    "rtsps://camera.test:7441/Zq8fTk2mW0pLx7Ab?enableSrtp",
    "srt://[::1]:9000?passphrase=Zq1",
    "rtsp:/admin:Zq1@camera.test/live",
    "rtsp:/camera.test/user=admin&password=Zq1",
    "rtsp//admin:Zq1@camera.test/live",
    "RTSP:\\\\admin:Zq1@camera.test\\live",
    "rtsp:admin:Zq1@camera.test",
    " rtsp://admin:Zq1@camera.test/live",
    "admin:Zq1@camera.test/live",
    "camera.test/user=admin&password=Zq1&channel=1",
]
KEYS = [
    *("name", "source", "masks", "topic", "camera_info", "background", "roi", "model", "host"),
    *("frame", "intrinsics", "pose", "rectified", "capture", "capture.format", "time_offset_s"),
    *("intrinsics.K", "intrinsics.model", "intrinsics.file", "settings.scale", "sorce"),
]


@pytest.mark.parametrize("url", URLS)
def test_password_under_any_key_reaches_no_message_and_no_resolved_rig(url, tmp_path):
    data = rig_data(topic="/{}/image_raw")
    data["cameras"] = data["cameras"][:1]
    path = save(data, tmp_path / "rig.yaml")
    for key in KEYS:
        try:
            rig = load_rig(path, {f"cameras.cam1.{key}": url}, footage=False)
            shown = format_yaml(rig_document(rig))
        except InputError as error:
            shown = str(error)
        assert "Zq" not in shown, key
    assert "Zq" not in redacted(f"cannot open '{url}': refused")


@pytest.mark.parametrize("url", URLS)
@pytest.mark.parametrize(
    "arguments",
    [
        ["--set", "{}"],
        ["--set", "cameras.cam1.source:{}"],
        ["--set", "cameras.cam1.source", "{}"],
        ["--set", "fps=1", "{}"],
        ["--set", "camera.scale={}"],
        ["--duration", "{}"],
    ],
)
def test_password_in_a_mistyped_command_is_not_repeated(url, arguments):
    result = CliRunner().invoke(
        cli, ["segment", "gone.avi", *(each.format(url) for each in arguments)]
    )
    assert result.exit_code in (1, 2) and "Zq" not in result.output


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://camera.test:554/Streaming/Channels/101",
        "rtsp://10.0.0.2/h264Preview_01_main",
        "/home/me@corp/rtsp/take 2/img@2x.png",
        "write key=value, as in camera.scale=0.5",
        "cannot open rtsp://***@camera.test/live?*** (Connection refused)",
    ],
)
def test_text_with_no_password_is_kept(text):
    assert redacted(text) == text


def test_address_keeps_its_host_and_plain_path():
    assert redacted_address("rtsp://a:b@cam:554/live/1?x=y z") == "rtsp://***@cam:554/live/1?***"


def run(*arguments):
    """All that a process prints, with the libraries asked to say everything."""
    talkative = {"OPENCV_FFMPEG_DEBUG": "1", "OPENCV_FFMPEG_LOGLEVEL": "48", "no_proxy": "*"}
    talkative |= {"OPENCV_LOG_LEVEL": "DEBUG", "PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, env=os.environ | talkative
    )
    return done.stdout + done.stderr


def test_stream_that_refuses_or_drops_leaves_no_password_on_stderr():
    script = """
import sys
from fg_tools.sources import open_source
try:
    open_source(sys.argv[1])
except ValueError as error:
    print(error)
print(next(frame for frame in open_source(sys.argv[2]) if frame[1] is None))
"""
    with stream_server() as server:
        frame = b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: 4\r\n\r\njunk\r\n"
        server.files["/v?pwd=Zq3"] = frame * 3
        url = server.url.replace("//", "//admin:Zq1@")
        output = run(
            "-c", script, f"{url.replace('http', 'rtsp')}/user=a&password=Zq2", f"{url}/v?pwd=Zq3"
        )
    assert "cannot open rtsp://***@127.0.0.1" in output and "401" in output
    assert "has dropped" in output and "Zq" not in output


@pytest.mark.slow
def test_run_folder_holds_no_password_and_says_so_when_it_is_run_again(tmp_path):
    rig = save(rig_data(source="rtsp://127.0.0.1:1/{}/user=a&password=Zq1xyz"), tmp_path / "r.yaml")
    bag = write_bag("bag", bag_messages(2))
    arguments = ["run", str(rig), "--bag", bag, "--out", "out", "--save-bag", "all"]
    assert CliRunner().invoke(cli, arguments).exit_code == 0
    assert not [p for p in Path("out").rglob("*") if p.is_file() and b"Zq1xyz" in p.read_bytes()]
    assert (
        "in place of its password" in CliRunner().invoke(cli, ["run", "out/resolved.yaml"]).output
    )
