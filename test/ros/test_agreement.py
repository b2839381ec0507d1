"""Live and offline runs agree on moving people, when frames are dropped and rates differ."""

import time

import numpy as np
import pytest
from ros.site import LIVE, Site, with_stamp
from ros.support import START_NS, STEP_NS, Feeder, sets, small_room

from fg_core import messages
from fg_core.sync import SECOND, Synchroniser, synchronise
from fg_ros.images import IMAGE, ImageReader
from fg_tools import Pipeline
from fg_tools.sources.footage import Shot

OFFSET_NS = 7 * SECOND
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


@pytest.mark.slow
def test_with_the_default_timing_the_tracks_are_the_same(tmp_path):
    """Frames go out by the clock, and nobody waits for an answer."""
    count, step_ns = 50, SECOND // 5
    with Site() as site:
        room = small_room(fps=5)
        feeder = Feeder(site, tmp_path, room, with_slow_clock)
        tracks = site.listen("/fg3d/tracks", "fg3d/msg/Tracks3D")
        results = offline_results(feeder, count, step_ns)
        feeder.start(command=[*LIVE, feeder.rig_path])
        started_s = time.monotonic()
        for number in range(count):
            time.sleep(max(0, started_s + number * step_ns / SECOND - time.monotonic()))
            for name in feeder.names:
                if is_sent(name, number):
                    send(feeder, name, number, step_ns)
        site.wait(lambda: tracks[-1].known_fraction == 0 and not tracks[-1].tracks)

    def agrees(number):
        live, offline = with_stamp(tracks, START_NS + number * step_ns), results[number].tracks
        found = [t.position for t in messages.read_tracks_3d(live)] if live else []
        return len(found) == len(offline) == 2 and all(
            np.linalg.norm(np.subtract(found, t.position)[:, :2], axis=1).min() < 0.1
            for t in offline
        )

    assert np.mean([agrees(number) for number in range(10, count)]) >= 0.9
