"""Live and offline runs agree on moving people, when frames are dropped and rates differ.

The last tests have the default timing: frames go out by the clock, and nobody waits for answers.
"""

import time

import numpy as np
import pytest
from ros.site import LIVE, Site, cloud_points, holds_everybody, with_stamp
from ros.support import START_NS, STEP_NS, Feeder, diagnosis, sets, small_room

from fg_core import messages
from fg_core.sync import SECOND, Synchroniser, synchronise
from fg_ros.images import IMAGE, ImageReader
from fg_tools import Pipeline
from fg_tools.sources.footage import Shot

OFFSET_NS = 7 * SECOND
SLOW_STEP_NS = SECOND // 5
DROPPED = {("cam3", 11), ("cam3", 23), ("cam3", 24), ("cam1", 31)}


def is_sent(name, number):
    """cam2 runs at half the rate, and others drop frames."""
    return (name, number) not in DROPPED and not (name == "cam2" and number % 2)


def with_slow_clock(rig):
    rig["cameras"][3]["time_offset_s"] = OFFSET_NS / SECOND


def send(feeder, name, number, step_ns=STEP_NS):
    """Send a frame, and return its stamp. cam4's clock is behind, as the rig says."""
    stamp_ns = START_NS + number * step_ns - OFFSET_NS * (name == "cam4")
    feeder.site.send(name, feeder.room.frame(number).images[feeder.names.index(name)], stamp_ns)
    return stamp_ns


def offline_results(feeder, count, step_ns=STEP_NS):
    pipeline = Pipeline.from_file(feeder.rig_path)
    arrivals = [
        (index, at_ns, Shot(number, at_ns, image), at_ns / SECOND)
        for number, at_ns in enumerate(range(0, count * step_ns, step_ns))
        for index, image in enumerate(feeder.room.frame(number).images)
        if is_sent(feeder.names[index], number)
    ]
    return list(pipeline.run_sets(synchronise(arrivals, Synchroniser(len(feeder.names)))))


def test_in_lock_step_the_results_are_the_same_to_the_voxel(tmp_path):
    with Site() as site:
        feeder = Feeder(site, tmp_path, edit=with_slow_clock)
        volumes = site.listen("/fg3d/full_volume", "fg3d/msg/FullVolume")
        heard = {
            kind: {name: site.listen(f"/fg3d/{name}/{kind}", IMAGE) for name in feeder.names}
            for kind in ("probability", "feedback", "mask")
        }
        feeder.start(command=[*LIVE, feeder.rig_path, *sets()])
        results = offline_results(feeder, 36)
        assert len(results) == 36
        for number, offline in enumerate(results):
            sent = {}
            # Fusion does not wait for a camera that missed the set before, so that goes first.
            for name in sorted(feeder.names, key=lambda name: is_sent(name, number - 1)):
                if is_sent(name, number):
                    sent[name] = send(feeder, name, number)
                    if not is_sent(name, number - 1):
                        site.answer(heard["probability"][name], sent[name])
                        time.sleep(0.05)
            live = messages.VolumeReader()(site.answer(volumes, START_NS + number * STEP_NS))
            np.testing.assert_array_equal(live.indices, offline.volume.indices)
            np.testing.assert_array_equal(live.known, offline.volume.known)
            for name, stamp_ns in sent.items():
                index = feeder.names.index(name)
                expected = offline.evidence[index].probability, offline.feedback[index]
                for kind, image in zip(heard, (*expected, offline.masks[index]), strict=True):
                    answer = site.answer(heard[kind][name], stamp_ns)
                    np.testing.assert_array_equal(ImageReader()(answer), image)
        assert len(results[-1].tracks) == 2
        assert with_stamp(heard["feedback"]["cam2"], START_NS + 35 * STEP_NS) is None


