"""Which of a camera's cells some spheres cover.

Each cell's ray is tested against the spheres, which is exact for every lens. Cells are grouped in
tiles, so that the work follows the area that is covered.
"""

import math

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.camera import Intrinsics
from fg_core.jit import kernel, plain
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.robots.tuning import TUNING

CLEAR, MARGIN, COVERED = 0, 1, 2
"""A cell in the margin may show the robot; one that is covered does, if nothing is before it."""
_TILE = 8


class SphereRenderer:
    """Draws spheres into the cells of one camera."""

    def __init__(self, projector: VoxelProjector) -> None:
        pose, side = projector.camera.pose, 1 << projector.shift
        self._pose = plain(np.column_stack([pose.R, pose.t]), np.float64)
        rows, columns = (-(-count // _TILE) for count in projector.cells)
        v, u = (np.indices((rows * _TILE, columns * _TILE)) + 0.5) * side - 0.5
        rays = _rays(projector.camera.intrinsics, np.stack([u, v], axis=-1))
        rays = rays.reshape(rows, _TILE, columns, _TILE, 3).transpose(0, 2, 4, 1, 3)
        self._rays = plain(rays.reshape(rows * columns, 3, -1), np.float32)
        middles = self._rays.mean(axis=2, dtype=float)
        middles /= np.linalg.norm(middles, axis=1, keepdims=True)
        spreads = np.linalg.norm(self._rays - middles[..., None], axis=1).max(axis=1)
        self._cones = np.column_stack([middles, spreads])
        self._margin_rad = TUNING.margin_cells * side / projector.focal_px

    def draw(self, spheres: Array, sweep_m: Array, cover: Image, depth: Array) -> None:
        """Raise `cover` to COVERED for (N, 4) spheres, and to MARGIN around them and their (N,)
        sweeps. `depth` gets the nearest centre's z, and need be set only where `cover` is."""
        _draw(self._rays, self._cones, self._pose, self._margin_rad, spheres, sweep_m, cover, depth)


def _rays(lens: Intrinsics, pixels: Array) -> Array:
    """(..., 3) unit rays in the optical frame. A table inverts the radial part of the lens, and a
    few corrections its tangential part."""
    angles = np.linspace(0, 0.999 * lens.max_angle, 2048)
    across = lens.project(np.stack([0 * angles, np.sin(angles), np.cos(angles)], axis=-1))[:, 1]
    radii = np.maximum.accumulate(across - lens.K[1, 2]) / lens.K[1, 1]
    aims = pixels
    for _ in range(4):
        plane = (aims - lens.K[:2, 2]) @ np.linalg.inv(lens.K[:2, :2]).T
        radius = np.maximum(np.linalg.norm(plane, axis=-1, keepdims=True), 1e-12)
        angle = np.interp(radius, radii, angles)
        rays = np.concatenate([plane / radius * np.sin(angle), np.cos(angle)], axis=-1)
        aims = aims + np.nan_to_num(pixels - lens.project(rays))
    return rays


@kernel
def _draw(
    rays: Array,
    cones: Array,
    pose: Array,
    margin_rad: float,
    spheres: Array,
    sweeps: Array,
    cover: Image,
    depth: Array,
) -> None:
    """`rays` is (tiles, 3, 64). `cones` has each tile's middle ray, and its chord to the others."""
    # For each sphere: its direction; as chords of the unit sphere, its outline and its margin.
    discs = np.empty((5, len(spheres)), np.float32)
    centres = np.empty((len(spheres), 3))
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for n in range(len(spheres)):
        for axis in range(3):
            centres[n, axis] = pose[axis, 3]
            for k in range(3):
                centres[n, axis] += pose[axis, k] * spheres[n, k]
        distance = max(
            math.sqrt(centres[n, 0] ** 2 + centres[n, 1] ** 2 + centres[n, 2] ** 2), 1e-9
        )
        for k in range(2):
            sine = (spheres[n, 3] + k * (sweeps[n] + TUNING.margin_m)) / distance
            chord = math.sqrt(2 - 2 * math.sqrt(1 - sine**2)) if sine < 1 else 2.0
            discs[3 + k, n] = chord + k * margin_rad
        for axis in range(3):
            discs[axis, n] = centres[n, axis] / distance
            low[axis] = min(low[axis], discs[axis, n] - discs[4, n])
            high[axis] = max(high[axis], discs[axis, n] + discs[4, n])
    columns = -(-cover.shape[1] // _TILE)
    covered, nearest = np.empty(_TILE**2, np.float32), np.empty(_TILE**2, np.float32)
    for tile in range(len(cones)):
        apart, spread = False, cones[tile, 3]
        for axis in range(3):
            apart |= not low[axis] - spread <= cones[tile, axis] <= high[axis] + spread
        if apart:
            continue
        covered[:], nearest[:] = 0, np.inf
        x, y, z = rays[tile, 0], rays[tile, 1], rays[tile, 2]
        for n in range(len(spheres)):
            a, b, c = discs[0, n], discs[1, n], discs[2, n]
            off = (cones[tile, 0] - a) ** 2 + (cones[tile, 1] - b) ** 2 + (cones[tile, 2] - c) ** 2
            if off > (discs[4, n] + spread) ** 2:
                continue
            inner, outer, own = discs[3, n] ** 2, discs[4, n] ** 2, np.float32(centres[n, 2])
            for k in range(_TILE**2):
                squared = (
                    (x[k] - a) * (x[k] - a) + (y[k] - b) * (y[k] - b) + (z[k] - c) * (z[k] - c)
                )
                covered[k] += np.float32(squared <= inner)
                nearest[k] = own if (squared <= outer) & (own < nearest[k]) else nearest[k]
        for k in range(_TILE**2):
            row, column = tile // columns * _TILE + k // _TILE, tile % columns * _TILE + k % _TILE
            if nearest[k] < np.inf and row < cover.shape[0] and column < cover.shape[1]:
                if cover[row, column] == CLEAR or nearest[k] < depth[row, column]:
                    depth[row, column] = nearest[k]
                cover[row, column] = max(cover[row, column], COVERED if covered[k] else MARGIN)
