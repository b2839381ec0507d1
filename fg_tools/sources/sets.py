"""The frames of all a rig's cameras, grouped into instants."""

import heapq
import logging
import math
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace

from fg_core.encoded import InputImage
from fg_core.errors import InputError
from fg_core.rig import Rig
from fg_core.sync import SECOND, Synchroniser, synchronise
from fg_tools.cameras import prepared
from fg_tools.sources import Source, open_camera
from fg_tools.sources.footage import Footage, Shot, Shots, fitting, offsets_ns
from fg_tools.sources.joining import Arrival, first_frames_early
from fg_tools.sources.live import live_sets
from fg_tools.sources.tuning import TUNING
from fg_tools.sources.video import Video
from fg_tools.threads import ahead, in_turn

log = logging.getLogger(__name__)


def open_footage(rig: Rig, bag: str | None = None, threads: bool = True) -> Footage:
    """Open a bag, or else each camera's `source` or `masks`."""
    if bag is not None:
        from fg_tools.bags.footage import bag_footage

        return bag_footage(rig, bag, threads)
    for camera in rig.cameras:
        if camera.source or camera.masks:
            camera.calibrated()
    sources = [open_camera(camera, rig.fps) for camera in rig.cameras]
    live = [camera.name for camera, s in zip(rig.cameras, sources, strict=True) if s.live]
    if 0 < len(live) < len(sources):
        raise InputError(f"{', '.join(live)}: live cameras cannot be mixed with recordings")
    if live:  # Nobody vouches for what a live camera happens to see first.
        rig = replace(rig, starts_empty=False)
    sets = live_sets(rig, sources) if live else _recorded_sets(rig, sources, threads)
    count = max(source.count or 0 for source in sources) or None
    return Footage(rig, fitting(rig, sets), max(s.fps for s in sources), count, bool(live))


def _arrivals(rig: Rig, index: int, source: Source) -> Iterator[Arrival[Shot]]:
    """A frame of a recording arrives at the time of its stamp."""
    camera = rig.cameras[index]
    frames: Iterable[tuple[float, InputImage | None]] = source
    if isinstance(source, Video):
        # A decoder's threads cost a twentieth more, which pays only on cores that would be idle.
        frames = source.encoded(threads=math.ceil((os.cpu_count() or 1) / len(rig.cameras)))
    for number, (time_s, image) in enumerate(frames):
        if image is not None:
            stamp_ns = round(time_s * SECOND) + camera.time_offset_ns
            shot = Shot(number, stamp_ns, prepared(image, camera))
            yield index, stamp_ns, shot, stamp_ns / SECOND


def _recorded_sets(rig: Rig, sources: list[Source], threads: bool) -> Generator[Shots, None, None]:
    ends_s, offsets = {}, offsets_ns(rig.cameras)
    with ExitStack() as stack:
        feeds = []
        for index, source in enumerate(sources):
            arrivals = _arrivals(rig, index, source)
            feeds.append(stack.enter_context(closing((ahead if threads else in_turn)(arrivals))))
        merged = heapq.merge(*feeds, key=lambda arrival: arrival[3])
        arrivals = first_frames_early(merged, len(sources), max(source.fps for source in sources))
        for shots in synchronise(arrivals, Synchroniser(len(sources), rig.settings.sync)):
            for camera, shot in zip(rig.cameras, shots.items, strict=True):
                if shot:
                    ends_s[camera.name] = shot.stamp_ns / SECOND
            yield shots
    spread_s = (max(offsets) - min(offsets)) / SECOND
    end_s = max(ends_s.values(), default=0)
    for camera, source in zip(rig.cameras, sources, strict=True):
        # Videos of one length that start apart also end apart.
        early_s = end_s - ends_s.get(camera.name, 0)
        if early_s > TUNING.early_end_frames / source.fps + spread_s:
            log.warning("%s ended %.1f s before the others, and was absent", camera.name, early_s)
