"""One camera's footage through the persistence record, and the outputs of that."""

from collections.abc import Generator
from contextlib import ExitStack, closing
from typing import Any

from fg_core.arrays import Image
from fg_core.documents import format_yaml
from fg_planar.persistence import PersistenceRecord, analyse
from fg_tools.offline.loop import Recorder
from fg_tools.sources import Source
from fg_tools.sources.footage import first_seconds
from fg_tools.threads import ahead
from fg_tools.writers.folder import Folder, write_png, write_whole
from fg_view.pictures.persistence import persistence_overview

Timed = tuple[float, Image]


def readable_frames(source: Source, duration_s: float | None) -> Generator[Timed, None, None]:
    """Each readable frame, up to `duration_s` after the first."""
    with closing(ahead(source)) as frames:
        for time_s, image in first_seconds(frames, duration_s, lambda frame: frame[0]):
            if image is not None:
                yield time_s, image


class StillRecorder(Recorder[Timed]):
    """Everything that `fg3d still` writes. The scene is analysed once, when the run ends."""

    def __init__(self, record: PersistenceRecord, fps: float) -> None:
        self._record, self._fps = record, fps
        self._frames = 0
        self._findings: dict[str, Any] = {}

    def open(self, folder: Folder, stack: ExitStack) -> None:
        settings = {"persistence": self._record.settings.model_dump(mode="json")}
        resolved = format_yaml({"fps": self._fps, "settings": settings})
        write_whole(folder.claim("resolved.yaml"), resolved.encode())
        self._overview = folder.claim("overview.png")
        stack.callback(self._conclude)

    def add(self, step: Timed) -> None:
        time_s, image = step
        self._record.update(image, time_s)
        self._frames += 1

    def summary(self) -> dict[str, Any]:
        return {"frames": self._frames, **self._findings}

    def _conclude(self) -> None:
        if not self._frames:
            return
        scene = analyse(self._record.snapshot())
        objects = [
            {
                "box": found.box,
                "area": found.area,
                "age_s": round(found.age_s, 2),
                "seen_s": round(found.seen_s, 2),
                "arrived_s": round(scene.time_s - found.age_s, 2),
                "outline": found.outline.tolist(),
            }
            for found in scene.objects
        ]
        self._findings = {"watched_s": round(scene.watched_s, 2), "objects": objects}
        write_png(self._overview, persistence_overview(scene))
