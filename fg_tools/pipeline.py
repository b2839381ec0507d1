"""The whole loop in one process: the same stages that the ROS nodes wrap."""

import logging
import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from fg_core.arrays import Array, Image
from fg_core.encoded import InputImage
from fg_core.errors import InputError
from fg_core.evidence import Evidence
from fg_core.footage import is_live
from fg_core.rig import Rig, RigCamera, load_rig
from fg_core.robots import RobotPose, Robots, all_spheres
from fg_core.separation import Separation
from fg_core.sync import SECOND
from fg_core.tracks import Track3D
from fg_core.validation import within
from fg_core.volume import CameraReport, Volume
from fg_core.zone import LineCount, RoomState, ZoneEvent, ZoneState
from fg_planar import PendingFrame, Segmentation
from fg_tools.camera_loop import CameraLoop
from fg_tools.cameras import open_stage
from fg_tools.sources.footage import Shots
from fg_tools.threads import DEPTH
from fg_tracking import RoomMonitor, SeparationMonitor, VolumeTracker
from fg_volumetric import Fused, Fusion

Images = Sequence[InputImage | None]

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Result:
    """One instant. Lists of cameras are in the rig's order, with None for one that is absent."""

    time_s: float
    volume: Volume
    reports: tuple[CameraReport, ...]
    tracks: list[Track3D]
    room: RoomState
    events: list[ZoneEvent]
    separations: list[Separation]
    """For each of the rig's robots."""
    _frames: list[PendingFrame | None] = field(repr=False)
    _fused: Fused = field(repr=False)

    @property
    def zones(self) -> list[ZoneState]:
        """The state of each of the rig's zones."""
        return list(self.room.zones)

    @property
    def lines(self) -> list[LineCount]:
        """The crossings of each of the rig's lines so far."""
        return list(self.room.lines)

    @property
    def robots(self) -> list[RobotPose]:
        """Where each of the rig's robots is."""
        return list(self._fused.robots)

    @property
    def robot_spheres(self) -> Array:
        """(N, 4) x, y, z and radius of the spheres that contain the robots."""
        return all_spheres(self._fused.robots)

    @property
    def accepted(self) -> list[Array]:
        """(N, 3) voxel indices for each thing that has been accepted into the background."""
        return list(self._fused.accepted)

    @property
    def evidence(self) -> list[Evidence | None]:
        """What each camera told fusion."""
        return [frame.evidence if frame else None for frame in self._frames]

    @property
    def feedback(self) -> list[Image | None]:
        """What fusion told each camera that voted."""
        return self._fused.feedback

    @cached_property
    def views(self) -> list[Segmentation | None]:
        """Each camera's final mask and blobs."""
        return [
            Segmentation(frame, feedback) if frame else None
            for frame, feedback in zip(self._frames, self.feedback, strict=True)
        ]

    @property
    def masks(self) -> list[Image | None]:
        """0/255 at input size: each camera's own evidence together with the volume."""
        return [view.mask if view else None for view in self.views]


class _InputSet(NamedTuple):
    """One instant's input, in the rig's camera order."""

    time_s: float
    images: Images
    stamps_ns: Sequence[int]
    fresh: Sequence[bool]
    """False where an earlier or a late frame stands in."""


