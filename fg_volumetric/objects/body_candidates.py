"""The places where a body could stand: a lattice over the floor, thinned by each set."""

from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.bodies import floor_height_m
from fg_core.grid import Grid
from fg_core.jit import inline, kernel
from fg_volumetric.objects.body_model import (
    HEAD,
    OUTLINE,
    TORSO,
    net_gain,
    outline_body,
    outline_cells,
)
from fg_volumetric.objects.panorama import Panoramas, strip_sums
from fg_volumetric.objects.tuning import TUNING

_STRIPS = 3
_PROBE = np.dtype(
    [
        ("columns", "u2", _STRIPS),
        ("feet", "u2"),
        ("hips", "u2"),
        ("shoulders", "u2"),
        ("weight", "f4"),  # as an outline's, with the strips standing for all of it
    ],
    align=True,
)
"""A few strips of one body in one view, which tell its gain roughly at a tenth of the cost."""
_CHILD = 0


class Candidates(NamedTuple):
    """The bodies that are worth trying in one set."""

    places: Array
    """(N, 3) x, y and stature in metres."""
    probes: Array
    """(N, V), for `rough_gain`."""


class FloorLattice:
    """A child and an adult at points on the floor of the volume and around it."""

    def __init__(self, grid: Grid, viewpoints: Array) -> None:
        low, high = np.subtract(grid.origin, TUNING.outside_m), grid.end + TUNING.outside_m
        axes = (np.arange(low[axis], high[axis], TUNING.lattice_m) for axis in (0, 1))
        points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        statures = TUNING.child_m, TUNING.adult_m
        places = np.array([np.insert(points, 2, stature, axis=1) for stature in statures])
        probes = np.zeros((*places.shape[:2], len(viewpoints)), _PROBE)
        for own_places, own_probes in zip(places, probes, strict=True):
            _aim_probes(viewpoints, own_places, floor_height_m(grid), own_probes)
        visible = probes["hips"][_CHILD] < probes["shoulders"][_CHILD]
        useful = visible.sum(axis=1) >= TUNING.least_filled_views
        self._places, self._probes = places.compress(useful, 1), probes.compress(useful, 1)

    def candidates(self, panoramas: Panoramas) -> Candidates:
        """Both statures, wherever the views show a child's torso, which an adult fills too."""
        return Candidates(*_supported(panoramas.sums, self._places, self._probes))


@inline
def rough_gain(sums: Array, places: Array, probes: Array, row: int) -> float:
    """About the gain of one of the `Candidates`, given the bodies that are in `sums`."""
    foreground = background = 0.0
    for view in range(probes.shape[1]):
        probe, shown, missing = probes[row, view], 0, 0
        for number in range(_STRIPS):
            strip = strip_sums(sums, view, probe.columns[number], probe.feet, probe.shoulders)
            shown, missing = shown + strip[0], missing + strip[1]
        foreground += probe.weight * shown
        background += probe.weight * missing
    return net_gain(foreground, background, places[row, 2])


@kernel
def _aim_probes(viewpoints: Array, places: Array, floor: float, probes: Array) -> None:
    """Fill those of the zeroed (N, V) `probes` that are in view."""
    outlines: Array = np.empty(len(viewpoints), OUTLINE)
    for n in range(len(places)):
        outline_body(viewpoints, places[n, 0], places[n, 1], floor, places[n, 2], outlines)
        for view, outline in enumerate(outlines):
            probe, width = probes[n, view], outline.right[TORSO] - outline.left[TORSO]
            if width > 0 and outline.rows[0] < outline.rows[HEAD]:
                for number in range(_STRIPS):
                    probe.columns[number] = outline.left[TORSO] + (number + 0.5) / _STRIPS * width
                probe.feet, probe.hips = outline.rows[0], outline.rows[TORSO]
                probe.shoulders = outline.rows[HEAD]
                cells = _STRIPS * (outline.rows[HEAD] - outline.rows[0])
                probe.weight = outline.weight * outline_cells(outline) / cells


@kernel
def _supported(sums: Array, places: Array, probes: Array) -> tuple[Array, Array]:
    _, points, views = probes.shape
    found, count = np.empty(points, np.int32), 0
    for n in range(points):
        full = empty = 0
        for view in range(views):
            probe = probes[_CHILD, n, view]
            left = strip_sums(sums, view, probe.columns[0], probe.hips, probe.shoulders)
            right = strip_sums(sums, view, probe.columns[_STRIPS - 1], probe.hips, probe.shoulders)
            shown, missing = left[0] + right[0], left[1] + right[1]
            if shown > TUNING.least_filled_share * (shown + missing):
                full += 1
            elif missing:
                empty += 1
                if empty > TUNING.most_empty_share * views:
                    break
        found[count] = n
        agreed = empty <= TUNING.most_empty_share * (full + empty)
        count += agreed and full >= TUNING.least_filled_views
    kept_places, kept_probes = np.empty((2 * count, 3)), np.empty((2 * count, views), _PROBE)
    for n in range(2 * count):
        for axis in range(3):
            kept_places[n, axis] = places[n % 2, found[n // 2], axis]
        for view in range(views):
            kept_probes[n, view] = probes[n % 2, found[n // 2], view]
    return kept_places, kept_probes
