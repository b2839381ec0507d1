"""Reading each camera's footage on its own clock, and keeping its silhouettes."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from fg_core.arrays import Image
from fg_core.camera import Intrinsics
from fg_core.errors import InputError
from fg_core.rig import Rig, RigCamera, RigDraft
from fg_planar import CameraStage, MaskStage
from fg_setup.estimate import Estimate
from fg_setup.silhouettes import Clip, median_image, segment
from fg_setup.tuning import TUNING
from fg_tools.cameras import open_stage
from fg_tools.offline.loop import progress_bar
from fg_tools.sources import Source, open_cameras, read_frames

_FLOW_WIDTH = 480


@dataclass(frozen=True, eq=False)
class Watched:
    """What one camera showed."""

    camera: RigCamera
    """With whatever calibration a bag added."""
    clip: Clip | None
    """None if it had no usable frame: dark, covered or frozen throughout."""
    picture: Image | None
    """The frame with the most foreground, at full size."""
    mask: Image | None
    """That frame's foreground."""
    empty: Image | None
    """The room with nobody in it, at full size, if `background` or the footage shows it."""
    stale_background: bool
    """Its `background` or `model` is from before the camera moved, and was not used."""


def watch(
    rig: Rig | RigDraft, bag: str | None, duration_s: float, fine: bool = False
) -> list[Watched]:
    """Segment the first `duration_s` of each camera, with a progress bar.

    A recording with no `background` is compared with its own median, so it need not start empty.
    `fine` asks for larger masks than a run would use.
    """
    cameras, sources = open_cameras(rig, bag)
    live = [camera.name for camera, source in zip(cameras, sources, strict=True) if source.live]
    if 0 < len(live) < len(cameras):
        raise InputError(f"{', '.join(live)}: live cameras cannot be mixed with recordings")
    previews = [None] * len(cameras) if live else open_cameras(rig, bag)[1]
    lengths_s = [min(duration_s, (source.count or math.inf) / source.fps) for source in sources]
    stop, lock = threading.Event(), threading.Lock()
    layout = "Finding silhouettes: {percentage:3.0f}% {bar} {remaining} left"
    with (
        progress_bar(total=sum(lengths_s), bar_format=layout) as bar,
        ThreadPoolExecutor(len(cameras) if live else os.cpu_count()) as pool,
    ):

        def advance(seconds: float) -> bool:
            with lock:
                bar.update(min(seconds, bar.total - bar.n))
            return not stop.is_set()

        readers = [
            _Reader(camera, duration_s, length_s, advance, fine)
            for camera, length_s in zip(cameras, lengths_s, strict=True)
        ]
        try:
            watched = list(pool.map(_Reader.read, readers, sources, previews))
        finally:
            stop.set()
        advance(math.inf)
    return watched


def lens_of(watched: Watched) -> Intrinsics | None:
    """A camera's lens for the size of its masks, if it has both."""
    lens = watched.camera.intrinsics
    return lens.resized(*watched.clip.size) if lens and watched.clip else None


