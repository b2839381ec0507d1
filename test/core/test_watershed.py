"""The watershed, against what defines it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fg_core.watershed import TUNING, watershed

EIGHT = np.ones((3, 3))


def basins_of(masses, tops=None):
    """The basin of each column of a map, or −1, and the map of thickness."""
    masses = np.pad(masses, 1).astype(np.float32)
    places = np.flatnonzero(masses).astype(np.int32)
    tops = np.pad(np.ones(np.subtract(masses.shape, 2)) if tops is None else tops, 1)
    heights = np.zeros(len(places), np.float32), tops.flat[places].astype(np.float32)
    found, count, thickness = watershed(places, masses.flat[places], *heights, masses.shape)
    assert sorted(set(found)) == list(range(count))
    basins, smooth = np.full(masses.shape, -1), np.zeros(masses.shape)
    basins.flat[places], smooth.flat[places] = found, thickness
    return basins[1:-1, 1:-1], smooth[1:-1, 1:-1]


@given(st.integers(0, 1000))
def test_basins_are_connected_and_meet_only_at_low_passes(seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(40, 30)), 1.5)
    masses = np.maximum(field + 0.05, 0) * 100
    basins, thickness = basins_of(masses)
    blurred = ndimage.convolve(masses, np.outer([1, 2, 1], [1, 2, 1]), mode="constant")
    np.testing.assert_allclose(thickness, blurred * (masses > 0), rtol=1e-5)
    for basin in range(basins.max() + 1):
        own = basins == basin
        assert ndimage.label(own, EIGHT)[1] == 1
        reach = ndimage.maximum_filter(thickness * own, footprint=EIGHT)
        for other in set(basins[reach > 0]) - {basin, -1}:
            passes = np.minimum(reach, thickness)[basins == other]
            lower_peak = min(thickness[own].max(), thickness[basins == other].max())
            assert passes.max() <= TUNING.pass_share * lower_peak + 1e-3


@pytest.mark.parametrize(
    ("valley", "peak", "top", "count"),
    [(4, 10, 1, 2), (8, 10, 1, 1), (4, 10, 0.5, 1), (1, 10, 0.5, 2), (0.3, 2, 1, 1), (0, 2, 1, 2)],
    ids=["two people", "a plateau", "knees", "a parcel", "a limb", "apart"],
)
def test_two_peaks_are_one_basin_or_two(valley, peak, top, count):
    masses = np.repeat([[10, valley, peak]], 5, axis=1).repeat(5, axis=0)
    tops = np.repeat([[1, top, top]], 5, axis=1).repeat(5, axis=0)
    assert basins_of(masses, tops)[0].max() + 1 == count
