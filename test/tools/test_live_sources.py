import time
from contextlib import closing
from itertools import islice

import cv2
import numpy as np
import pytest
from sites import rig_data, save, write_video
from streams import PERIOD_S, UsbBus, number_of, numbered, stream_server

from fg_core.errors import InputError
from fg_core.rig import load_draft, load_rig
from fg_tools.sources import open_camera, open_source, read_frames, reconnecting
from fg_tools.sources.sets import open_footage


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with stream_server() as server:
        yield server


@pytest.fixture
def bus(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", bus := UsbBus())
    return bus


@pytest.mark.slow
def test_stream_that_drops_costs_only_its_own_view_and_rejoins(server, tmp_path):
    data = rig_data(source=server.url + "/{}") | {"starts_empty": True}
    footage = open_footage(load_rig(save(data, tmp_path / "rig.yaml")))
    assert not footage.rig.starts_empty

    def wait_for(present):
        deadline_s = time.monotonic() + 30
        while [shot is not None for shot in next(footage.sets).items] != present:
            assert time.monotonic() < deadline_s

    with closing(footage.sets):
        wait_for([True] * 4)
        server.down.add("/cam2")
        wait_for([True, False, True, True])
        server.down |= {"/cam1", "/cam3", "/cam4"}
        wait_for([False] * 4)
        server.down.clear()
        wait_for([True] * 4)


@pytest.mark.parametrize("path", ["/jpeg", "/h264"])
def test_stream_holds_no_frame_back_and_is_stamped_on_arrival(server, path):
    late_s, stamp_errors_s = [], []
    for time_s, image in islice(read_frames(server.url + path), 15):
        sent_s = server.sent_s[path, number_of(image)]
        late_s.append(time.time() - sent_s)
        stamp_errors_s.append(time_s - sent_s)
    # A decoder thread would delay every frame, and a busy machine only some.
    assert min(late_s) < 0.75 * PERIOD_S
    assert 0 <= min(stamp_errors_s) < PERIOD_S / 2


@pytest.mark.slow
@pytest.mark.parametrize(("path", "encoder_frames"), [("/plain", 0), ("/bframes", 2)])
def test_rtsp_frames_are_stamped_when_they_begin_to_arrive(server, path, encoder_frames):
    frames = [(t, number_of(i)) for t, i in islice(read_frames(server.rtsp_url + path), 15)]
    times_s, numbers = zip(*frames, strict=True)
    assert (np.diff(times_s) >= 0).all() and (np.diff(numbers) > 0).all()
    errors_s = [time_s - server.sent_s[path, number + encoder_frames] for time_s, number in frames]
    assert 0 <= min(errors_s) < PERIOD_S / 2


@pytest.mark.slow
def test_slow_reader_of_a_stream_gets_true_stamps_and_stays_in_the_present(server):
    frames = read_frames(server.url + "/h264")
    time.sleep(1.5)
    for time_s, image in islice(frames, 3):
        assert time_s == pytest.approx(server.sent_s["/h264", number_of(image)], abs=0.25)
        assert time.time() - time_s < 1
        time.sleep(0.3)


def test_url_of_a_recording_has_its_own_times_and_an_end(server, tmp_path):
    path = write_video(tmp_path / "a.avi", map(numbered, range(5)), fps=10, codec="MJPG")
    server.files["/a.avi"] = path.read_bytes()
    source = open_source(server.url + "/a.avi")
    assert (source.live, source.count) == (False, 5)
    assert [(t, number_of(image)) for t, image in source] == [(n / 10, n) for n in range(5)]


def usb_cameras(tmp_path, count=1, **keys):
    cameras = [{"name": f"cam{n}", "source": n, **keys} for n in range(count)]
    return load_draft(save({"cameras": cameras}, tmp_path / "rig.yaml")).cameras


HD = {"width": 1280, "height": 720, "K": [[900, 0, 640], [0, 900, 360], [0, 0, 1]]}


def test_four_usb_cameras_open_at_their_calibrated_size_on_one_bus(bus, tmp_path):
    sources = [open_camera(camera) for camera in usb_cameras(tmp_path, 4, intrinsics=HD)]
    assert len(bus.reserved) == 4
    assert [next(iter(source))[1].shape for source in sources] == [(720, 1280, 3)] * 4


def test_rig_sets_a_usb_cameras_size_rate_and_format(bus, tmp_path):
    capture = {"width": 160, "height": 120, "fps": 15, "format": "yuyv"}
    assert str(open_camera(*usb_cameras(tmp_path, capture=capture))) == "160×120 YUYV at 15 fps"


def test_usb_camera_without_mjpeg_works_unless_the_rig_demands_it(bus, tmp_path):
    bus.formats = ["YUYV"]
    assert str(open_camera(*usb_cameras(tmp_path))) == "640×480 YUYV at 30 fps"
    for capture in ({"format": "mjpeg"}, {"width": 800, "height": 600}):
        with pytest.raises(InputError, match=r"cam0: /dev/video0 does not have .* 640×480 YUYV"):
            open_camera(*usb_cameras(tmp_path, capture=capture))


def test_full_usb_bus_is_named(bus, tmp_path):
    with pytest.raises(InputError, match=r"cam2: /dev/video2 .*bandwidth.*MJPG"):
        list(map(open_camera, usb_cameras(tmp_path, 3, capture={"format": "YUYV"})))


def test_usb_frame_keeps_its_capture_time_while_it_waits(bus):
    frames, opened_s = read_frames("0"), time.time()
    time.sleep(0.2)
    assert opened_s - 5 < next(frames)[0] <= opened_s + 0.01


def test_device_that_is_unplugged_is_opened_again_in_its_mode(bus, tmp_path, monkeypatch):
    monkeypatch.setattr(reconnecting, "TUNING", reconnecting.TUNING._replace(retry_s=0))
    frames = iter(open_camera(*usb_cameras(tmp_path, intrinsics=HD)))
    next(frames)
    bus.unplugged.add(0)
    assert [image for _, image in islice(frames, 3)] == [None] * 3
    bus.unplugged.clear()
    assert np.shape(next(frames)[1]) == (720, 1280, 3)
