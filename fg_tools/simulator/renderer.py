"""One camera's view. The empty room is ray-cast once; each frame adds only what moves."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.camera import Camera
from fg_core.regions import Box
from fg_tools.simulator import scenery, shadows
from fg_tools.simulator.raycast import BLOCK, TILE, draw_solids
from fg_tools.simulator.scenario import Scenario

_TOP_COLOURS = {"table": (76, 98, 132), "bed": (206, 196, 180), "chair": (70, 110, 80)}
_FRAME_COLOUR = (96, 92, 90)


class Renderer:
    """What `camera` sees of the room."""

    def __init__(
        self,
        scenario: Scenario,
        camera: Camera,
        surfaces: list[Image],
        furniture: Mapping[str, Sequence[Box]],
    ) -> None:
        self._scenario = scenario
        self._eye = x, y, z = tuple(camera.pose.position.tolist())
        self._rays = _pixel_rays(camera)
        self._spread = 1.3 * TILE / np.sqrt(2) / camera.intrinsics.K[0, 0]
        eye = np.array([x, y, z], np.float32)
        self._depth, self._empty = _cast_walls(scenario, eye, self._rays, surfaces)
        for name, boxes in furniture.items():
            solids = _furniture_solids(boxes, _TOP_COLOURS[name])
            self._draw(solids, np.zeros(len(boxes), np.uint8), self._empty, True)
        self._points = eye + self._rays * self._depth[..., None]
        self._tile_bounds = _tile_bounds(self._points)
        self._lit: tuple[tuple[bool, int | None], Image] = ((False, None), self._empty)

    def render(
        self,
        solids: Array,
        owners: Array,
        cast: Sequence[shadows.Shadow],
        switched: bool,
        slide: int | None,
    ) -> tuple[Image, Image]:
        """The noiseless image, and the owner of the solid that each pixel sees, or 0."""
        image = self._room(switched, slide).copy()
        for shadow in cast:
            shadows.darken(*shadow, self._points, self._tile_bounds, image)
        return image, self._draw(solids, owners, image, False)

    def _draw(self, solids: Array, owners: Array, image: Image, keep_depth: bool) -> Image:
        labels = np.zeros(self._depth.shape, np.uint8)
        geometry = (self._eye, self._rays, self._spread, self._depth)
        draw_solids(solids, owners, *geometry, image, labels, keep_depth)  # type: ignore[arg-type]
        return labels

    def _room(self, switched: bool, slide: int | None) -> Image:
        """The empty room in this light. Only the latest is kept."""
        state, image = self._lit
        if state != (switched, slide):
            lit = self._empty.astype(np.float32)
            if switched:
                lit *= scenery.light_gain(self._scenario, self._points)
            if slide is not None:
                wall = self._points[..., 1] > self._scenario.room_m[1] - 1e-3
                lit[wall] += 0.6 * scenery.slide_light(self._scenario, slide, self._points[wall])
            image = cv2.convertScaleAbs(lit)
            self._lit = ((switched, slide), image)
        return image


def _pixel_rays(camera: Camera) -> Array:
    """(H, W, 3) unit rays in the world, from a table of the lens, which is purely radial."""
    lens = camera.intrinsics
    angles = np.linspace(0, 0.999 * lens.max_angle, 4096)
    probes = np.stack([np.sin(angles), 0 * angles, np.cos(angles)], axis=-1)
    radii = lens.project(probes)[:, 0] - lens.K[0, 2]
    u = np.arange(lens.width, dtype=np.float32)[None] - np.float32(lens.K[0, 2])
    v = np.arange(lens.height, dtype=np.float32)[:, None] - np.float32(lens.K[1, 2])
    radius = np.maximum(np.sqrt(u * u + v * v), np.float32(1e-6))
    angle = np.interp(radius, radii, angles).astype(np.float32)
    sideways = np.sin(angle) / radius
    rays = cv2.merge([u * sideways, v * sideways, np.cos(angle)])
    return cv2.transform(rays, camera.pose.R.T)


def _cast_walls(
    scenario: Scenario, eye: Array, rays: Array, surfaces: list[Image]
) -> tuple[Array, Image]:
    """The distance to the room's shell along each ray, and its colour there."""
    steps = cv2.split(rays)
    with np.errstate(divide="ignore"):
        reach = [
            np.abs(np.where(step > 0, np.float32(side) - start, start) / step)
            for step, side, start in zip(steps, scenario.room_m, eye, strict=True)
        ]
    depth = np.minimum(np.minimum(reach[0], reach[1]), reach[2])
    scale = np.float32(scenery.pixels_per_metre(scenario))
    texels = [(start + step * depth) * scale for start, step in zip(eye, steps, strict=True)]
    image = np.zeros(rays.shape, np.uint8)
    for index, surface in enumerate(surfaces):
        axis, high = divmod(index, 2)
        seen = (reach[axis] == depth) & ((steps[axis] > 0) == high)
        if seen.any():
            u, v = (texels[k] for k in range(3) if k != axis)
            colour = cv2.remap(surface, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            cv2.copyTo(colour, seen.view(np.uint8), image)
    return depth, image


def _furniture_solids(boxes: Sequence[Box], top_colour: tuple[int, int, int]) -> Array:
    solids = np.zeros((len(boxes), 12))
    for solid, box in zip(solids, boxes, strict=True):
        solid[:3], solid[3:6] = np.add(box.max, box.min) / 2, np.subtract(box.max, box.min) / 2
        solid[7:10], solid[11] = top_colour if box is boxes[0] else _FRAME_COLOUR, BLOCK
    return solids


def _tile_bounds(points: Array) -> Array:
    """(h, w, 2, 3): the lowest and highest coordinates in each tile."""
    tile = np.ones((TILE, TILE), np.uint8)
    low, high = (
        extreme(points, tile, anchor=(0, 0), borderType=cv2.BORDER_REPLICATE)[::TILE, ::TILE]
        for extreme in (cv2.erode, cv2.dilate)
    )
    return np.stack([low, high], axis=2)
