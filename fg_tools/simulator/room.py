"""The simulated room as a recording, with its rig and its pipeline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from fg_core.arrays import Image
from fg_core.rig import Rig, RigCamera
from fg_core.settings import Settings
from fg_core.validation import validate
from fg_core.zone import Line, Zone
from fg_planar import CameraStage
from fg_tools.pipeline import Pipeline
from fg_tools.simulator.frame import Frame, empty_room_images
from fg_tools.simulator.recording import write_room
from fg_tools.simulator.scenario import CALM, Scenario
from fg_tools.simulator.world import World


class Room(World):
    """A recording that is rendered on demand. `options` are the fields of `Scenario`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(validate(Scenario, options))

    @classmethod
    def calm(cls, **options: Any) -> Self:
        """A room with sensor noise and no other trouble than those in `options`."""
        return cls(**CALM | options)

    def __len__(self) -> int:
        return self.scenario.frame_count

    def __iter__(self) -> Iterator[Frame]:
        return map(self.frame, range(len(self)))

    def frame(self, index: int) -> Frame:
        """Any frame, in any order. Those before 0 are the empty-room footage."""
        return Frame(self, index)

    def backgrounds(self, camera: int) -> Iterator[Image]:
        """One camera's footage of the empty room."""
        return empty_room_images(self, camera)

    def rig(self, overrides: Mapping[str, Any] | None = None) -> Rig:
        """The room's rig, with no sources. `overrides` maps settings' keys to values."""
        settings = validate(Settings, {}, overrides)
        cameras = (RigCamera(c.name, settings.camera, c.intrinsics, c.pose) for c in self.cameras)
        occluders = sum(self.furniture.values(), ()) if self.scenario.declare_table else ()
        return Rig(self.grid, tuple(cameras), settings, self.scenario.fps, occluders=occluders)

    def pipeline(
        self,
        overrides: Mapping[str, Any] | None = None,
        zones: Sequence[Zone] = (),
        lines: Sequence[Line] = (),
    ) -> Pipeline:
        """A pipeline for the room's rig, whose cameras have seen the empty room."""
        pipeline = Pipeline(replace(self.rig(overrides), zones=tuple(zones), lines=tuple(lines)))
        for camera, stage in enumerate(pipeline.stages):
            assert isinstance(stage, CameraStage)
            stage.train(self.backgrounds(camera))
        return pipeline

    def write(self, folder: str | Path, truth: bool = True) -> Path:
        """Write videos, a rig file and the truth into a new folder; return the rig file."""
        return write_room(self, self.rig(), Path(folder), truth)
