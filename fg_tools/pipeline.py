"""The whole loop in one process: the same stages that the ROS nodes wrap."""

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from fg_core.arrays import Image
from fg_core.errors import InputError
from fg_core.evidence import Evidence
from fg_core.rig import Rig, load_rig
from fg_core.tracks import Track3D
from fg_core.validation import within
from fg_core.volume import CameraReport, Volume
from fg_core.zone import ZoneEvent, ZoneState
from fg_planar import MaskStage, PendingFrame, Segmentation
from fg_tools.cameras import open_stage
from fg_tools.threads import DEPTH
from fg_tracking import VolumeTracker, Zones
from fg_volumetric import Fused, Fusion

Images = Sequence[Image | None]


@dataclass(frozen=True, eq=False)
class Result:
    """One instant. Lists of cameras are in the rig's order, with None for one that is absent."""

    time_s: float
    volume: Volume
    reports: tuple[CameraReport, ...]
    tracks: list[Track3D]
    zones: list[ZoneState]
    events: list[ZoneEvent]
    _seen: list[PendingFrame | None] = field(repr=False)
    _fused: Fused = field(repr=False)

    @property
    def evidence(self) -> list[Evidence | None]:
        """What each camera told fusion."""
        return [seen.evidence if seen else None for seen in self._seen]

    @property
    def feedback(self) -> list[Image | None]:
        """What fusion told each camera that voted."""
        return self._fused.feedback

    @cached_property
    def views(self) -> list[Segmentation | None]:
        """Each camera's final mask and blobs."""
        return [
            Segmentation(seen, back) if seen else None
            for seen, back in zip(self._seen, self.feedback, strict=True)
        ]

    @property
    def masks(self) -> list[Image | None]:
        """0/255 at input size: each camera's own evidence together with the volume."""
        return [view.mask if view else None for view in self.views]


class Pipeline:
    """Images in; a volume, tracks and zones out."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self._lenses = [camera.calibrated().intrinsics for camera in rig.cameras]
        self.zones = Zones(rig.zones, rig.grid, rig.occluders)
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            self.stages = list(pool.map(open_stage, rig.cameras))
        self.fusion = Fusion(rig)
        self.tracker = VolumeTracker(rig.settings.tracking)

    @classmethod
    def from_file(cls, path: str | Path, overrides: Mapping[str, Any] | None = None) -> Self:
        """Read a rig file and train on each camera's background. `overrides` are as for `--set`."""
        return cls(load_rig(path, overrides, footage=False))

    def step(self, images: Images, time_s: float) -> Result:
        """Process one set: an image, or a mask, for each camera in the rig's order, or None."""
        seen = self._classify(images, time_s)
        fused = self._fuse(seen, time_s)
        self._learn(seen, lambda: fused)
        return self._track(seen, fused)

    def run(self, sets: Iterable[tuple[Images, float]]) -> Generator[Result, None, None]:
        """What `step` gives for each of (images, time_s), but on two cores and a few sets later.

        Fusion and tracking have a thread of their own. Cameras wait for it only when they learn.
        """
        results: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(1) as pool:
            try:
                for images, time_s in sets:
                    seen = self._classify(images, time_s)
                    fused = pool.submit(self._fuse, seen, time_s)
                    results.append(
                        pool.submit(lambda s, f: self._track(s, f.result()), seen, fused)
                    )
                    self._learn(seen, fused.result)
                    while results and (results[0].done() or len(results) > DEPTH):
                        yield results.popleft().result()
            except InputError:
                # What came before bad input is not lost.
                yield from (result.result() for result in results)
                raise
            yield from (result.result() for result in results)

    def _classify(self, images: Images, time_s: float) -> list[PendingFrame | None]:
        self._check(images, time_s)
        seen = []
        for camera, stage, image in zip(self.rig.cameras, self.stages, images, strict=True):
            with within(camera.name):
                seen.append(None if image is None else stage.classify(image, time_s))
        return seen

    def _fuse(self, seen: list[PendingFrame | None], time_s: float) -> Fused:
        return self.fusion.step([view.evidence if view else None for view in seen], time_s)

    def _learn(self, seen: list[PendingFrame | None], fused: Callable[[], Fused]) -> None:
        for index, (stage, view) in enumerate(zip(self.stages, seen, strict=True)):
            if view and not isinstance(stage, MaskStage):
                wanted = stage.wants_feedback(view)
                stage.finish(view, fused().feedback_for(index) if wanted else None)

    def _track(self, seen: list[PendingFrame | None], fused: Fused) -> Result:
        volume = fused.volume
        tracks = self.tracker.update(volume, volume.time_s)
        zones, events = self.zones.update(volume, tracks)
        return Result(volume.time_s, volume, fused.reports, tracks, zones, events, seen, fused)

    def _check(self, images: Images, time_s: float) -> None:
        if not math.isfinite(time_s):
            raise InputError(f"time_s must be a number of seconds, not {time_s}")
        if len(images) != len(self.stages):
            raise InputError(
                f"got {len(images)} images for {len(self.stages)} cameras; pass None for one that "
                "is missing"
            )
        for camera, lens, image in zip(self.rig.cameras, self._lenses, images, strict=True):
            size = list(getattr(image, "shape", ()))[1::-1]
            if len(size) == 2 and min(size) and not lens.fits(*size):
                raise InputError(
                    f"{camera.name}'s image is {size[0]}×{size[1]}, but it is calibrated for "
                    f"{lens.width}×{lens.height}. Was it cropped or turned?"
                )
