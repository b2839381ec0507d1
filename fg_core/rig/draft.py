"""A rig file that is not complete yet, as `fg3d calibrate` and `fg3d record` take it."""

import copy
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fg_core.footage import is_live
from fg_core.grid import Grid
from fg_core.placement import check_layout
from fg_core.rig.calibrations import located
from fg_core.rig.schema import RigFile
from fg_core.rig.site import Rig, RigCamera, files_of
from fg_core.settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class RigDraft:
    """What a rig file says so far. A camera's `intrinsics` or `pose` is None if it is not given."""

    grid: Grid | None
    cameras: tuple[RigCamera, ...]
    settings: Settings
    file: RigFile
    """The checked keys. `file.cameras[i].pose` tells `tf` from no pose, and holds the marks."""
    document: dict[str, Any]
    """The file's plain data, with the overrides written into it and no TODO."""
    folder: Path
    """What the paths in `document` are relative to."""

    @property
    def fps(self) -> float | None:
        """The rate that replaces those of the recordings."""
        return self.file.fps

    @property
    def world_frame(self) -> str:
        """The TF frame that poses are looked up in."""
        return self.file.world_frame

    def files(self) -> list[str]:
        """Everything that the cameras read."""
        return files_of(self.cameras)

    def completed(self, grid: Grid, cameras: Sequence[RigCamera]) -> Rig:
        """The rig with this volume and these cameras. Poses that cannot be right are refused."""
        known = [camera for camera in cameras if camera.intrinsics and camera.pose]
        check_layout([camera.calibrated() for camera in known], grid)
        for camera in known:
            camera.calibrated(grid=grid)
        return Rig(
            grid=grid,
            cameras=tuple(cameras),
            settings=self.settings,
            fps=self.file.fps,
            world_frame=self.file.world_frame,
            occluders=self.file.occluders,
            priors=self.file.priors,
            zones=self.file.zones,
            lines=self.file.lines,
            starts_empty=self.file.starts_empty,
            robots=tuple(
                robot.with_paths(lambda name: str(located(name, self.folder)))
                for robot in self.file.robots
            ),
        )

    def document_in(self, folder: Path) -> dict[str, Any]:
        """A copy of `document` whose relative paths lead to the same files from `folder`."""
        document = copy.deepcopy(self.document)
        # YAML anchors may share one mapping between cameras, and each is rewritten only once.
        document["cameras"] = [copy.deepcopy(camera) for camera in document["cameras"]]
        for camera in document["cameras"]:
            for key in ("source", "masks", "background", "roi", "model", "intrinsics", "pose"):
                value = camera.get(key)
                if isinstance(value, dict) and value.get("file"):
                    camera[key] = {**value, "file": self._seen_from(folder, value["file"])}
                elif isinstance(value, str | int) and (key, str(value).lower()) != ("pose", "tf"):
                    camera[key] = self._seen_from(folder, value)
        if self.file.robots:
            document["robots"] = [
                robot.with_paths(lambda name: str(self._seen_from(folder, name))).model_dump(
                    mode="json", exclude_unset=True
                )
                for robot in self.file.robots
            ]
        return document

    def _seen_from(self, folder: Path, written: str | int) -> str | int:
        name = str(written)
        path = located(name, self.folder)
        if (is_live(name) and not path.is_dir()) or name.startswith(("/", "~/")):
            return written
        return os.path.relpath(
            self.folder.resolve() / path.relative_to(self.folder), folder.resolve()
        )