def test_cameras_ask_for_the_feedback_of_few_frames_and_the_results_stay_the_same(tmp_path):
    with Site() as site:
        feeder = Feeder(site, tmp_path)
        volumes = site.listen("/fg3d/full_volume", "fg3d/msg/FullVolume")
        requests = site.listen("/fg3d/cam1/feedback_request", "std_msgs/msg/Header")
        feeder.start()
        pipeline = Pipeline.from_file(feeder.rig_path)
        for number in range(40):
            feeder.send()
            offline = pipeline.step(feeder.frame.images, number * STEP_NS / SECOND)
            live = messages.VolumeReader()(feeder.answer(volumes))
            np.testing.assert_array_equal(live.indices, offline.volume.indices)
            # Nothing shows when the cameras have learned, short of subscribing to their masks.
            time.sleep(0.2)
        assert 4 <= len(requests) <= 20
        assert diagnosis(site, "fg3d/camera_cam1: cam1", "")[1]["without_feedback"] == "0"


@pytest.fixture(scope="module")
def unpaced(tmp_path_factory):
    """A graph with default settings, for a room at 5 frames a second."""

    def edit(rig):
        with_slow_clock(rig)
        rig["zones"] = [{"name": "room", "min": [0.5, 0.5, 0.2], "max": [3.5, 4.7, 1.5]}]

    with Site() as site:
        feeder = Feeder(site, tmp_path_factory.mktemp("rig"), small_room(fps=5), edit)
        feeder.tracks = site.listen("/fg3d/tracks", "fg3d/msg/Tracks3D")
        feeder.zones = site.listen("/fg3d/zones", "fg3d/msg/ZoneStates")
        feeder.masks = site.listen("/fg3d/cam1/mask", IMAGE)
        yield feeder.start(command=[*LIVE, feeder.rig_path])


def play_by_the_clock(feeder, numbers, is_sent):
    started_s = time.monotonic()
    for count, number in enumerate(numbers):
        time.sleep(max(0, started_s + count * SLOW_STEP_NS / SECOND - time.monotonic()))
        for name in feeder.names:
            if is_sent(name, number):
                send(feeder, name, number, SLOW_STEP_NS)


def test_with_the_default_timing_the_tracks_are_the_same(unpaced):
    count, step_ns, tracks = 50, SLOW_STEP_NS, unpaced.tracks
    results = offline_results(unpaced, count, step_ns)
    play_by_the_clock(unpaced, range(count), is_sent)
    unpaced.site.wait(lambda: tracks[-1].known_fraction == 0 and not tracks[-1].tracks)

    def agrees(number):
        live, offline = with_stamp(tracks, START_NS + number * step_ns), results[number].tracks
        found = [t.position for t in messages.read_tracks_3d(live)] if live else []
        return len(found) == len(offline) == 2 and all(
            np.linalg.norm(np.subtract(found, t.position)[:, :2], axis=1).min() < 0.1
            for t in offline
        )

    assert np.mean([agrees(number) for number in range(10, count)]) >= 0.9


def test_with_the_default_timing_a_dead_camera_costs_only_its_view(unpaced):
    play_by_the_clock(unpaced, range(60, 80), lambda name, _: name != "cam3")
    clouds = [with_stamp(unpaced.clouds, START_NS + n * SLOW_STEP_NS) for n in range(65, 79)]
    whole = [
        holds_everybody(cloud_points(cloud), unpaced.room.frame(n).positions.values(), 0.06)
        for n, cloud in enumerate(clouds, 65)
        if cloud
    ]
    assert sum(whole) >= 0.8 * len(clouds)


def test_with_the_default_timing_a_hung_fusion_makes_zones_unknown_and_cameras_go_on(unpaced):
    play_by_the_clock(unpaced, range(80, 85), lambda *_: True)
    unpaced.site.wait(lambda: any(m.zones[0].status == "occupied" for m in unpaced.zones[-5:]))
    fusion = unpaced.site.node_processes()["fusion"]
    fusion.suspend()
    try:
        play_by_the_clock(unpaced, range(85, 100), lambda *_: True)
        assert unpaced.zones[-1].zones[0].status == "unknown"
        assert ImageReader()(unpaced.site.answer(unpaced.masks, START_NS + 99 * SLOW_STEP_NS)).any()
    finally:
        fusion.resume()
