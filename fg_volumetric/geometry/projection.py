"""Kernels that project whole blocks into one camera.

Only block corners go through the lens model. `lattice` holds (u d, v d, d) for each, where d is
depth and pixel (0, 0) spans 0 to 1. Interpolating those is exact for a pinhole, needs no table of
voxels, and serves every lens model.
"""

from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_volumetric.geometry.blocks import LANES, SIDE
from fg_volumetric.tuning import TUNING

U, V, DEPTH = 0, 1, 2
DEPTH_STEPS_PER_M = 65536.0
VOXEL_BITS = 32
VOXEL_MASK = (1 << VOXEL_BITS) - 1
"""A key is depth << VOXEL_BITS | the voxel's number."""
NEAREST, FARTHEST = 0, 1
NO_DEPTH_KEYS = (np.iinfo(np.int64).max, 0)


@inline
def _project(lattice: Array, steps: Array, weights: Array, block: int, out: Array) -> None:
    """Fill `out` (3, 64) with u, v and depth of the block's voxels."""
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
                word |= (point[DEPTH, i] < limit[int(v) >> shift, int(u) >> shift]) << i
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
    vetoed: Array,
    values: Array,
) -> None:
    """Fill `values` (blocks, 64) from `image` (in 2^shift cells), in blocks that are visible.

    `vetoed` is empty, or has a flag for each block: set where the camera is `detecting` in all of
    it and all values are 0. Flagged blocks are skipped.
    """
    height, width = image.shape
    flat = image.reshape(-1)
    scale = np.float32(1 / (1 << shift))
    point = np.empty((3, LANES), np.float32)
    pixel = np.empty(LANES, np.uint32)
    for n, block in enumerate(blocks):
        if not visible[block] or (len(vetoed) and vetoed[n]):
            continue
        _project(lattice, steps, weights, block, point)
        for i in range(LANES):
            row = _clamp(point[V, i] * scale, height)
            pixel[i] = row * np.int32(width) + _clamp(point[U, i] * scale, width)
        found = 0
        for i in range(LANES):
            values[n, i] = value = flat[pixel[i]]
            found |= value
        if len(vetoed):
            vetoed[n] = not found and np.int64(detecting[block]) == -1


@kernel
def count_hits(
    lattice: Array,
    steps: Array,
    weights: Array,
    boxes: Array,
    visible: Array,
    shift: int,
    codes: Array,
    cells: Array,
    counts: Array,
) -> None:
    """Add 1 to `counts` for each visible voxel whose centre falls on a marked cell."""
    rows, columns = cells.shape
    marked_above = np.zeros(rows + 1, np.int32)
    for y in range(rows):
        marked = np.uint8(0)
        for x in range(columns):
            marked = np.uint8(marked | cells[y, x])
        marked_above[y + 1] = marked_above[y] + (marked != 0)
    point = np.empty((3, LANES), np.float32)
    current, word = -1, np.int64(0)
    for n in range(len(codes)):
        block, i = codes[n] >> 6, codes[n] & 63
        if block != current:
            near = marked_above[boxes[block, 3] + 1] > marked_above[boxes[block, 1]]
            current, word = block, np.int64(visible[block]) if near else np.int64(0)
            if word:
                _project(lattice, steps, weights, block, point)
        if word >> i & 1:
            y, x = _clamp(point[V, i], rows << shift), _clamp(point[U, i], columns << shift)
            counts[n] += cells[y >> shift, x >> shift] != 0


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
            u, v, radius = point[U, i], point[V, i], radius_at_1m / point[DEPTH, i]
            for y in range(_clamp(v - radius, height), _clamp(v + radius, height) + 1):
                for x in range(_clamp(u - radius, width), _clamp(u + radius, width) + 1):
                    within = (x + 0.5 - u) ** 2 + (y + 0.5 - v) ** 2 <= radius**2
                    if within or (x == int(u) and y == int(v)):
                        pixels[n, i] += 1
                        set_pixels[n, i] += image[y, x] >= 128


@inline
def _radius(bounds: Array, block: int, axis: int, shift: int) -> Any:
    """Half a voxel's width in cells. Cells are coarse, so there the corners are left off."""
    share = np.float32((TUNING.footprint_share if shift else 1.0) / (2 * SIDE << shift))
    return (bounds[block, axis + 2] - bounds[block, axis]) * share


