"""The whole pipeline on a simulated cell, against the truth, frame by frame."""

from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_tools.simulator.cell import Cell
from fg_tools.simulator.machines import Shuttle
from fg_volumetric.outputs import OCCUPIED, floor_grid


class CellScores(NamedTuple):
    """Each has a value for every frame."""

    tracks: Array
    clear: Array
    """The arm's zone is `clear`."""
    ok: Array
    """Every robot's status is `ok`."""
    true_m: Array
    error_m: Array
    """The first robot's true separation, and by how much the reported one is longer."""
    base_in_floor: Array
    """The floor grid has an occupied cell under the mobile base."""
    people_in_floor: Array
    """It has one under the middle of each person."""


def score_cell(cell: Cell) -> CellScores:
    """Run the cell from its first frame to its last, with default settings."""
    pipeline, rows, grid = cell.pipeline(), [], cell.grid
    for frame in map(cell.frame, range(len(cell))):
        result = pipeline.step(frame.images, frame.time_s)
        first = result.separations[0]
        true_m = frame.separation_m(first.robot)
        occupied = floor_grid(result.volume, pipeline.rig) == OCCUPIED
        cells = np.column_stack([grid.axis(k)[i] for k, i in enumerate(np.nonzero(occupied.T))])
        under_base = False
        if cell.shuttle:
            offsets = np.abs(cells - cell.shuttle.place(frame.time_s)[:2])
            under_base = bool(
                (offsets <= np.max(Shuttle.footprint) + grid.voxel_size / 2).all(1).any()
            )
        places = [body.position[:2] for body in frame.bodies if body.kind == "person"]
        rows.append(
            (
                len(result.tracks),
                bool(result.zones) and result.zones[0].status == "clear",
                all(each.status == "ok" for each in result.separations),
                true_m,
                (np.inf if first.distance_m is None else first.distance_m) - true_m,
                under_base,
                all(
                    occupied[int(y / grid.voxel_size), int(x / grid.voxel_size)] for x, y in places
                ),
            )
        )
    return CellScores(*map(np.array, zip(*rows, strict=True)))
