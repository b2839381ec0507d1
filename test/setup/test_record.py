import json
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest
from sites import fg3d, refusal, save
from streams import UsbBus, number_of, stream_server

from fg_core.rig import load_draft
from fg_setup import recording
from fg_tools.sources import open_cameras, read_frames
from fg_tools.writers.timed_video import TimedVideoFile


@pytest.fixture(autouse=True)
def _quick_start(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(recording, "SETTLE_S", 0.2)


def test_video_keeps_each_frames_time_and_colour():
    times_s, colour = [0, 0.033, 0.071, 0.5, 0.533, 2.0], (30, 140, 250)
    video = TimedVideoFile(Path("a%d.mkv"), (64, 48), 30)
    for time_s in times_s:
        video.add(np.full((48, 64, 3), colour, np.uint8), time_s)
    assert len(list(read_frames("a%d.mkv"))) >= 3, "as if it had been killed"
    video.close()
    found_s, images = zip(*read_frames("a%d.mkv"), strict=True)
    np.testing.assert_allclose(found_s, times_s, atol=0.0011)
    np.testing.assert_allclose(np.mean(images, axis=(0, 1, 2)), colour, atol=3)


def test_recorded_streams_share_one_clock():
    with stream_server() as server:
        url = server.url.replace("//", "//admin:Zq1xyz@")
        cameras = [
            {"name": "a", "source": f"{url}/jpeg"},
            {"name": "b", "source": f"{url}/h264", "time_offset_s": -0.4},
        ]
        rig = save({"cameras": cameras, "fps": 7, "starts_empty": True}, Path("live.yaml"))
        output = fg3d("record", rig, "--out", "walk", "--duration", 1)
    assert "Then: fg3d calibrate --height METRES walk/rig.yaml" in output
    assert not [p for p in Path("walk").rglob("*.*") if b"Zq1xyz" in p.read_bytes()]

    start_s = json.loads(Path("walk/summary.json").read_text())["start_unix_s"]
    recorded = load_draft("walk/rig.yaml")
    assert recorded.fps is None and not recorded.file.starts_empty
    for camera, source, path, live_offset_s in zip(
        *open_cameras(recorded), ("/jpeg", "/h264"), (0, -0.4), strict=True
    ):
        frames = [(t + camera.time_offset_s, server.sent_s[path, number_of(i)]) for t, i in source]
        times_s, sent_s = np.transpose(frames)
        assert 0 <= times_s[0] < 0.3 and 0.7 < times_s[-1] < 1.01
        assert np.median(start_s + times_s - sent_s) == pytest.approx(live_offset_s, abs=0.03)


def test_empty_room_becomes_the_live_rigs_background(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", UsbBus())
    cameras = [{"name": "a", "source": 0, "capture": {"width": 160, "height": 120}}]
    arguments = ["record", save({"cameras": cameras}, Path("live.yaml")), "--out", "empty"]
    fg3d(*arguments, "--duration", 0.3, "--empty")
    (camera,) = load_draft("empty/rig.yaml").cameras
    assert (camera.source, camera.capture.width) == ("0", 160)
    assert next(read_frames(camera.background))[1].shape == (120, 160, 3)
    assert "--overwrite" in refusal(*arguments)


def test_camera_that_drops_costs_the_others_nothing(monkeypatch, caplog):
    monkeypatch.setattr(cv2, "VideoCapture", bus := UsbBus())
    monkeypatch.setattr(recording, "MAX_GAP_S", 0.5)
    add = TimedVideoFile.add
    monkeypatch.setattr(
        TimedVideoFile, "add", lambda *a: (add(*a), a[2] > 0 and bus.unplugged.add(1))
    )
    rig = save({"cameras": [{"name": f"c{n}", "source": n} for n in (0, 1)]}, Path("live.yaml"))
    before = threading.active_count()
    fg3d("record", rig, "--out", "out", "--duration", 1)
    assert "c1 sent no frame for" in caplog.text and threading.active_count() <= before + 1
    assert list(read_frames("out/videos/c0.mkv"))[-1][0] > 0.7


def test_only_live_cameras_are_recorded():
    rig = save({"cameras": [{"name": "a", "topic": "/a/image_raw"}]}, Path("live.yaml"))
    assert "ros2 bag record" in refusal("record", rig, "--out", "out")
    assert not Path("out").exists()