@dataclass(frozen=True)
class _Reader:
    """Reads one camera. `advance` takes the seconds that were read, and says whether to go on."""

    camera: RigCamera
    duration_s: float
    length_s: float
    advance: Callable[[float], bool]
    fine: bool

    def read(self, source: Source, preview: Source | None) -> Watched:
        """`preview` is the same recording opened again, or None if it is live."""
        camera, frames = self.camera, self._frames(source, 1 / TUNING.max_fps, counted=True)
        if (first := next(frames, None)) is None:
            raise InputError(f"{camera.name} gave no frame")
        stage, empty, stale = self._stage(first[1], preview)
        clip, picture, mask = segment(stage, chain([first], frames))
        return Watched(camera, clip, first[1] if picture is None else picture, mask, empty, stale)

    def _stage(
        self, image: Image, preview: Source | None
    ) -> tuple[CameraStage | MaskStage, Image | None, bool]:
        """A stage that knows the background, the empty room, and whether the given one is stale."""
        camera, (height, width) = self.camera, image.shape[:2]
        if camera.intrinsics and not camera.intrinsics.fits(width, height):
            raise InputError(
                f"{camera.name} has {width}×{height} images but was calibrated at "
                f"{camera.intrinsics.width}×{camera.intrinsics.height}, which is another shape: "
                "calibrate it in the mode that it records in"
            )
        if not camera.settings.scale and (self.fine or camera.masks):
            scale = min(1.0, math.sqrt(TUNING.fine_pixels / (width * height)))
            camera = replace(camera, settings=camera.settings.model_copy(update={"scale": scale}))
        stage = open_stage(camera)
        if isinstance(stage, MaskStage):
            return stage, None, False
        known = stage.background()
        stale = known is not None and has_moved(known, image)
        if known is not None and not stale:
            saved = camera.model and Path(camera.model).exists()
            if camera.background and not saved:
                known = next(read_frames(camera.background, camera=camera))[1]
            return stage, known, False
        stage.reset()
        if preview is None:
            return stage, None, stale
        gap_s = self.length_s / TUNING.median_frames
        samples = [each for _, each in self._frames(preview, gap_s) if each.shape == image.shape]
        stage.train([empty := median_image(samples or [image])])
        return stage, empty, stale

    def _frames(
        self, source: Source, gap_s: float, counted: bool = False
    ) -> Iterator[tuple[float, Image]]:
        """Frames at least `gap_s` apart. Times that stand or run back are left out."""
        start_s = last_s = None
        for time_s, image in source:
            start_s = time_s if start_s is None else start_s
            if time_s - start_s > self.duration_s - 1e-6 or not self.advance(0):
                return
            if image is not None and (last_s is None or time_s - last_s >= gap_s):
                self.advance(counted * (0 if last_s is None else time_s - last_s))
                last_s = time_s
                yield time_s, image


def has_moved(background: Image, image: Image) -> bool:
    """Whether most corners of the background lie elsewhere in the image. Any sizes, BGR or grey."""
    size = _FLOW_WIDTH, max(1, round(_FLOW_WIDTH * image.shape[0] / image.shape[1]))
    before, after = (
        cv2.equalizeHist(cv2.resize(_grey(each), size, interpolation=cv2.INTER_AREA))
        for each in (background, image)
    )
    corners = cv2.goodFeaturesToTrack(before, maxCorners=200, qualityLevel=0.03, minDistance=12)
    if corners is None or len(corners) < TUNING.min_corners:
        return False
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), maxLevel=4)
    back, _, _ = cv2.calcOpticalFlowPyrLK(after, before, moved, moved.copy(), maxLevel=4)
    # A covered or dark view has no flow that leads back to where it began.
    followed = (found[:, 0] > 0) & (np.linalg.norm(back - corners, axis=2)[:, 0] < 1)
    shifts_px = np.linalg.norm(moved - corners, axis=2)[followed, 0]
    enough = len(shifts_px) >= max(TUNING.min_corners, len(corners) / 3)
    return bool(enough and np.median(shifts_px) > TUNING.moved_share * _FLOW_WIDTH)


def _grey(image: Image) -> Image:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image


def clips_of(watched: Sequence[Watched]) -> list[Clip]:
    """Every camera's clip, or `InputError` if one has none."""
    if blind := [each.camera.name for each in watched if each.clip is None]:
        raise InputError(f"{', '.join(blind)} saw nothing: is it covered, dark or frozen?")
    return [each.clip for each in watched if each.clip is not None]


def given_estimate(watched: Sequence[Watched]) -> Estimate:
    """Calibrated cameras that all have clips, as the rig gives them."""
    cameras = [each.camera.calibrated() for each in watched]
    given = Estimate.of(cameras, [each.camera.time_offset_s for each in watched])
    sizes = [clip.size for clip in clips_of(watched)]
    lenses = [lens.resized(*size) for lens, size in zip(given.lenses, sizes, strict=True)]
    return replace(given, lenses=lenses)
