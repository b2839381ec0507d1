"""Where a live camera's background is kept between starts. It needs no ROS."""

import hashlib
import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fg_core.errors import InputError
from fg_core.footage import is_live, list_files
from fg_core.rig import Rig, RigCamera
from fg_planar import CameraStage, MaskStage
from fg_tools.cameras import open_stage

log = logging.getLogger(__name__)


class ModelStore:
    """Saves a camera's vouched model, and opens the camera's stage from it at the next start.

    The file is the camera's `model`. With none it is in `$ROS_HOME/fg3d/models`, under a name that
    no other rig, camera or calibration has. A recording that has `background` footage or starts
    empty needs none, and must give the same result each time that it is played.
    """

    def __init__(
        self, rig_path: Path, rig: Rig, camera: RigCamera, namespace: str, simulated: bool = False
    ) -> None:
        self._camera = camera
        home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
        recorded = not camera.topic and not is_live(camera.source or "")
        self.path: Path | None = None
        """The file that is saved and loaded automatically."""
        if camera.model:
            self.path = Path(camera.model)
        elif not (camera.masks or (recorded and (camera.background or rig.starts_empty))):
            key = _key(rig_path, camera, namespace, simulated)
            self.path = home / "fg3d" / "models" / f"{camera.name}-{key}.npz"
        self.requested_path = Path(
            camera.model or home / namespace.strip("/") / f"{camera.name}.npz"
        )
        """The file of the services `save_model` and `load_model`."""
        self._reset_marker = self.path and self.path.with_name(f"{self.path.name}.reset")
        self._was_reset = self._reset_marker is not None and self._reset_marker.exists()

    def open_stage(self) -> CameraStage | MaskStage:
        """The stage as it was last saved, or else as the rig describes it."""
        camera = self._camera
        if self._was_reset:
            return open_stage(replace(camera, model=None, background=None))
        if self.path and not camera.model and self.path.exists():
            try:
                return open_stage(replace(camera, model=str(self.path)))
            except InputError as error:
                # The user did not name this file, so it must not keep the node from starting.
                log.warning("starting without the saved model: %s", error)
        return open_stage(camera)

    def keep(self, stage: CameraStage) -> None:
        """Save the stage for the next start, if it is vouched for."""
        if self.path and stage.model is not None and stage.model.vouched:
            stage.save(self.path)
            self._forget_reset()

    def note_reset(self) -> None:
        """Have later starts do without the saved model and the `background`, until one is kept."""
        self._was_reset = True
        if self._reset_marker:
            self._reset_marker.parent.mkdir(parents=True, exist_ok=True)
            with self._reset_marker.open("w", encoding="utf-8") as file:
                file.write("reset_model was called, so the model beside this file is not loaded.\n")
                file.flush()
                os.fsync(file.fileno())

    def save(self, stage: CameraStage) -> None:
        """Write `requested_path`. An unvouched model replaces a vouched one only after a reset."""
        if not (stage.vouched or self._was_reset) and self._is_vouched(self.requested_path):
            raise InputError(
                f"{self.requested_path} is vouched for and the present background is not; call "
                "room_is_empty, or reset_model, first"
            )
        stage.save(self.requested_path)
        if self.requested_path == self.path:
            self._forget_reset()

    def load(self, stage: CameraStage) -> None:
        """Load `requested_path` into the stage. If it is refused, the present model stays."""
        lens = self._camera.intrinsics
        stage.load(self.requested_path, (lens.width, lens.height) if lens else None)
        if self.requested_path == self.path:
            self._forget_reset()

    def _forget_reset(self) -> None:
        if self._was_reset and self._reset_marker:
            self._reset_marker.unlink(missing_ok=True)
        self._was_reset = False

    def _is_vouched(self, path: Path) -> bool:
        stage = CameraStage(self._camera.settings, name=self._camera.name)
        try:
            stage.load(path)
        except InputError:
            return False
        return stage.vouched


def _key(rig_path: Path, camera: RigCamera, namespace: str, simulated: bool) -> str:
    """A hash of all that makes a background this camera's. Stream passwords do not show in it."""
    lens, pose = camera.intrinsics, camera.pose
    numbers: list[Any] = [
        *([lens.width, lens.height, lens.K, lens.D] if lens else []),
        *([pose.R, pose.t] if pose else []),
    ]
    files = [name for name in (camera.source, camera.background, camera.roi) if name]
    # New footage of the empty room must win over a model that was saved before it.
    stats = [p.stat() for name in files if not is_live(name) for p in list_files(Path(name))]
    parts = [
        str(rig_path.resolve()),
        (os.environ.get("ROS_DOMAIN_ID") or "0", namespace, simulated),
        (camera.name, camera.topic, camera.frame, camera.settings.method, files),
        [(np.round(each, 6) + 0.0).tolist() for each in numbers],
        [(stat.st_size, stat.st_mtime_ns) for stat in stats],
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
