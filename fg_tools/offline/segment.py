"""One camera's footage through its stage and the blob tracker, and the files that come of it."""

from collections.abc import Generator
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

from fg_core.arrays import Image
from fg_core.documents import format_yaml
from fg_core.settings import Settings
from fg_core.tracks import Track2D
from fg_planar import CameraStage, MaskStage, Segmentation
from fg_tools.offline.counts import TrackCounts
from fg_tools.offline.loop import Recorder, Saves
from fg_tools.sources import Source
from fg_tools.sources.footage import first_seconds
from fg_tools.threads import ahead, in_turn
from fg_tools.writers.folder import Folder, write_png, write_whole
from fg_tools.writers.tables import Table, mot_row
from fg_tracking import BlobTracker


class Segmented(NamedTuple):
    """One frame, counted from 0, and what came of it."""

    frame: int
    image: Image
    segmentation: Segmentation
    tracks: list[Track2D]


def segment_steps(
    source: Source,
    stage: CameraStage | MaskStage,
    settings: Settings,
    duration_s: float | None,
    threads: bool,
) -> Generator[Segmented | None, None, None]:
    """The result of each frame that can be read, up to `duration_s` after the first."""
    tracker = BlobTracker(settings.tracking)
    with closing((ahead if threads else in_turn)(source)) as frames:
        for frame, (time_s, image) in enumerate(first_seconds(frames, duration_s, lambda f: f[0])):
            if image is None:
                yield None
            else:
                found = stage.finish(stage.classify(image, time_s), None)
                yield Segmented(frame, image, found, tracker.update(found.blobs, time_s))


class SegmentRecorder(Recorder[Segmented]):
    """Everything that `fg3d segment` writes, but for its pictures."""

    def __init__(self, settings: Settings, fps: float, saves: Saves) -> None:
        self._settings, self._fps, self._saves = settings, fps, saves
        self._counts = TrackCounts()

    def open(self, folder: Folder, stack: ExitStack) -> None:
        self._path = folder.path
        settings = self._settings.model_dump(mode="json", include={"camera", "tracking"})
        write_whole(
            folder.claim("resolved.yaml"),
            format_yaml({"fps": self._fps, "settings": settings}).encode(),
        )
        self._table = stack.enter_context(closing(Table(folder.claim("tracks.txt"), None)))
        if self._saves.masks:
            folder.claim("masks").mkdir(exist_ok=True)

    def add(self, step: Segmented) -> None:
        self._counts.add(step.tracks)
        self._table.add(mot_row(step.frame, track) for track in step.tracks)
        if self._saves.masks:
            write_png(self._path / "masks" / f"{step.frame:06d}.png", step.segmentation.mask)

    def summary(self) -> dict[str, Any]:
        return self._counts.summary()