@inline
def _footprints(
    point: Array, bounds: Array, block: int, shift: int, shape: tuple[int, int], box: Array
) -> None:
    """Fill `box` (6, 64) with x0, y0, x1, y1: the cells whose centres each voxel's footprint holds,
    and always the cell of its own centre, which follows as x, y."""
    scale, half = np.float32(1 / (1 << shift)), np.float32(0.5)
    for axis in range(2):
        size = shape[1 - axis]
        radius = _radius(bounds, block, axis, shift)
        reach = max(radius - half, np.float32(0))
        for i in range(LANES):
            centre = point[axis, i] * scale
            box[axis, i] = _clamp(centre - reach, size)
            box[axis + 2, i] = _clamp(centre + reach, size)
            box[axis + 4, i] = _clamp(centre, size)


@kernel
def paint(
    lattice: Array,
    steps: Array,
    weights: Array,
    bounds: Array,
    in_view: Array,
    shift: int,
    codes: Array,
    values: Array,
    cells: Array,
) -> None:
    """Raise each cell to the highest of the `values` of the voxels that cover it (§6.5)."""
    point, box = np.empty((3, LANES), np.float32), np.empty((6, LANES), np.uint32)
    current = -1
    for n in range(len(codes)):
        block, i = codes[n] >> 6, codes[n] & 63
        if not np.int64(in_view[block]) >> i & 1:
            continue
        if block != current:
            current = block
            _project(lattice, steps, weights, block, point)
            _footprints(point, bounds, block, shift, cells.shape, box)
        for y in range(box[1, i], box[3, i] + 1):
            for x in range(box[0, i], box[2, i] + 1):
                cells[y, x] = max(cells[y, x], values[n])


@kernel
def draw(
    lattice: Array,
    steps: Array,
    weights: Array,
    bounds: Array,
    in_view: Array,
    shift: int,
    codes: Array,
    numbers: Array,
    covered: Array,
    depth_keys: Array,
    centres: Array,
) -> None:
    """Mark the cells that voxels cover, and keep the keys of the nearest and farthest in each.

    `centres` (N, 3) gets each voxel's cell x, y and its depth in steps, which is 0 out of view.
    """
    point, box = np.empty((3, LANES), np.float32), np.empty((6, LANES), np.uint32)
    marks, keys, width = covered.reshape(-1), depth_keys.reshape(-1), np.uint32(covered.shape[1])
    current, word, radius = -1, np.int64(0), np.float32(0)
    for n in range(len(codes)):
        block, i = codes[n] >> 6, np.uint32(codes[n] & 63)
        if block != current:
            current, word = block, np.int64(in_view[block])
            if word:
                _project(lattice, steps, weights, block, point)
                _footprints(point, bounds, block, shift, covered.shape, box)
                radius = max(_radius(bounds, block, U, shift), _radius(bounds, block, V, shift))
        if not word >> i & 1:
            centres[n, 2] = 0
            continue
        depth = 1 + np.int32(min(point[DEPTH, i] * np.float32(DEPTH_STEPS_PER_M), np.float32(2e9)))
        centres[n, 0], centres[n, 1], centres[n, 2] = box[4, i], box[5, i], depth
        key = np.int64(depth) << VOXEL_BITS | numbers[n]
        x0, x1, top, bottom = box[0, i], box[2, i], box[1, i] * width, box[3, i] * width
        if radius <= 0.5:
            _mark(marks, keys, top + x0, key)
        elif radius <= 1:
            # At most 2 × 2 cells. Marking some twice is cheaper than loops of varying length.
            _mark(marks, keys, top + x0, key)
            _mark(marks, keys, top + x1, key)
            _mark(marks, keys, bottom + x0, key)
            _mark(marks, keys, bottom + x1, key)
        else:
            for y in range(box[1, i], box[3, i] + 1):
                for x in range(x0, x1 + 1):
                    _mark(marks, keys, np.uint64(y * width + x), key)


@inline
def _mark(marks: Array, keys: Array, cell: Any, key: Any) -> None:
    near, far = cell + cell, cell + cell + np.uint64(1)
    marks[cell], keys[near], keys[far] = 255, min(keys[near], key), max(keys[far], key)
