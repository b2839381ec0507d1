"""The simulated room and its frames."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.grid import Grid
from fg_core.rig import Rig, RigCamera
from fg_core.settings import Settings
from fg_core.validation import validate
from fg_core.zone import Zone
from fg_planar import CameraStage
from fg_tools.pipeline import Pipeline
from fg_tools.simulator import layout, scenery, shadows
from fg_tools.simulator.bodies import Body, Person, parcel, robot
from fg_tools.simulator.raycast import voxels_inside
from fg_tools.simulator.recording import write_room
from fg_tools.simulator.renderer import Renderer
from fg_tools.simulator.scenario import CALM, Scenario, during
from fg_tools.simulator.sensor import Sensor
from fg_tools.simulator.walks import Walks


class Room:
    """A recording that is rendered on demand. `options` are the fields of `Scenario`."""

    def __init__(self, **options: Any) -> None:
        self.scenario = scenario = validate(Scenario, options)
        top = (*scenario.room_m[:2], scenario.grid_height_m)
        self.grid = Grid.spanning((0.0, 0.0, 0.0), top, scenario.voxel_size)
        self.cameras = layout.place_cameras(scenario)
        self.table = layout.place_table(scenario)
        self.box = layout.place_box(scenario) if scenario.box else None
        self._people = [Person(scenario, index) for index in range(scenario.people)]
        self._walks = Walks(scenario, [*self.table[:1], *([self.box] if self.box else [])])
        self._sensor = Sensor(scenario)
        self._views: dict[tuple[int, bool], Renderer] = {}

    @classmethod
    def calm(cls, **options: Any) -> "Room":
        """A room with sensor noise and no other trouble than those in `options`."""
        return cls(**CALM | options)

    def __len__(self) -> int:
        return self.scenario.frame_count

    def __iter__(self) -> Iterator["Frame"]:
        return map(self.frame, range(len(self)))

    def frame(self, index: int) -> "Frame":
        """Any frame, in any order. Those before 0 are the empty-room footage."""
        return Frame(self, index)

    def backgrounds(self, camera: int) -> Iterator[Image]:
        """One camera's footage of the empty room."""
        count = max(1, round(self.scenario.background_s * self.scenario.fps))
        return (self.frame(index).image(camera) for index in range(-count, 0))

    def rig(self, overrides: Mapping[str, Any] | None = None) -> Rig:
        """The room's rig, with no sources. `overrides` maps settings' keys to values."""
        settings = validate(Settings, {}, overrides)
        cameras = (RigCamera(c.name, settings.camera, c.intrinsics, c.pose) for c in self.cameras)
        occluders = self.table if self.scenario.declare_table else ()
        return Rig(self.grid, tuple(cameras), settings, self.scenario.fps, occluders=occluders)

    def pipeline(
        self, overrides: Mapping[str, Any] | None = None, zones: Sequence[Zone] = ()
    ) -> Pipeline:
        """A pipeline for the room's rig, whose cameras have seen the empty room."""
        pipeline = Pipeline(replace(self.rig(overrides), zones=tuple(zones)))
        for camera, stage in enumerate(pipeline.stages):
            assert isinstance(stage, CameraStage)
            stage.train(self.backgrounds(camera))
        return pipeline

    def write(self, folder: str | Path, truth: bool = True) -> Path:
        """Write videos, a rig file and the truth into a new folder; return the rig file."""
        return write_room(self, Path(folder), truth)

    def bodies(self, time_s: float) -> list[Body]:
        """Everything in the room that does not belong to it."""
        scenario, stances = self.scenario, self._walks.at(time_s)
        present = time_s >= 0 and during(scenario.present, time_s)
        waiting = scenario.present is not None and time_s < max(scenario.present[0], 0)
        people = self._people if present else self._people[: scenario.ghosts * waiting]
        bodies = [person.posed(stances[person.id - 1]) for person in people]
        if present:
            bodies += [robot(k + 1, stances[k]) for k in range(scenario.people, len(stances))]
        if self.box and during(scenario.box, time_s):
            bodies.append(parcel(len(stances) + 1, self.box))
        return bodies

    @cached_property
    def _surfaces(self) -> list[Image]:
        top = (*self.table[0].min[:2], *self.table[0].max[:2]) if self.table else None
        return scenery.paint_surfaces(self.scenario, top)

    def _view(self, camera: int, time_s: float) -> Renderer:
        bumped = camera == self.scenario.faulty_camera and during(self.scenario.bumped, time_s)
        if (camera, bumped) not in self._views:
            placed = layout.bump(self.cameras[camera]) if bumped else self.cameras[camera]
            self._views[camera, bumped] = Renderer(
                self.scenario, placed, self._surfaces, self.table
            )
        return self._views[camera, bumped]


