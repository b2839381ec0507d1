"""A graph of five cameras at a site where things go wrong."""

import cv2
import numpy as np
import pytest
from ros.site import LIVE, Site, with_stamp
from ros.support import STEP_NS, Feeder, diagnosis, sets, small_room

from fg_core import messages
from fg_ros.interfaces import make


@pytest.fixture(scope="module")
def feeder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rig")
    with Site() as site, (folder / "log").open("wb") as log:
        feeder = Feeder(site, folder, small_room(cameras=5))
        feeder.log = folder / "log"
        command = [*LIVE, feeder.rig_path, *sets(**{"sync.max_wait_s": 1})]
        yield feeder.start(command=command, stderr=log)


@pytest.fixture(autouse=True)
def sound_before_and_after(feeder):
    assert feeder.run(10) >= 0.9
    yield
    if feeder.process.poll() is None:
        feedback = feeder.site.listen("/fg3d/cam2/feedback", "sensor_msgs/msg/Image")
        feeder.run_until(lambda: with_stamp(feedback, feeder.stamp_ns - 2 * STEP_NS))
        feeder.send()
        assert 255 in feeder.answer(feedback).data, "cam2 has not rejoined"


def test_sets_are_answered_while_a_camera_is_dead_and_after_it_returns(feeder):
    assert feeder.run(40, lambda name, *_: name == "cam2") >= 0.95
    diagnosis(feeder.site, "fg3d/fusion: cam2", "silent")
    assert feeder.run(40) >= 0.95


@pytest.mark.parametrize("jump_s", [-30, 600])
def test_sets_are_answered_after_stamps_jump(feeder, jump_s):
    feeder.stamp_ns += jump_s * 10**9
    assert feeder.run(40) >= 0.95


def test_a_camera_whose_clock_is_off_is_named_and_costs_only_its_view(feeder):
    def slow_clock(name, image, stamp_ns):
        feeder.site.send(name, image, stamp_ns - 7 * 10**9 * (name == "cam2"))
        return True

    assert feeder.run(30, slow_clock) >= 0.95
    feeder.run_until(lambda: "cam2: behind" in feeder.log.read_text(), slow_clock)
    assert "its clock is off" in feeder.log.read_text()


def test_broken_frames_are_reported_and_cost_only_their_view(feeder):
    def truncated(name, image, stamp_ns):
        if name == "cam2":
            message = messages.image_message(make, make.header(stamp_ns, name), image)
            message.data = message.data[:1000]
            feeder.site.publisher("/cam2/image_raw").publish(message)
        return name == "cam2"

    assert feeder.run(20, truncated) >= 0.95
    line, values = diagnosis(feeder.site, "fg3d/camera_cam2: cam2", "broken frames")
    assert "1,000 bytes" in line.message
    assert int(values["broken"]) >= 15


@pytest.mark.parametrize("size", [(128, 96), (200, 200)])
def test_a_camera_that_changes_size_costs_at_most_its_view(feeder, size):
    def resized(name, image, stamp_ns):
        feeder.site.send(name, cv2.resize(image, size) if name == "cam2" else image, stamp_ns)
        return True

    assert feeder.run(20, resized) >= 0.95
    assert feeder.run(40) >= 0.95


@pytest.mark.slow
def test_a_bumped_camera_is_named_with_the_command_that_repairs_it(feeder):
    """The user has vouched for its new view, so only fusion can tell."""

    def bumped(name, image, stamp_ns):
        feeder.site.send(name, np.roll(image, 30, axis=1) if name == "cam2" else image, stamp_ns)
        return True

    def vouch_for_cam2(fault):
        feeder.empty = True
        feeder.run(3, fault)
        stamp = make.time(feeder.stamp_ns)
        assert feeder.site.call("/fg3d/cam2/vouch", "fg3d/srv/Vouch", stamp=stamp).success
        feeder.empty = False

    vouch_for_cam2(bumped)
    line = feeder.run_until_diagnosed("fg3d/fusion: cam2", "distrusted", bumped)
    assert "`fg3d calibrate` repairs" in line.message
    vouch_for_cam2(None)
    feeder.run_until_diagnosed("fg3d/fusion: cam2", "ok")


def test_one_camera_alone_leaves_the_room_unknown(feeder):
    floors = feeder.site.listen("/fg3d/floor", "nav_msgs/msg/OccupancyGrid", latched=True)
    feeder.run(6, lambda name, *_: name != "cam1")
    assert feeder.clouds[-1].width == 0
    assert set(feeder.answer(floors).data) == {-1}


@pytest.mark.parametrize("victim", ["cam2", "fusion", "tracker"])
def test_a_killed_node_is_restarted_and_tracks_come_back(feeder, victim):
    site = feeder.site
    tracks = site.listen("/fg3d/tracks", "fg3d/msg/Tracks3D")
    old = site.node_processes()[victim]
    old.kill()
    site.wait(lambda: site.node_processes().get(victim, old) != old, step_s=0.1)
    since_ns = feeder.stamp_ns
    feeder.run_until(
        lambda: tracks and messages.stamp_ns(tracks[-1]) > since_ns and len(tracks[-1].tracks) == 2
    )


def test_ctrl_c_stops_every_process_quietly(feeder):
    nodes = list(feeder.site.node_processes().values())
    assert len(nodes) == 7
    assert feeder.site.stop(feeder.process) == 0
    assert not any(node.is_running() for node in nodes)
    assert "Traceback" not in feeder.log.read_text()
