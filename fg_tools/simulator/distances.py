"""True distances between simulated bodies."""

import math

import numpy as np

from fg_core.arrays import Array
from fg_tools.simulator.raycast import CAPSULE


def gap_m(capsules: Array, solids: Array) -> float:
    """The least distance between the surfaces of two sets of solids, of which the first are all
    capsules: 0 if they meet, and infinite if there are none."""
    shares = np.linspace(0, 1, 64)[:, None, None]
    axes = capsules[:, :3] + shares * (capsules[:, 3:6] - capsules[:, :3])
    gaps = [(_distances(axes, solid) - capsules[:, 6]).min(initial=np.inf) for solid in solids]
    return max(float(min(gaps)), 0.0)


def _distances(points: Array, solid: Array) -> Array:
    """From (..., 3) points to a capsule or a block."""
    offsets = points - solid[:3]
    if solid[11] == CAPSULE:
        axis = solid[3:6] - solid[:3]
        along = np.clip(offsets @ axis / (axis @ axis), 0, 1)
        return np.linalg.norm(offsets - along[..., None] * axis, axis=-1) - solid[6]
    cos, sin = math.cos(solid[6]), math.sin(solid[6])
    local = offsets @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return np.linalg.norm(np.maximum(np.abs(local) - solid[3:6], 0), axis=-1)
