"""Sets of frames from a bag."""

import heapq
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median_low

from fg_core.errors import InputError
from fg_core.rig import Rig
from fg_core.sync import SECOND, FrameSet, Synchroniser, synchronise
from fg_tools.bags.calibration import completed
from fg_tools.bags.order import by_stamp
from fg_tools.bags.reader import Bag
from fg_tools.bags.topics import CameraTopic, LoggedFrame, logged_frames
from fg_tools.sources.footage import Footage, Shots, fitting, offsets_ns
from fg_tools.sources.joining import first_frames_early
from fg_tools.sources.tuning import TUNING
from fg_tools.threads import ahead, in_turn

log = logging.getLogger(__name__)


def bag_footage(rig: Rig, path: str, threads: bool) -> Footage:
    """The rig's cameras in a bag, timed by their header stamps and `time_offset_s`."""
    bag = Bag(path)
    try:
        rig = completed(rig, bag)
        topics = [CameraTopic(camera, bag) for camera in rig.cameras]
    except InputError:
        bag.close()
        raise
    fastest = max(topics, key=lambda topic: topic.count)
    sets = (ahead if threads else in_turn)(_sets(rig, bag, topics, threads))
    return Footage(rig, fitting(rig, sets), fastest.fps, fastest.count)


def _sets(rig: Rig, bag: Bag, topics: list[CameraTopic], threads: bool) -> Iterator[Shots]:
    sync: Synchroniser[LoggedFrame] = Synchroniser(len(topics), rig.settings.sync)
    frames = by_stamp(_on_one_clock(bag, topics, offsets_ns(rig.cameras)), len(topics))
    arrivals = first_frames_early(
        ((f.camera, f.stamp_ns, f, f.logged_s) for f in frames),
        len(topics),
        max(topic.fps for topic in topics),
    )
    with closing(bag), ThreadPoolExecutor(len(topics)) as pool:
        for packed in synchronise(arrivals, sync):
            shots = list((pool.map if threads else map)(CameraTopic.decode, topics, packed.items))
            fresh = [
                new and shot is not None for new, shot in zip(packed.fresh, shots, strict=True)
            ]
            yield FrameSet(packed.stamp_ns, shots, fresh)
    for index, topic in enumerate(topics):
        timing = sync.timing(index, 0)
        if timing.unused > TUNING.unused_frames_share * timing.received + 1:
            log.warning(
                "%s: %d of %d frames fitted no set; its stamps are %+.2f s from the others'. "
                "If its clock is off, correct it with `time_offset_s`.",
                *(topic.name, timing.unused, timing.received, timing.offset_s),
            )


def _on_one_clock(bag: Bag, topics: list[CameraTopic], offsets: list[int]) -> Iterator[LoggedFrame]:
    """All frames with their offsets added, in about the order of the corrected stamps.

    An offset corrects either a camera's clock or its latency. In the second case its frames lie
    elsewhere in the bag than those of the same instant, and are read in a pass of their own.
    """
    delays = [topic.delay_ns - offset for topic, offset in zip(topics, offsets, strict=True)]
    explained_ns = max(offsets) - min(offsets)
    tolerance_ns = TUNING.max_recorder_delay_s * SECOND / 2
    passes: dict[int, dict[int, CameraTopic]] = {}
    for index, (topic, delay) in enumerate(zip(topics, delays, strict=True)):
        shift = median_low(delays) - delay
        moved = explained_ns and tolerance_ns < abs(shift) <= explained_ns + tolerance_ns
        passes.setdefault(shift if moved else 0, {})[index] = topic

    def shifted(shift_ns: int) -> Iterator[LoggedFrame]:
        for frame in logged_frames(bag, passes[shift_ns]):
            yield frame._replace(
                stamp_ns=frame.stamp_ns + offsets[frame.camera],
                logged_s=frame.logged_s + shift_ns / SECOND,
            )

    return heapq.merge(*map(shifted, passes), key=lambda frame: frame.logged_s)