class Pipeline:
    """Images in; a volume, tracks and zones out."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self._lenses = [camera.calibrated().intrinsics for camera in rig.cameras]
        self.monitor = RoomMonitor(rig.grid, rig.zones, rig.lines, rig.occluders)
        self.zones = self.monitor.zones
        self.robots = Robots(rig.robots, rig.world_frame)
        self._separation = SeparationMonitor(rig.robots, rig.occluders)
        self._last: Result | None = None
        starts_empty = [rig.starts_empty and not _is_live(camera) for camera in rig.cameras]
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            self.stages = list(pool.map(open_stage, rig.cameras, starts_empty))
        self.fusion = Fusion(rig)
        self.tracker = VolumeTracker(rig.settings.tracking)
        self._loops = [CameraLoop[None](stage) for stage in self.stages]
        self._warned = False

    @classmethod
    def from_file(cls, path: str | Path, overrides: Mapping[str, Any] | None = None) -> Self:
        """Read a rig file and train on each camera's background. `overrides` are as for `--set`."""
        return cls(load_rig(path, overrides, footage=False))

    def vouch(self) -> None:
        """Declare that the room was empty in the last set or, before any, is so in the first."""
        for stage in self.stages:
            stage.vouch()

    def accept(self, track_id: int, force: bool = False) -> None:
        """Take a track of the last `step` into the background, as a known occluder.

        Raises `InputError` if it moves or touches another track or, unless `force`, is a person.
        """
        if self._last is None:
            raise InputError(f"there is no track {track_id}")
        self.fusion.accept(self._last.volume, self._last.tracks, track_id, force)

    def step(self, images: Images, time_s: float) -> Result:
        """Process one set: an image, or a mask, for each camera in the rig's order, or None."""
        return self._step(_from_images(images, time_s))

    def step_set(self, shots: Shots) -> Result:
        """`step` for a set from the synchroniser, whose frames have stamps and may be stand-ins."""
        return self._step(_from_shots(shots))

    def run(self, sets: Iterable[tuple[Images, float]]) -> Generator[Result, None, None]:
        """What `step` gives for each of (images, time_s), but on two cores and a few sets later."""
        return self._run(_from_images(*each) for each in sets)

    def run_sets(self, sets: Iterable[Shots]) -> Generator[Result, None, None]:
        """What `step_set` gives for each set, but on two cores and a few sets later."""
        return self._run(map(_from_shots, sets))

    def _step(self, inputs: _InputSet) -> Result:
        frames = self._classify(inputs)
        fused = self._fuse(frames, inputs.time_s, self.robots.poses(inputs.time_s))
        self._learn(inputs, frames, lambda: fused)
        return self._track(frames, fused)

    def _run(self, sets: Iterable[_InputSet]) -> Generator[Result, None, None]:
        """Fusion and tracking have a thread of their own. Cameras wait for it only to learn."""
        results: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(1) as pool:
            try:
                for inputs in sets:
                    frames = self._classify(inputs)
                    poses = self.robots.poses(inputs.time_s)
                    fused = pool.submit(self._fuse, frames, inputs.time_s, poses)
                    results.append(
                        pool.submit(lambda s, f: self._track(s, f.result()), frames, fused)
                    )
                    self._learn(inputs, frames, fused.result)
                    while results and (results[0].done() or len(results) > DEPTH):
                        yield results.popleft().result()
            except InputError:
                # What came before bad input is not lost.
                yield from (result.result() for result in results)
                raise
            yield from (result.result() for result in results)

    def _classify(self, inputs: _InputSet) -> list[PendingFrame | None]:
        self._check(inputs.images)
        frames: list[PendingFrame | None] = []
        for camera, loop, image, stamp_ns, fresh in zip(
            self.rig.cameras,
            self._loops,
            inputs.images,
            inputs.stamps_ns,
            inputs.fresh,
            strict=True,
        ):
            frame = None if fresh or image is None else loop.classified(stamp_ns)
            if frame is None and image is not None:
                with within(camera.name):
                    frame = loop.classify(image, stamp_ns, stamp_ns / SECOND, None)
            frames.append(frame)
        if not self._warned:
            self._warn_if_unvouched(frames)
        return frames

    def _fuse(
        self, frames: list[PendingFrame | None], time_s: float, poses: list[RobotPose]
    ) -> Fused:
        evidence = [frame.evidence if frame else None for frame in frames]
        return self.fusion.step(evidence, time_s, poses)

    def _learn(
        self, inputs: _InputSet, frames: list[PendingFrame | None], fused: Callable[[], Fused]
    ) -> None:
        for index, (loop, frame) in enumerate(zip(self._loops, frames, strict=True)):
            if frame and inputs.fresh[index]:
                feedback = fused().feedback_for(index) if loop.wants_feedback(frame) else None
                loop.finish(inputs.stamps_ns[index], feedback)

    def _track(self, frames: list[PendingFrame | None], fused: Fused) -> Result:
        volume = fused.volume
        # Live, separation does not wait for the tracker, so it too takes the last set's tracks.
        known_tracks = self._last.tracks if self._last else ()
        separations = self._separation.update(fused.volume_of_people, fused.robots, known_tracks)
        tracks = self.tracker.update(volume, volume.time_s)
        room, events = self.monitor.update(volume, tracks)
        found = tracks, room, events, separations
        self._last = Result(volume.time_s, volume, fused.reports, *found, frames, fused)
        return self._last

    def _warn_if_unvouched(self, frames: list[PendingFrame | None]) -> None:
        pairs = zip(self.rig.cameras, frames, strict=True)
        if cameras := [camera for camera, frame in pairs if frame and not frame.evidence.vouched]:
            self._warned = True
            recorded = not any(map(_is_live, cameras)) and not self.rig.starts_empty
            log.warning(
                "nothing vouches for the background of %s, so it shows no space to be free. Give "
                "each camera `background` footage of the empty room%s.",
                ", ".join(camera.name for camera in cameras),
                ", or add `starts_empty: true` to the rig if the recording begins with nobody in it"
                if recorded
                else ", or a saved `model`",
            )

    def _check(self, images: Images) -> None:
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


def _is_live(camera: RigCamera) -> bool:
    return is_live(camera.source or "")


def _from_images(images: Images, time_s: float) -> _InputSet:
    if not math.isfinite(time_s):
        raise InputError(f"time_s must be a number of seconds, not {time_s}")
    return _InputSet(time_s, images, [round(time_s * SECOND)] * len(images), [True] * len(images))


def _from_shots(shots: Shots) -> _InputSet:
    images = [shot.frame if shot else None for shot in shots.items]
    stamps_ns = [shot.stamp_ns if shot else 0 for shot in shots.items]
    return _InputSet(shots.time_s, images, stamps_ns, shots.fresh)
