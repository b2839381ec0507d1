"""One instant of the simulated room: its images and its truth."""

from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_tools.simulator import scenery, shadows
from fg_tools.simulator.bodies import Body
from fg_tools.simulator.raycast import voxels_inside
from fg_tools.simulator.scenario import during
from fg_tools.simulator.world import World


class Frame:
    """One instant. Everything is worked out when it is first asked for."""

    def __init__(self, room: World, index: int) -> None:
        self.room = room
        self.index = index
        self.time_s = index / room.scenario.fps
        self._rendered: dict[int, tuple[Image, Image]] = {}

    def image(self, camera: int) -> Image:
        """(H, W, 3) BGR."""
        return self.room.sensor.expose(self._render(camera)[0], camera, self.index, self.time_s)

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
            renderer = self.room.renderer(camera, self.time_s)
            self._rendered[camera] = renderer.render(*self._solids, self._shadows, switched, slide)
        return self._rendered[camera]


def empty_room_images(world: World, camera: int) -> Iterator[Image]:
    """One camera's footage of the empty room: the frames before frame 0."""
    count = max(1, round(world.scenario.background_s * world.scenario.fps))
    return (Frame(world, index).image(camera) for index in range(-count, 0))