class Frame:
    """One instant. Everything is worked out when it is first asked for."""

    def __init__(self, room: Room, index: int) -> None:
        self.room = room
        self.index = index
        self.time_s = index / room.scenario.fps
        self._rendered: dict[int, tuple[Image, Image]] = {}

    def image(self, camera: int) -> Image:
        """(H, W, 3) BGR."""
        return self.room._sensor.expose(self._render(camera)[0], camera, self.index, self.time_s)

    def labels(self, camera: int) -> Image:
        """(H, W) the id of the body that each pixel's centre sees, or 0."""
        return self._render(camera)[1]

    def mask(self, camera: int) -> Image:
        """(H, W) 255 where a body is visible: not behind the table, and not its shadow."""
        return cv2.threshold(self.labels(camera), 0, 255, cv2.THRESH_BINARY)[1]

    @cached_property
    def images(self) -> list[Image]:
        """Every camera's image, in the rig's order."""
        return [self.image(camera) for camera in range(len(self.room.cameras))]

    @cached_property
    def masks(self) -> list[Image]:
        """Every camera's true mask."""
        return [self.mask(camera) for camera in range(len(self.room.cameras))]

    @cached_property
    def bodies(self) -> list[Body]:
        """People, robots and the box."""
        return self.room.bodies(self.time_s)

    @property
    def positions(self) -> dict[int, Array]:
        """The middle of each body in world metres, by id."""
        return {body.id: np.array(body.position) for body in self.bodies}

    @cached_property
    def voxels(self) -> Array:
        """(N, 3) int16 indices of the voxels whose centres lie in a body."""
        grid = self.room.grid
        flat = np.unique(voxels_inside(self._solids[0], grid.voxel_size, grid.shape))
        return np.stack(np.unravel_index(flat, grid.shape), axis=1).astype(np.int16)

    @cached_property
    def _solids(self) -> tuple[Array, Array]:
        """All bodies' solids in the present light, and the id that each belongs to."""
        solids = np.concatenate([np.zeros((0, 12)), *(body.solids for body in self.bodies)])
        if during(self.room.scenario.light_switch, self.time_s):
            solids[:, 7:10] *= scenery.light_gain(self.room.scenario, solids[:, :3])
        return solids, np.array([body.id for body in self.bodies for _ in body.solids], np.uint8)

    @cached_property
    def _shadows(self) -> list[shadows.Shadow]:
        scenario = self.room.scenario
        return [
            shadow
            for body in (self.bodies if scenario.shadows else ())
            for shadow in shadows.cast(
                body.solids, body.position, scenario.room_m, scenario.shadows
            )
        ]

    def _render(self, camera: int) -> tuple[Image, Image]:
        if camera not in self._rendered:
            scenario, slide = self.room.scenario, None
            if scenario.slide and during(scenario.slide, self.time_s):
                slide = int((self.time_s - scenario.slide[0]) / scenario.slide_every_s)
            switched = during(scenario.light_switch, self.time_s)
            view = self.room._view(camera, self.time_s)
            self._rendered[camera] = view.render(*self._solids, self._shadows, switched, slide)
        return self._rendered[camera]
