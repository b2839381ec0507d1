"""Kernels that project whole blocks into one camera.

Only block corners go through the lens model. `lattice` holds (u d, v d, d) for each, where d is
depth and pixel (0, 0) spans 0 to 1. Interpolating those is exact for a pinhole, needs no table of
voxels, and serves every lens model.
"""

from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_volumetric.geometry.blocks import CENTRES, LANES, first_lane, lanes_from

U, V, DEPTH = 0, 1, 2
CENTRE = np.dtype([("code", "i4"), ("x", "u2"), ("y", "u2"), ("inverse_depth", "f4")], align=True)
"""A voxel that has been drawn, and the cell of its centre."""
_MIDDLE = 21
"""The lane of voxel (1, 1, 1)."""


@inline
def _project(lattice: Array, steps: Array, weights: Array, block: int, out: Array) -> None:
    """Fill `out` (3, 64) with u, v and 1 / depth of the block's voxels."""
    x0, x1, x2, x3 = weights[4, 0], weights[4, 1], weights[4, 2], weights[4, 3]
    for axis in range(3):
        a, b = lattice[block, axis], lattice[block + steps[1], axis]
        c, d = lattice[block + steps[2], axis], lattice[block + steps[3], axis]
        e, f = lattice[block + steps[4], axis], lattice[block + steps[5], axis]
        g, h = lattice[block + steps[6], axis], lattice[block + steps[7], axis]
        for i in range(16):
            near = a * weights[0, i] + b * weights[1, i] + c * weights[2, i] + d * weights[3, i]
            far = e * weights[0, i] + f * weights[1, i] + g * weights[2, i] + h * weights[3, i]
            step = far - near
            out[axis, i], out[axis, i + 16] = near + x0 * step, near + x1 * step
            out[axis, i + 32], out[axis, i + 48] = near + x2 * step, near + x3 * step
    for i in range(LANES):
        scale = np.float32(1) / out[DEPTH, i]
        out[U, i] *= scale
        out[V, i] *= scale
        out[DEPTH, i] = scale


@inline
def _clamp(value: Any, size: int) -> Any:
    clamped: Any = min(max(value, np.float32(0)), np.float32(size - 1))
    return np.int32(clamped)


@kernel
def bound_blocks(lattice: Array, steps: Array, inside: Array, bounds: Array) -> None:
    """Fill `bounds` (blocks, 4) with u0, v0, u1, v1, where the lens projects every corner."""
    for block in range(len(inside)):
        if not inside[block]:
            continue
        u0 = v0 = np.inf
        u1 = v1 = -np.inf
        total = 0.0
        for step in steps:
            u = lattice[block + step, U] / lattice[block + step, DEPTH]
            v = lattice[block + step, V] / lattice[block + step, DEPTH]
            u0, v0, u1, v1, total = min(u0, u), min(v0, v), max(u1, u), max(v1, v), total + u
        if abs(total) < 1e30:
            bounds[block, 0], bounds[block, 1], bounds[block, 2], bounds[block, 3] = u0, v0, u1, v1


@kernel
def mark_nearer(
    lattice: Array,
    steps: Array,
    weights: Array,
    blocks: Array,
    size: tuple[int, int],
    shift: int,
    limit: Array,
    words: Array,
) -> None:
    """Set a bit for each voxel that lands in the image, nearer than `limit` (in 2^shift cells)."""
    point = np.empty((3, LANES), np.float32)
    for n, block in enumerate(blocks):
        _project(lattice, steps, weights, block, point)
        word = 0
        for i in range(LANES):
            u, v = point[U, i], point[V, i]
            if 0 <= u < size[0] and 0 <= v < size[1]:
                word |= (point[DEPTH, i] * limit[int(v) >> shift, int(u) >> shift] > 1) << i
        words[n] = word


@kernel
def sample(
    lattice: Array,
    steps: Array,
    weights: Array,
    blocks: Array,
    visible: Array,
    detecting: Array,
    image: Array,
    shift: int,
    veto_below: int,
    vetoed: Array,
    values: Array,
) -> None:
    """Fill `values` (blocks, 64) from `image` (in 2^shift cells), in blocks that are visible.

    `vetoed` is empty, or has a word for each block, which gains the voxels where the camera is
    `detecting` and the value is under `veto_below`. Blocks that are wholly vetoed are skipped.
    """
    height, width = image.shape
    flat = image.reshape(-1)
    scale = np.float32(1 / (1 << shift))
    point = np.empty((3, LANES), np.float32)
    pixel = np.empty(LANES, np.uint32)
    for n, block in enumerate(blocks):
        if not visible[block] or (len(vetoed) and vetoed[n] == -1):
            continue
        _project(lattice, steps, weights, block, point)
        for i in range(LANES):
            row = _clamp(point[V, i] * scale, height)
            pixel[i] = row * np.int32(width) + _clamp(point[U, i] * scale, width)
        for i in range(LANES):
            values[n, i] = flat[pixel[i]]
        if len(vetoed):
            vetoed[n] |= ~lanes_from(values[n], veto_below) & np.int64(detecting[block])


