"""Separation and the speed factor, on volumes that are made by hand."""

import numpy as np
import pytest
from scipy import ndimage

from fg_core.grid import Grid
from fg_core.regions import Box
from fg_core.rig.robot_entry import RobotEntry
from fg_core.robots import RobotPose
from fg_core.robots.unknown_space import UnknownSpace
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_tracking.events.separation import SeparationMonitor, speed_factor

GRID = Grid((0.0, 0.0, 0.0), (60, 60, 20), 0.1)
ARM = RobotEntry(name="arm", urdf="arm.urdf", base="tf")
WALLS = [
    Box(min=low, max=high)
    for low, high in [
        ((-0.5, -0.5, 0), (0, 6.5, 2)),
        ((6, -0.5, 0), (6.5, 6.5, 2)),
        ((-0.5, -0.5, 0), (6.5, 0, 2)),
        ((-0.5, 6, 0), (6.5, 6.5, 2)),
    ]
]
CORNER_M = 0.087 + 0.01
"""From a voxel's centre to its corner, and what silhouettes lose of a tip."""


def ball(x=3.05, sweep=0.0):
    centre = np.array([x, 3.05, 1.05])
    sweeps = centre + np.array([[[-sweep, 0, 0], [sweep, 0, 0]]])
    return RobotPose("arm", "ok", "", np.array([[*centre, 0.2]]), sweeps)


def volume(occupied=(), unresolved=(), unseen=None, time_s=0.0):
    coverage = np.ones(GRID.shape, bool)
    if unseen is not None:
        coverage[unseen] = False
    occupied, unresolved = (np.array(v, np.int16).reshape(-1, 3) for v in (occupied, unresolved))
    labels = np.zeros(len(occupied), np.int32)
    return Volume(time_s, GRID, occupied, labels, None, coverage, unresolved)


def measure(found, pose=None, walls=WALLS, **more):
    return SeparationMonitor([ARM], walls).update(found, [pose or ball()], **more)[0]


@pytest.mark.parametrize("seed", range(4))
def test_the_distance_is_the_least_over_all_voxels_and_spheres(seed):
    random = np.random.default_rng(seed)
    voxels = np.argwhere(random.random((15, 60, 20)) < 0.05)
    spheres = random.uniform((2.5, 2, 0.5, 0.05), (4, 4, 1.5, 0.2), (30, 4))
    sweeps = spheres[:, None, :3] + random.normal(0, 0.1, (30, 2, 3))
    found = measure(volume(voxels), RobotPose("arm", "ok", "", spheres, sweeps))
    middles = spheres[:, None, :3]
    places = middles + np.linspace(0, 1, 20)[:, None, None, None] * (sweeps - middles)
    gaps = np.linalg.norm(GRID.centres(voxels)[:, None, None, None] - places, axis=-1)
    assert found.distance_m == pytest.approx((gaps - spheres[:, 3:]).min() - CORNER_M, abs=1e-3)
    ends = np.subtract(found.robot_point, found.nearest_point)
    assert np.linalg.norm(ends) == pytest.approx(found.distance_m)


def test_it_names_the_points_and_the_track():
    tracks = [
        Track3D(n, (x, 3.0, 0.9), (0, 0, 0), (0.4, 0.4, 1.8), 1.8, np.eye(3), 1, 0, False)
        for n, x in ((1, 1.0), (2, 4.4))
    ]
    found = measure(volume([[40, 30, 10]]), ball(sweep=0.05), tracks=tracks)
    assert found.robot_point == pytest.approx((3.3, 3.05, 1.05))
    assert found.nearest_point == pytest.approx((4.05 - CORNER_M, 3.05, 1.05))
    assert (found.nearest, found.track_id) == ("occupied", 2)


def test_only_a_closed_and_empty_room_has_no_distance():
    closed = measure(volume())
    assert (closed.distance_m, closed.speed_factor) == (None, 1.0)
    open_side = measure(volume(), walls=WALLS[1:])
    assert (open_side.distance_m, open_side.nearest) == (pytest.approx(2.9 - CORNER_M), "unknown")
    assert measure(volume(), ball(x=-3.0), WALLS[1:]).distance_m == 0
    assert measure(volume(unseen=np.s_[:])).distance_m == 0


def test_unknown_space_counts_if_a_person_could_be_in_it():
    gap = pytest.approx(0.8 - CORNER_M)
    assert measure(volume(unresolved=[[40, 30, 10]])).distance_m == gap
    assert measure(volume(unseen=np.s_[40:43, 29:32, 9:12])).distance_m == gap
    slot = np.s_[40:46, 30, 10]
    assert measure(volume(unseen=slot)).distance_m is None
    assert measure(volume([[46, 30, 10]], unseen=slot)).distance_m == gap
    # No arm is as long as this slot.
    far = measure(volume([[55, 30, 10]], unseen=np.s_[40:55, 30, 10]))
    assert far.distance_m == pytest.approx(1.6 - CORNER_M)
    cupboard = Box(min=(4.0, 2.9, 0.9), max=(4.3, 3.2, 1.2))
    solid = measure(volume(unseen=np.s_[40:43, 29:32, 9:12]), walls=[*WALLS, cupboard])
    assert solid.distance_m is None


def test_hiding_places_are_where_a_person_fits():
    unknown = np.zeros(GRID.shape, bool)
    unknown[2:-2, 2:-2] = np.random.default_rng(0).random((56, 56, 20)) < 0.004
    cube = np.ones((3, 3, 3))
    unknown = ndimage.binary_dilation(unknown, np.ones((3, 3, 2)))
    fits = ndimage.binary_opening(unknown, cube)
    pockets = ndimage.label(unknown)[0]
    points = GRID.centres(np.indices(GRID.shape).reshape(3, -1).T)
    hides = UnknownSpace(GRID, ~unknown, WALLS).hides(points).reshape(GRID.shape)
    assert fits.any() and hides[fits].all()
    assert not hides[~np.isin(pockets, pockets[fits])].any()


def test_the_closing_speed_is_that_of_the_distance():
    monitor = SeparationMonitor([ARM], WALLS)
    for step in range(10):
        (found,) = monitor.update(volume([[55 - step, 30, 10]], time_s=step / 10), [ball()])
    assert found.closing_speed_m_s == pytest.approx(1.0)


def test_the_speed_factor_inverts_the_protective_distance():
    for factor in (0.0, 0.4, 1.0):
        speed = factor * 1.5
        distance = 1.6 * (0.25 + 0.5) + speed * 0.25 + speed * 0.5 / 2 + 0.2
        assert speed_factor(distance, ARM, 0.0, 0.05) == pytest.approx(factor)
    assert speed_factor(0.5, ARM, 0, 0) == 0 and speed_factor(9.0, ARM, 0, 0) == 1
    assert speed_factor(1.8, ARM, 3.0, 0) == pytest.approx(speed_factor(1.8, ARM, 0, 0) / 2)


def test_anything_stale_stops_the_robot():
    for found in (
        measure(volume(), RobotPose("arm", "stale", "no state")),
        measure(volume(), RobotPose("arm", "misplaced", "not there")),
        measure(volume(), delay_s=0.6),
    ):
        assert (found.distance_m, found.speed_factor) == (0, 0)
        assert found.status != "ok" and found.reason
