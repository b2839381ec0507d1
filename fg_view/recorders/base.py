"""What `run` and `segment` both draw: overview.png of a typical frame, and video.mp4 of all."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import TypeVar

from fg_core.arrays import Image
from fg_core.tracks import Track2D, Track3D
from fg_tools.offline.counts import TrackCounts
from fg_tools.offline.loop import Recorder
from fg_tools.writers.folder import Folder, write_png
from fg_tools.writers.video import VideoFile

T = TypeVar("T")


class PictureRecorder(Recorder[T]):
    """The overview is of the last frame with the usual number of tracks, or with any foreground."""

    def __init__(self, fps: float, video: bool) -> None:
        self._fps, self._wants_video = fps, video
        self._counts = TrackCounts()
        self._typical: T | None = None
        self._best = (False, False)

    @abstractmethod
    def observe(self, step: T) -> tuple[Sequence[Track2D | Track3D], bool]:
        """Add a step to the trails. Returns its tracks, and whether it has any foreground."""

    @abstractmethod
    def draw_overview(self, step: T, totals: str) -> Image:
        """A step with the paths of the whole run. `totals` ends the caption."""

    @abstractmethod
    def draw_video_frame(self, step: T) -> Image:
        """The step that was observed last."""

    def open(self, folder: Folder, stack: ExitStack) -> None:
        if self._wants_video:
            video = VideoFile(folder.claim("video.mp4"), self._fps)
            self._video = stack.enter_context(closing(video))
        self._overview_path = folder.claim("overview.png")
        stack.callback(self._write_overview)

    def add(self, step: T) -> None:
        tracks, has_foreground = self.observe(step)
        self._counts.add(tracks)
        merit = (bool(tracks), has_foreground)
        if merit >= self._best and self._counts.is_usual(len(tracks)):
            self._typical, self._best = step, merit
        if self._wants_video:
            self._video.add(self.draw_video_frame(step))

    def _write_overview(self) -> None:
        if self._typical is not None:
            picture = self.draw_overview(self._typical, f"   |   whole run: {self._counts}")
            write_png(self._overview_path, picture)
