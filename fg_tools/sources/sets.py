"""The frames of all a rig's cameras, grouped into instants."""

import heapq
import logging
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing

from fg_core.errors import InputError
from fg_core.rig import Rig
from fg_core.sync import SECOND, Synchroniser, synchronise
from fg_core.validation import within
from fg_tools.sources import Source, open_source
from fg_tools.sources.base import Frame
from fg_tools.sources.footage import Footage, Shot, Shots, fitting
from fg_tools.sources.live import live_sets
from fg_tools.threads import ahead, in_turn

log = logging.getLogger(__name__)


def open_footage(rig: Rig, bag: str | None = None, threads: bool = True) -> Footage:
    """Open a bag, or else each camera's `source` or `masks`."""
    if bag is not None:
        from fg_tools.bags.footage import bag_footage

        return bag_footage(rig, bag, threads)
    sources = []
    for camera in rig.cameras:
        if not (spec := camera.source or camera.masks):
            raise InputError(f"{camera.name} has only a topic: give --bag, or use `fg3d live`")
        camera.calibrated()
        with within(camera.name):
            sources.append(open_source(spec, rig.fps, grey=camera.masks is not None))
    live = [camera.name for camera, s in zip(rig.cameras, sources, strict=True) if s.live]
    if 0 < len(live) < len(sources):
        raise InputError(f"{', '.join(live)}: live cameras cannot be mixed with recordings")
    sets = live_sets(rig, sources) if live else _recorded_sets(rig, sources, threads)
    count = max(source.count or 0 for source in sources) or None
    return Footage(rig, fitting(rig, sets), max(s.fps for s in sources), count, bool(live))


def _arrivals(camera: int, frames: Iterable[Frame]) -> Iterator[tuple[int, int, Shot, float]]:
    for number, (time_s, image) in enumerate(frames):
        if image is not None:
            stamp_ns = round(time_s * SECOND)
            yield camera, stamp_ns, Shot(number, stamp_ns, image), time_s


def _recorded_sets(rig: Rig, sources: list[Source], threads: bool) -> Generator[Shots, None, None]:
    ends_s = {}
    with ExitStack() as stack:
        feeds = [
            stack.enter_context(closing((ahead if threads else in_turn)(_arrivals(*numbered))))
            for numbered in enumerate(sources)
        ]
        merged = heapq.merge(*feeds, key=lambda arrival: arrival[1])
        for shots in synchronise(merged, Synchroniser(len(sources), rig.settings.sync)):
            for camera, shot in zip(rig.cameras, shots.items, strict=True):
                if shot:
                    ends_s[camera.name] = shot.stamp_ns / SECOND
            yield shots
    end_s = max(ends_s.values(), default=0)
    for camera, source in zip(rig.cameras, sources, strict=True):
        if (early_s := end_s - ends_s.get(camera.name, 0)) > 2.5 / source.fps:
            log.warning("%s ended %.1f s before the others, and was absent", camera.name, early_s)
