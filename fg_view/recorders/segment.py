"""One camera's footage through its stage and the blob tracker, and the outputs of that."""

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
from fg_tools.writers.video import VideoFile
from fg_tracking import BlobTracker
from fg_view.pictures.single import annotated, single_overview
from fg_view.pictures.trails import Trails

VIDEO_TRAIL_S = 3.0


class Segmented(NamedTuple):
    """One frame, counted from 0, and what came of it."""

    frame: int
    image: Image
    view: Segmentation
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
                view = stage.finish(stage.classify(image, time_s), None)
                yield Segmented(frame, image, view, tracker.update(view.blobs, time_s))


class SegmentRecorder(Recorder[Segmented]):
    """Everything that `fg3d segment` writes."""

    def __init__(self, settings: Settings, fps: float, saves: Saves) -> None:
        self._settings, self._fps, self._saves = settings, fps, saves
        self._trails = Trails(spacing=4)
        self._counts: TrackCounts[Segmented] = TrackCounts()

    def open(self, folder: Folder, stack: ExitStack) -> None:
        self._path = folder.path
        settings = self._settings.model_dump(mode="json", include={"camera", "tracking"})
        write_whole(
            folder.claim("resolved.yaml"),
            format_yaml({"fps": self._fps, "settings": settings}).encode(),
        )
        self._table = stack.enter_context(closing(Table(folder.claim("tracks.txt"), None)))
        if self._saves.masks:
            folder.claim("masks").mkdir()
        if self._saves.video:
            self._video = stack.enter_context(
                closing(VideoFile(folder.claim("video.mp4"), self._fps))
            )
        folder.claim("overview.png")
        stack.callback(self._write_overview)

    def add(self, step: Segmented) -> None:
        frame, image, view, tracks = step
        self._counts.add(step, tracks, len(view.blobs) > 0)
        feet = {t.id: (t.box[0] + t.box[2] / 2, t.box[1] + t.box[3]) for t in tracks}
        self._trails.add(view.time_s, feet)
        self._table.add(mot_row(frame, track) for track in tracks)
        if self._saves.masks:
            write_png(self._path / "masks" / f"{frame:06d}.png", view.mask)
        if self._saves.video:
            paths = self._trails.paths(view.time_s - VIDEO_TRAIL_S)
            self._video.add(
                annotated(image, view.mask, tracks, paths, (image.shape[1], image.shape[0]))
            )

    def summary(self) -> dict[str, Any]:
        return self._counts.summary()

    def _write_overview(self) -> None:
        if self._counts.typical:
            frame, image, view, tracks = self._counts.typical
            caption = f"frame {frame}   |   whole run: {self._counts}"
            write_png(
                self._path / "overview.png",
                single_overview(image, view.mask, tracks, self._trails.paths(), caption),
            )
