"""Kernels that project whole blocks into one camera.

Only block corners go through the lens model. `lattice` holds (u d, v d, d) for each, where d is
depth and pixel (0, 0) spans 0 to 1. Interpolating those is exact for a pinhole, needs no table of
voxels, and serves every lens model.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_volumetric.blocks import LANES, SIDE

U, V, DEPTH = 0, 1, 2
DEPTH_STEPS_PER_M = 65536.0


@inline
def _project(lattice: Array, steps: Array, weights: Array, block: int, out: Array) -> None:
    """Fill `out` (3, 64) with u, v and depth of the block's voxels."""
    for axis in range(3):
        a, b = lattice[block, axis], lattice[block + steps[1], axis]
        c, d = lattice[block + steps[2], axis], lattice[block + steps[3], axis]
        e, f = lattice[block + steps[4], axis], lattice[block + steps[5], axis]
        g, h = lattice[block + steps[6], axis], lattice[block + steps[7], axis]
        for i in range(LANES):
            near = a * weights[0, i] + b * weights[1, i] + c * weights[2, i] + d * weights[3, i]
            far = e * weights[4, i] + f * weights[5, i] + g * weights[6, i] + h * weights[7, i]
            out[axis, i] = near + far
    for i in range(LANES):
        scale = np.float32(1) / out[DEPTH, i]
        out[U, i] *= scale
        out[V, i] *= scale


@inline
def _clamp(value: float, size: int) -> int:
    return np.int32(min(max(value, np.float32(0)), np.float32(size - 1)))  # type: ignore[return-value]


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
    image: Array,
    shift: int,
    values: Array,
) -> None:
    """Fill `values` (blocks, 64) from `image` (in 2^shift cells), in blocks that are visible."""
    height, width = image.shape
    flat = image.reshape(-1)
    scale = np.float32(1 / (1 << shift))
    point = np.empty((3, LANES), np.float32)
    pixel = np.empty(LANES, np.uint32)
    for n, block in enumerate(blocks):
        if not visible[block]:
            continue
        _project(lattice, steps, weights, block, point)
        for i in range(LANES):
            row = _clamp(point[V, i] * scale, height)
            pixel[i] = row * np.int32(width) + _clamp(point[U, i] * scale, width)
        for i in range(LANES):
            values[n, i] = flat[pixel[i]]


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


@kernel
def locate(
    lattice: Array,
    steps: Array,
    weights: Array,
    bounds: Array,
    in_view: Array,
    codes: Array,
    shift: int,
    shape: tuple[int, int],
    spots: Array,
) -> None:
    """Fill `spots` (N, 7) with each voxel's footprint x0, y0, x1, y1 and centre x, y in cells, and
    its depth in steps. The depth is 0 if the voxel is out of view."""
    height, width = shape
    scale = np.float32(1 / (1 << shift))
    point = np.empty((3, LANES), np.float32)
    current, word = -1, 0
    half_u = half_v = np.float32(0)
    for n in range(len(codes)):
        block, i = codes[n] >> 6, codes[n] & 63
        if block != current:
            current, word = block, np.int64(in_view[block])
            if word:
                _project(lattice, steps, weights, block, point)
                half_u = (bounds[block, 2] - bounds[block, 0]) * scale / np.float32(2 * SIDE)
                half_v = (bounds[block, 3] - bounds[block, 1]) * scale / np.float32(2 * SIDE)
        if not word >> i & 1:
            spots[n, 6] = 0
            continue
        u, v = point[U, i] * scale, point[V, i] * scale
        x, y = _clamp(u, width), _clamp(v, height)
        # The cells whose centres the footprint holds, and always that of the voxel's own centre.
        half = np.float32(0.5)
        spots[n, 0] = min(x, _clamp(u - half_u + half, width))
        spots[n, 1] = min(y, _clamp(v - half_v + half, height))
        spots[n, 2] = max(x, _clamp(u + half_u - half, width))
        spots[n, 3] = max(y, _clamp(v + half_v - half, height))
        spots[n, 4], spots[n, 5] = x, y
        spots[n, 6] = 1 + np.int32(min(point[DEPTH, i] * np.float32(DEPTH_STEPS_PER_M), 2e9))
