"""Hand-made volumes and blobs, in which every body's place is known."""

from dataclasses import dataclass

import cv2
import numpy as np

from fg_core.bodies import STANDING_BODY
from fg_core.grid import Grid
from fg_core.volume import Volume
from fg_planar.blobs import find_blobs

GRID = Grid((0.0, 0.0, 0.0), (150, 100, 52), 0.04)
SEEN = np.ones(GRID.shape, bool)
RED, BLUE, GREY = (30, 30, 200), (200, 60, 30), (90, 90, 90)


@dataclass
class Body:
    """An upright spindle, in metres. `gap` is a range of heights at which it is missing."""

    x: float
    y: float = 2.0
    height: float = 1.72
    radius: float = 0.22
    colour: tuple = GREY
    gap: tuple = (0, 0)

    def voxels(self):
        centre, reach = np.array([self.x, self.y]), self.radius + GRID.voxel_size
        low = np.maximum((centre - reach) / GRID.voxel_size, 0).astype(int)
        high = np.clip((centre + reach) / GRID.voxel_size + 1, low, GRID.shape[:2]).astype(int)
        indices = np.argwhere(np.ones((*(high - low), GRID.shape[2]))) + np.array([*low, 0])
        x, y, z = GRID.centres(indices).T
        radius = self.radius * (1 - 2 * (z / self.height - 0.5) ** 2)
        inside = (np.hypot(x - self.x, y - self.y) < radius) & (z < self.height)
        return indices[inside & ~((z > self.gap[0]) & (z < self.gap[1]))]


def volume_of(bodies, time_s, known=SEEN, grid=GRID, coloured=True):
    parts = [body.voxels() for body in bodies]
    indices = np.concatenate([np.zeros((0, 3), int), *parts])
    colours = np.repeat([body.colour for body in bodies], list(map(len, parts)), axis=0)
    _, first = np.unique(np.ravel_multi_index(indices.T, GRID.shape), return_index=True)
    colours = colours.reshape(-1, 3)[first].astype(np.uint8) if coloured else None
    labels = np.zeros(len(first), np.int32)
    return Volume(time_s, grid, indices[first].astype(np.int16), labels, colours, known)


def random_volume(seed, time_s=0.0):
    """A few clouds of voxels in any order, some with a body."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(10, np.subtract(GRID.shape, 10), (rng.integers(1, 6), 3))
    clouds = [rng.normal(at, rng.uniform(2, 6, 3), (rng.integers(400, 900), 3)) for at in centres]
    indices = np.clip(np.vstack(clouds), 0, np.subtract(GRID.shape, 1)).astype(np.int16)
    indices = rng.permutation(np.unique(indices, axis=0))
    colours = rng.integers(0, (60, 256, 120), (len(indices), 3), np.uint8)
    bodies = np.zeros(len(centres) // 2, STANDING_BODY)
    bodies["position"] = GRID.centres(centres)[: len(bodies), :2]
    bodies["stature_m"], bodies["support"] = rng.uniform(1, 2, len(bodies)), 1
    labels = np.zeros(len(indices), np.int32)
    return Volume(time_s, GRID, indices, labels, colours, SEEN, bodies=bodies)


def blobs_of(figures, time_s, pillar=None, blind=False):
    """Ellipses (x, y, colour) of 30 × 80 pixels, later ones in front, behind a `pillar` (x, x)."""
    image = np.zeros((360, 640, 3), np.uint8)
    for x, y, colour in figures:
        cv2.ellipse(image, (round(x), round(y)), (15, 40), 0, 0, 360, colour, -1)
    if pillar:
        image[:, pillar[0] : pillar[1]] = 0
    return find_blobs((image[..., 0] > 0) * np.uint8(255), image, time_s, blind=blind)


def times(duration_s, fps=10):
    return (np.arange(round(duration_s * fps)) / fps).tolist()


def ids(frames):
    return {track.id for tracks in frames for track in tracks}
