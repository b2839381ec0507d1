"""Voxels as shaded solids."""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.volume import Volume
from fg_view.pictures.plan import Projection

_NO_COLOUR = (225, 205, 185)
_LIGHT = np.array([-0.45, -0.55, 0.7], np.float32)
_AMBIENT, _DIFFUSE = 0.5, 0.6
_BLACK_LEVEL = 60
"""Added to every colour, so that dark clothes show against a dark ground."""
_MAX_DRAWN = 2**24  # Ranks are kept as float32, which is exact up to here.


def display_colours(volume: Volume, chosen: Array | slice) -> Array:
    """(M, 3) float32 BGR, at most 255, in which to draw the chosen voxels."""
    if volume.colours is None:
        return np.tile(np.array(_NO_COLOUR, np.float32), (len(volume.indices[chosen]), 1))
    return np.minimum(volume.colours[chosen] + np.float32(_BLACK_LEVEL), 255)


def draw_voxels(panel: Image, project: Projection, volume: Volume) -> None:
    """Paint each voxel as a small square, the nearest on top, lit by the slope of their depth."""
    points = volume.points
    if not len(points):
        return
    depths = points @ project.forward * project.pixels_per_m
    order = np.argsort(-depths)[-_MAX_DRAWN + 1 :]
    side = int(np.ceil(1.25 * volume.grid.voxel_size * project.pixels_per_m))
    pixels = np.clip(np.round(project(points[order])), 0, np.subtract(project.size, 1)).astype(int)
    low, high = np.maximum(pixels.min(0) - side, 0), pixels.max(0) + side + 1
    window = panel[low[1] : high[1], low[0] : high[0]]

    ranks: Array = np.zeros(window.shape[:2], np.float32)
    ranks[pixels[:, 1] - low[1], pixels[:, 0] - low[0]] = np.arange(1, len(order) + 1)
    ranks = cv2.dilate(ranks, np.ones((side, side), np.uint8))
    covered = ranks > 0
    nearest = order[ranks[covered].astype(int) - 1]

    depth = np.zeros_like(ranks)
    depth[covered] = depths[nearest] - depths.mean()
    blur = (2 * side + 1,) * 2
    depth = cv2.GaussianBlur(depth, blur, 0) / (
        cv2.GaussianBlur(covered.astype(np.float32), blur, 0) + 1e-6
    )
    slopes = [cv2.Sobel(depth, -1, *axis, scale=1 / 8)[covered] for axis in ((1, 0), (0, 1))]
    normals = np.column_stack([*slopes, np.ones(len(nearest), np.float32)])
    light = _AMBIENT + _DIFFUSE * np.maximum(normals @ _LIGHT / np.linalg.norm(normals, axis=1), 0)
    window[covered] = np.minimum(light[:, None] * display_colours(volume, nearest), 255)
