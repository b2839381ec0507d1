"""One camera's footage through the persistence record, and the still objects found in it."""

from collections.abc import Generator
from contextlib import ExitStack, closing
from functools import cached_property
from typing import Any

from fg_core.arrays import Image
from fg_core.documents import format_yaml
from fg_planar.persistence import PersistenceAnalysis, PersistenceRecord, analyse
from fg_tools.offline.loop import Recorder
from fg_tools.sources import Source
from fg_tools.sources.footage import first_seconds
from fg_tools.threads import ahead
from fg_tools.writers.folder import Folder, write_whole

TimedImage = tuple[float, Image]


def readable_frames(source: Source, duration_s: float | None) -> Generator[TimedImage, None, None]:
    """Each readable frame, up to `duration_s` after the first."""
    with closing(ahead(source)) as frames:
        for time_s, image in first_seconds(frames, duration_s, lambda frame: frame[0]):
            if image is not None:
                yield time_s, image


class StillRecorder(Recorder[TimedImage]):
    """Everything that `fg3d still` writes, but for its picture."""

    def __init__(self, record: PersistenceRecord, fps: float) -> None:
        self._record, self._fps = record, fps
        self._frames = 0

    def open(self, folder: Folder, stack: ExitStack) -> None:
        settings = {"persistence": self._record.settings.model_dump(mode="json")}
        resolved = format_yaml({"fps": self._fps, "settings": settings})
        write_whole(folder.claim("resolved.yaml"), resolved.encode())

    def add(self, step: TimedImage) -> None:
        time_s, image = step
        self._record.update(image, time_s)
        self._frames += 1

    def summary(self) -> dict[str, Any]:
        if not self._frames:
            return {"frames": 0}
        objects = [
            {
                "box": found.box,
                "area": found.area,
                "age_s": round(found.age_s, 2),
                "seen_s": round(found.seen_s, 2),
                "arrived_s": round(self.scene.time_s - found.age_s, 2),
                "outline": found.outline.tolist(),
            }
            for found in self.scene.objects
        ]
        watched_s = round(self.scene.watched_s, 2)
        return {"frames": self._frames, "watched_s": watched_s, "objects": objects}

    @cached_property
    def scene(self) -> PersistenceAnalysis:
        """The analysis of all frames. Ask for it only after the last one."""
        return analyse(self._record.snapshot())
