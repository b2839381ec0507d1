"""The picture of `fg3d still`."""

from contextlib import ExitStack

from fg_tools.offline.loop import Recorder
from fg_tools.offline.still import StillRecorder, TimedImage
from fg_tools.writers.folder import Folder, write_png
from fg_view.pictures.persistence import persistence_overview


class StillPicture(Recorder[TimedImage]):
    """Draws what `recorder` has found, when the run ends. It must come after `recorder`."""

    def __init__(self, recorder: StillRecorder) -> None:
        self._recorder, self._has_frames = recorder, False

    def open(self, folder: Folder, stack: ExitStack) -> None:
        self._path = folder.claim("overview.png")
        stack.callback(self._write)

    def add(self, step: TimedImage) -> None:
        self._has_frames = True

    def _write(self) -> None:
        if self._has_frames:
            write_png(self._path, persistence_overview(self._recorder.scene))
