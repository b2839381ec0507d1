"""What motion planners are given: the floor grid with Nav2's configuration, and MoveIt's boxes."""

import numpy as np
import pytest

from fg_core.documents import parse_yaml
from fg_core.grid import Grid
from fg_core.regions import Box
from fg_core.rig import Rig
from fg_core.settings import FloorSettings, MoveItSettings, Settings
from fg_core.share import SHARE
from fg_core.volume import Volume
from fg_volumetric import floor_grid
from fg_volumetric.boxes import SLOTS, BoxScene, covering_boxes

GRID = Grid((0.0, 0.0, 0.0), (40, 30, 20), 0.1)
NAV2 = parse_yaml((SHARE / "config/nav2_costmap.yaml").read_text(), "nav2_costmap.yaml")
LOCAL, GLOBAL = (
    NAV2[name][name]["ros__parameters"] for name in ("local_costmap", "global_costmap")
)
FREE, LETHAL, NO_INFORMATION = 0, 254, 255


def volume(*objects, unresolved=(), coverage=None):
    indices = np.array([voxel for each in objects for voxel in each], np.int16).reshape(-1, 3)
    labels = np.repeat(np.arange(len(objects), dtype=np.int32), [len(each) for each in objects])
    coverage = np.ones(GRID.shape, bool) if coverage is None else coverage
    return Volume(
        0, GRID, indices, labels, None, coverage, np.array(unresolved, int).reshape(-1, 3)
    )


def test_the_floor_holds_what_reaches_into_its_band_of_heights():
    table, beam = Box(min=(1, 1, 0), max=(1.2, 1.15, 0.4)), Box(min=(2, 0, 1.5), max=(2.1, 3, 1.6))
    settings = Settings(floor=FloorSettings(min_height_m=0.1, max_height_m=0.65))
    rig = Rig(GRID, (), settings, occluders=(table, beam))
    coverage = np.ones(GRID.shape, bool)
    coverage[6, 0, :6] = coverage[7, 0, 7:] = False
    voxels = [[0, 0, 0], [1, 0, 1], [2, 0, 6], [3, 0, 12]]
    found = volume(voxels, unresolved=[[4, 0, 3], [5, 0, 12], [10, 10, 5]], coverage=coverage)
    floor = floor_grid(found, rig, [np.array([[8, 0, 2]])])
    assert floor[0, :9].tolist() == [0, 100, 100, 0, -1, 0, -1, 0, 100]
    assert np.argwhere(floor[1:] != 0).tolist() == [[9, 10], [9, 11], [10, 10], [10, 11]]
    assert (floor[10:12, 10:12] == 100).all()
    assert floor_grid(found)[0, :9].tolist() == [100, 100, 100, 100, -1, -1, 0, -1, 0]


def local_cost(parameters, floor, lidar):
    """One cell of a rolling costmap, by the rules of nav2_costmap_2d in Jazzy."""
    tracking = parameters.get("track_unknown_space", False)
    cost = unmarked = NO_INFORMATION if tracking else FREE
    for name in parameters["plugins"]:
        if parameters[name]["plugin"].endswith("StaticLayer"):
            own = LETHAL if floor % 256 >= parameters.get("lethal_cost_threshold", 100) else FREE
            own = unmarked if floor % 256 == parameters.get("unknown_cost_value", 255) else own
            cost = max(cost, own) if parameters.get("use_maximum") else own
        elif name != "inflation_layer":
            own = lidar if name == "voxel_layer" else unmarked
            assert parameters[name]["combination_method"] == 1
            if own != NO_INFORMATION and (cost == NO_INFORMATION or cost < own):
                cost = own
    return cost


@pytest.mark.parametrize("tracking", [False, True])
@pytest.mark.parametrize("floor", [-1, 0, 100])
@pytest.mark.parametrize("lidar", [FREE, LETHAL])
def test_nav2_is_free_only_where_fg3d_and_the_lidar_agree(tracking, floor, lidar):
    cost = local_cost(LOCAL | {"track_unknown_space": tracking}, floor, lidar)
    assert cost == (FREE if floor == 0 and lidar == FREE else LETHAL)


def test_nav2_stops_when_fg3d_does():
    # Only a source that marks or clears is asked whether it is current, and a rate of 0 always is.
    watchdog, cloud = LOCAL["fg3d_watchdog"]["fg3d"], GLOBAL["fg3d_cloud"]["fg3d"]
    for source in (watchdog, cloud):
        assert source["marking"] and 0 < source["expected_update_rate"] <= 1
    assert "fg3d_watchdog" in LOCAL["plugins"] and "fg3d_cloud" in GLOBAL["plugins"]
    assert watchdog["min_obstacle_height"] > 10  # It would leave trails if it marked anything.
    monitor = NAV2["collision_monitor"]["ros__parameters"]
    assert "fg3d" in monitor["observation_sources"] and 0 < monitor["fg3d"]["source_timeout"] <= 1


def filled(boxes):
    voxels = np.zeros(GRID.shape, bool)
    for first, end in boxes:
        voxels[tuple(map(slice, first, end))] = True
    return voxels


@pytest.mark.parametrize("seed", range(5))
def test_boxes_hold_every_voxel_and_the_first_cut_is_the_best(seed):
    random = np.random.default_rng(seed)
    voxels = (
        random.normal(0, 1.5, (60, 3)) + random.uniform(6, 14, (3, 3))[np.arange(60) % 3]
    ).astype(int)

    def size(part):
        return np.prod(np.ptp(part, axis=0) + 1)

    cuts = [voxels[:, k] < at for k in range(3) for at in np.unique(voxels[:, k])[1:]]
    best = min(size(voxels[below]) + size(voxels[~below]) for below in cuts)
    assert filled(covering_boxes(voxels, 2)).sum() == best
    boxes = covering_boxes(voxels, 6)
    assert len(boxes) <= 6 and filled(boxes)[tuple(voxels.T)].all()


def test_an_outstretched_arm_gets_a_box_of_its_own():
    person = filled([((10, 10, 0), (14, 13, 17)), ((14, 11, 13), (21, 12, 14))])
    boxes = covering_boxes(np.argwhere(person), 6)
    assert len(boxes) == 2 and (filled(boxes) == person).all()


def test_a_scene_is_told_what_came_moved_and_went():
    scene, small, large = BoxScene(MoveItSettings()), [[30, 5, 0]], [[5, 5, 0], [5, 5, 1]]
    first = scene.update(volume(small, large))
    assert [boxes is None for boxes in first.values()] == [False] * 2 + [True] * (SLOTS - 2)
    np.testing.assert_allclose(first[1], [[[2.95, 0.45, -0.05], [3.15, 0.65, 0.15]]])
    assert scene.update(volume(large, small)) == {}
    moved = scene.update(volume([[31, 5, 0]]))
    assert list(moved) == [1, 0] and moved[0] is None
    assert list(scene.update(volume(), [np.array([[31, 5, 0]])])) == []
    crowd = scene.update(volume(*([[x, 20, 0]] for x in range(40))))
    assert len(crowd) == SLOTS and sum(map(len, crowd.values())) == 40
