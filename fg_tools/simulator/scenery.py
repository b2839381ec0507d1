"""The empty room: pictures of its floor and walls, its lighting, and the projector's slides.

A picture's row 0 lies at y = 0 on the floor, and at z = 0 on a wall.
"""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_tools.simulator.scenario import Scenario

_WALLS = [(196, 208, 214), (208, 204, 194), (192, 208, 198), (198, 204, 216)]
_ACCENTS = [(150, 110, 50), (80, 110, 215), (110, 160, 90), (90, 190, 230), (140, 90, 120)]


def wall_colour(scenario: Scenario) -> Array:
    """BGR."""
    return np.array(_WALLS[scenario.seed % len(_WALLS)], float)


def pixels_per_metre(scenario: Scenario) -> float:
    """The scale of the pictures."""
    return min(120.0, 1600 / max(scenario.room_m))


def paint_surfaces(scenario: Scenario, table_top: tuple[float, ...] | None) -> list[Image]:
    """The walls at low and high x, at low and high y, then floor and ceiling."""
    walls = [_wall(scenario, side) for side in range(4)]
    return [*walls, _floor(scenario, table_top), np.full((2, 2, 3), 226, np.uint8)]


def light_gain(scenario: Scenario, points: Array) -> Array:
    """(..., 3) BGR factors after the switch: the lamps at one end change more, and are cooler."""
    width, depth, _ = scenario.room_m
    nearness = 0.8 * points[..., 1:2] / depth + 0.4 * points[..., :1] / width - 0.6
    exponent = (1 + 0.45 * nearness) * np.array([1.07, 1.0, 0.94], np.float32)
    return np.exp(exponent * np.float32(np.log(scenario.light_level)))


def slide_light(scenario: Scenario, number: int, points: Array) -> Array:
    """(N, 3) BGR that the projector adds at (N, 3) points of the wall at high y."""
    u = (points[:, 0] - scenario.room_m[0] / 2 + 0.9) * 100
    v = (2.1 - points[:, 2]) * 100
    slide = _slide(scenario.random("slide", number))
    inside = (u >= 0) & (u < slide.shape[1]) & (v >= 0) & (v < slide.shape[0])
    light = np.zeros(points.shape, np.float32)
    light[inside] = slide[v[inside].astype(int), u[inside].astype(int)]
    return light


def _slide(random: np.random.Generator) -> Image:
    """1.8 × 1.15 m, in centimetres: a title, lines of text and a bar chart."""
    slide = np.empty((115, 180, 3), np.uint8)
    slide[:] = random.permutation([105, 70, 25])
    slide[8:22, 10 : random.integers(90, 170)] = 130
    for top in range(36, 100, 14):
        slide[top : top + 5, 10 : random.integers(40, 85)] = 0
    for left in range(98, 170, 18):
        slide[random.integers(32, 85) : 104, left : left + 13] = random.permutation([140, 30, 0])
    return slide


def _floor(scenario: Scenario, table_top: tuple[float, ...] | None) -> Image:
    random, scale = scenario.random("floor"), pixels_per_metre(scenario)
    x, y = _axes(scenario, 0, 1)
    plank = (x / 0.16).astype(int)
    along = y / 1.3 + random.random(plank.max() + 1)[plank]
    tones = random.uniform(0.92, 1.07, (plank.max() + 1, int(along.max()) + 1))
    light = tones[plank, along.astype(int)]
    light *= 1 + 0.035 * _grain(random, light.shape, 0.25 * scale, 0.015 * scale)
    light *= 1 - 0.14 * ((x % 0.16 < 1 / scale) | (along % 1 < 0.8 / scale))
    light *= _corner_shade(x, scenario.room_m[0]) * _corner_shade(y, scenario.room_m[1])
    if table_top:
        x0, y0, x1, y1 = table_top
        outside = np.maximum(np.maximum(x0 - x, x - x1), np.maximum(y0 - y, y - y1))
        light *= 1 - 0.35 * np.clip(0.45 - outside / 0.35, 0, 1)
    return _lit(np.array([128.0, 162.0, 192.0]), light)


def _wall(scenario: Scenario, side: int) -> Image:
    random, scale = scenario.random("wall", side), pixels_per_metre(scenario)
    axis = 1 if side < 2 else 0
    length = scenario.room_m[axis]
    u, z = _axes(scenario, axis, 2)
    paint = np.empty((z.size, u.size, 3), np.float32)
    paint[:] = wall_colour(scenario)

    def fill(u0: float, u1: float, z0: float, z1: float, colour: tuple[int, ...]) -> None:
        paint[round(z0 * scale) : round(z1 * scale), round(u0 * scale) : round(u1 * scale)] = colour

    fill(0, length, 0, 0.1, (228, 232, 234))
    if side == 2:
        fill(length - 1.66, length - 0.64, 0, 2.11, (228, 232, 234))
        fill(length - 1.6, length - 0.7, 0, 2.05, (136, 122, 98))
        fill(length - 1.54, length - 1.4, 1.02, 1.05, (215, 215, 215))
    if side < 2:
        for left in np.arange(0.9 + 0.4 * side, length - 1.2, 2.1):
            fill(left, left + 0.8, 1.25, 1.9, (62, 60, 60))
            fill(left + 0.025, left + 0.775, 1.275, 1.875, (232, 236, 238))
            for u0 in left + np.array([0.1, 0.31, 0.52]):
                colour = _ACCENTS[random.integers(len(_ACCENTS))]
                fill(u0, u0 + 0.18, 1.35, random.uniform(1.5, 1.82), colour)
    light = 0.94 + 0.008 * _grain(random, paint.shape[:2], 0.02 * scale, 0.02 * scale)
    light *= 1 + 0.012 * _grain(random, paint.shape[:2], 0.5 * scale, 0.5 * scale)
    light *= _corner_shade(u, length) * _corner_shade(z, scenario.room_m[2])
    return _lit(paint, light * (0.97, 1.02, 1.0, 0.95)[side])


def _axes(scenario: Scenario, across: int, down: int) -> tuple[Array, Array]:
    """The metres of a picture's columns (1, W) and rows (H, 1)."""
    scale = pixels_per_metre(scenario)
    u, v = (np.arange(int(scenario.room_m[k] * scale) + 1) / scale for k in (across, down))
    return u[None], v[:, None]


def _grain(random: np.random.Generator, shape: tuple[int, ...], tall: float, wide: float) -> Array:
    coarse = random.standard_normal((int(shape[0] / tall) + 2, int(shape[1] / wide) + 2))
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def _corner_shade(position: Array, length: float) -> Array:
    return 1 - 0.14 * np.exp(-np.minimum(position, length - position) / 0.3)


def _lit(paint: Array, light: Array) -> Image:
    return np.clip(paint * light[..., None], 0, 255).astype(np.uint8)
