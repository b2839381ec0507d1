"""A site with no footage of its empty room, from the first start to a power cut.

The tests follow on from each other.
"""

import subprocess
import sys

import numpy as np
import pytest
from ros.site import LIVE, Site, with_stamp
from ros.support import START_NS, STEP_NS, Feeder, diagnosis, sets, small_room

from fg_core import messages
from fg_core.evidence import Evidence
from fg_ros.interfaces import make

TRIGGER = "std_srvs/srv/Trigger"
ZONE = {"name": "middle", "min": [1, 1.5, 0.2], "max": [3, 3.7, 1.5]}


def without_backgrounds(rig):
    # It does not count for cameras on topics.
    rig.update(zones=[ZONE], starts_empty=True)
    for camera in rig["cameras"]:
        del camera["background"]


@pytest.fixture(scope="module")
def feeder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rig")
    with Site() as site, (folder / "log").open("wb") as log:
        feeder = Feeder(site, folder, small_room(4), without_backgrounds)
        feeder.log, feeder.empty = folder / "log", True
        feeder.zones = site.listen("/fg3d/zones", "fg3d/msg/ZoneStates")
        feeder.tracks = site.listen("/fg3d/tracks", "fg3d/msg/Tracks3D")
        yield feeder.start(stderr=log)


def zone_status(feeder, count=1):
    """The zone's status in each of the next sets."""
    found = []
    for _ in range(count):
        feeder.send()
        found.append(feeder.answer(feeder.zones).zones[0].status)
    return found


def restart(feeder, name):
    """Kill a camera's node, and return the first evidence of its successor."""
    site = feeder.site
    heard = site.listen(f"/fg3d/{name}/full_evidence", "fg3d/msg/FullEvidence")
    old = site.node_processes()[name]
    old.kill()
    site.wait(lambda: site.node_processes().get(name, old) != old, step_s=0.1)
    since_ns = feeder.stamp_ns
    feeder.run_until(lambda: heard and messages.stamp_ns(heard[-1]) > since_ns)
    return heard[-1]


def test_unvouched_cameras_track_people_but_show_nothing_clear_and_say_so_once(feeder):
    assert set(zone_status(feeder, 10)) == {"unknown"}
    feeder.run_until(lambda: "room-is-empty" in feeder.log.read_text())
    feeder.empty = False
    assert feeder.run(20) >= 0.9
    tracks = feeder.answer(feeder.tracks)
    assert (len(tracks.tracks), tracks.known_fraction) == (2, 0)

    [line] = [line for line in feeder.log.read_text().splitlines() if "vouch" in line]
    assert "cam1, cam2, cam3, cam4" in line
    assert "ros2 service call /fg3d/room_is_empty std_srvs/srv/Trigger" in line
    assert not list(feeder.site.ros_home.rglob("*.npz"))


def test_a_request_that_comes_late_vouches_for_nothing(feeder):
    feeder.step()
    late = make.time(feeder.stamp_ns - 10 * 10**9)
    assert not feeder.site.call("/fg3d/cam1/vouch", "fg3d/srv/Vouch", stamp=late).success
    # As a player would say to a camera that has since been restarted.
    now = make.time(feeder.stamp_ns + STEP_NS)
    feeder.site.call("/fg3d/cam1/vouch", "fg3d/srv/Vouch", stamp=now, recording_starts=True)
    feeder.step()
    assert diagnosis(feeder.site, "fg3d/camera_cam1: cam1", "")[1]["vouched"] == "False"