@kernel
def words_below(
    lattice: Array, steps: Array, blocks: Array, seen: Array, image: Array, shift: int, level: int
) -> Array:
    """For each block, a bit for each `seen` voxel whose value in `image` is below `level`."""
    values, words = np.empty((len(blocks), LANES), np.uint8), np.zeros(len(blocks), np.uint64)
    sample(
        lattice, steps, CENTRES, blocks, seen, seen, image, shift, 0, np.empty(0, np.int64), values
    )
    for n in range(len(blocks)):
        words[n] = np.uint64(~lanes_from(values[n], level)) & seen[blocks[n]]
    return words


@kernel
def count_in_splats(
    lattice: Array,
    steps: Array,
    weights: Array,
    blocks: Array,
    visible: Array,
    image: Array,
    radius_at_1m: float,
    set_pixels: Array,
    pixels: Array,
) -> None:
    """Count the pixels of each voxel's disc (7.5), and those of them that are foreground."""
    height, width = image.shape
    point = np.empty((3, LANES), np.float32)
    for n, block in enumerate(blocks):
        word = np.int64(visible[block])
        if word:
            _project(lattice, steps, weights, block, point)
        for i in range(LANES):
            if not word >> i & 1:
                continue
            u, v, radius = point[U, i], point[V, i], radius_at_1m * point[DEPTH, i]
            for y in range(_clamp(v - radius, height), _clamp(v + radius, height) + 1):
                for x in range(_clamp(u - radius, width), _clamp(u + radius, width) + 1):
                    within = (x + 0.5 - u) ** 2 + (y + 0.5 - v) ** 2 <= radius**2
                    if within or (x == int(u) and y == int(v)):
                        pixels[n, i] += 1
                        set_pixels[n, i] += image[y, x] >= 128


@inline
def _footprints(point: Array, shift: int, shape: tuple[int, int], box: Array) -> tuple[int, int]:
    """Fill `box` (6, 64) with x0, y0, x1, y1: the cells whose centres each voxel's image box holds,
    and always the cell of its own centre, which follows as x, y. Returns the most x1 − x0 and
    y1 − y0 that there can be."""
    scale, half = np.float32(1 / (1 << shift)), np.float32(0.5)
    across = down = 0
    for axis in range(2):
        size, middle = shape[1 - axis], point[axis, _MIDDLE]
        x, y = abs(point[axis, _MIDDLE + 16] - middle), abs(point[axis, _MIDDLE + 4] - middle)
        z = abs(point[axis, _MIDDLE + 1] - middle)
        reach = max(half * scale * (x + y + z) - half, np.float32(0))
        across, down = down, _clamp(2 * reach + np.float32(0.999), size)
        for i in range(LANES):
            centre = point[axis, i] * scale
            box[axis, i] = _clamp(centre - reach, size)
            box[axis + 2, i] = _clamp(centre + reach, size)
            box[axis + 4, i] = _clamp(centre, size)
    return across, down


@kernel
def draw(
    lattice: Array,
    steps: Array,
    in_view: Array,
    shift: int,
    blocks: Array,
    words: Array,
    values: Array,
    cells: Array,
    centres: Array,
) -> int:
    """Raise each cell to the highest value of the voxels that cover it (§6.5).

    `values` (blocks, 64) may have one row for all blocks. With no row, the value is the voxel's
    inverse depth, the voxels in view are listed in `centres`, and their number is returned.
    """
    point, box = np.empty((3, LANES), np.float32), np.empty((6, LANES), np.uint32)
    flat, width, count = cells.reshape(-1), np.uint64(cells.shape[1]), 0
    for n, block in enumerate(blocks):
        left = np.int64(words[n] & in_view[block])
        if not left:
            continue
        _project(lattice, steps, CENTRES, block, point)
        across, down = _footprints(point, shift, cells.shape, box)
        while left:
            i, left = np.uint32(first_lane(left)), left & left - 1
            if len(values):
                value = cells.dtype.type(values[min(n, len(values) - 1), i])
            else:
                value, centre = cells.dtype.type(point[DEPTH, i]), centres[np.uint32(count)]
                centre.code, centre.x, centre.y = block << 6 | i, box[4, i], box[5, i]
                centre.inverse_depth, count = value, count + 1
            # In squares of 2 × 2. Raising some cells twice is cheaper than loops of varying length.
            x0, y0, x1, y1 = box[0, i], box[1, i], box[2, i], box[3, i]
            if max(across, down) <= 1:
                _raise(flat, y0 * width, y1 * width, x0, x1, value)
                continue
            for y in range(y0, y0 + down + 1, 2):
                top, bottom = np.uint64(min(y, y1)) * width, np.uint64(min(y + 1, y1)) * width
                for x in range(x0, x0 + across + 1, 2):
                    first, second = np.uint32(min(x, x1)), np.uint32(min(x + 1, x1))
                    _raise(flat, top, bottom, first, second, value)
    return count


@inline
def _raise(flat: Array, top: Any, bottom: Any, left: Any, right: Any, value: Any) -> None:
    a, b, c, d = flat[top + left], flat[top + right], flat[bottom + left], flat[bottom + right]
    flat[top + left] = value if value > a else a
    flat[top + right] = value if value > b else b
    flat[bottom + left] = value if value > c else c
    flat[bottom + right] = value if value > d else d