def test_one_command_vouches_for_every_camera(feeder):
    feeder.empty = True
    feeder.run(5)
    command = [sys.executable, "-m", "fg_cli", "room-is-empty"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as asked:
        feeder.run_until(lambda: asked.poll() is not None)
        assert (asked.returncode, asked.stdout.read()[:5]) == (0, "Done:")
    feeder.run_until(lambda: feeder.zones[-1].zones[0].status == "clear")
    assert set(zone_status(feeder, 5)) == {"clear"}


def test_after_a_power_cut_a_camera_needs_nobody_and_sees_who_is_there(feeder):
    feeder.site.wait(lambda: len(list(feeder.site.ros_home.rglob("cam?-*.npz"))) == 4)
    feeder.empty = False
    first = restart(feeder, "cam2")
    assert first.vouched
    assert np.mean(messages.EvidenceReader()(first).probability > 127) > 0.005


def test_a_restart_does_not_undo_a_reset(feeder):
    assert feeder.site.call("/fg3d/cam2/reset_model", TRIGGER).success
    assert not restart(feeder, "cam2").vouched


def test_the_service_names_a_camera_that_it_could_not_vouch_for(feeder):
    def without_cam3(name, *_):
        return name == "cam3"

    feeder.empty = True
    feeder.run_until_diagnosed("fg3d/fusion: cam3", "silent", without_cam3)
    feeder.run_until_diagnosed("fg3d/camera_cam3: cam3", "no images", without_cam3)
    feeder.step(without_cam3)
    answer = feeder.site.call("/fg3d/room_is_empty", TRIGGER)
    assert not answer.success
    assert "3 of 4" in answer.message
    assert "cam3: no images" in answer.message


@pytest.mark.parametrize("condition", ["frozen", "dark"])
def test_diagnostics_name_a_camera_that_cannot_see(feeder, condition):
    feeder.empty = False
    feeder.run(30)
    still = feeder.room.frame(-1).images[0]

    def trouble(name, image, stamp_ns):
        if name == "cam1":
            feeder.site.send(name, still if condition == "frozen" else image // 40, stamp_ns)
        return name == "cam1"

    for line in ("fg3d/fusion: cam1", "fg3d/camera_cam1: cam1"):
        feeder.run_until_diagnosed(line, condition, trouble)
    feeder.step(trouble)
    refused = feeder.site.call(
        "/fg3d/cam1/vouch", "fg3d/srv/Vouch", stamp=make.time(feeder.stamp_ns)
    )
    assert (refused.success, refused.message) == (False, f"its view is {condition}")
    feeder.run_until_diagnosed("fg3d/camera_cam1: cam1", "ok")


def test_a_second_graph_in_the_namespace_is_refused_and_the_first_goes_on(feeder):
    before = feeder.site.node_processes()
    for extra in ([], ["--only=fusion", "--ros-args", "--log-level", "warn"]):
        command = [*LIVE, feeder.rig_path, *sets(), *extra]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert ended.returncode == 1
        assert "another fg3d graph already publishes /fg3d/" in ended.stderr
    assert feeder.site.node_processes() == before


def test_evidence_that_declares_a_huge_image_costs_fusion_no_memory(feeder):
    site, header = feeder.site, make.header(START_NS, "cam1")
    huge = Evidence(np.zeros((12_000, 16_000), np.uint8))
    message = messages.EvidenceWriter(make)(header, huge, (16_000, 12_000))
    publisher = site.publisher("/fg3d/cam1/full_evidence", "fg3d/msg/FullEvidence")
    before_mb = site.peak_mb("fusion")

    def in_place_of_cam1(name, *_):
        publisher.publish(message)
        return name == "cam1"

    line = feeder.run_until_diagnosed("fg3d/fusion: cam1", "unusable", in_place_of_cam1)
    assert "16000×12000" in line.message
    assert site.peak_mb("fusion") - before_mb < 20
    site.drop_publisher("/fg3d/cam1/full_evidence", others=1)


def test_models_are_saved_as_the_nodes_end(feeder):
    feeder.run_until(lambda: with_stamp(feeder.clouds, feeder.stamp_ns - STEP_NS))
    feeder.run_until_diagnosed("fg3d/camera_cam4: cam4", "ok")
    [path] = feeder.site.ros_home.rglob("cam4-*.npz")
    saved_ns = path.stat().st_mtime_ns
    assert feeder.site.stop(feeder.process) == 0
    assert path.stat().st_mtime_ns > saved_ns
    assert "Traceback" not in feeder.log.read_text()
