"""Robots and accepted things as known occluders, on the simulated cell's true silhouettes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from fg_core.camera import Intrinsics
from fg_core.errors import InputError
from fg_core.evidence import LEARN, OCCLUDED, Evidence
from fg_core.grid import Grid
from fg_tools import Pipeline
from fg_tools.simulator.cell import Cell
from fg_tools.simulator.distances import gap_m
from fg_tracking import SeparationMonitor
from fg_volumetric import floor_grid
from fg_volumetric.geometry.blocks import Blocks
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.robots.hidden import HiddenSpace
from fg_volumetric.robots.outlines import COVERED, SphereRenderer
from fg_volumetric.robots.pockets import PocketFinder

FPS = 5


def cell(**options):
    return Cell(**{"size": (320, 240), "fps": FPS, "duration_s": 7, "shadows": 0} | options)


def mask_pipeline(room, states_until_s=None):
    rig = room.rig()
    pipeline = Pipeline(replace(rig, cameras=tuple(replace(c, masks="given") for c in rig.cameras)))
    room.give_states(pipeline.robots, states_until_s)
    return pipeline


def step(pipeline, frame, time_s=None):
    masks = [(frame.labels(k) > 0) * np.uint8(255) for k in range(len(pipeline.stages))]
    return pipeline.step(masks, frame.time_s if time_s is None else time_s)


@pytest.mark.parametrize(
    ("model", "distortion"),
    [("plumb_bob", [-0.2, 0.04, 0.01, -0.01, 0]), ("equidistant", [-0.02, 0, 0, 0])],
)
def test_a_sphere_covers_the_cells_that_its_surface_projects_to(model, distortion):
    room = cell()
    camera = room.cameras[0]
    camera = replace(
        camera, intrinsics=Intrinsics(320, 240, camera.intrinsics.K, model, distortion)
    )
    projector = VoxelProjector(camera, Blocks(room.grid), (320, 240))
    ways = np.random.default_rng(0).normal(size=(40000, 3))
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    for centre in ([2, 2.6, 1], [2.2, 0.5, 1.2], [0.9, 1.1, 1.3]):
        cover, depth = np.zeros(projector.cells, np.uint8), np.full(projector.cells, np.inf, "f4")
        SphereRenderer(projector).draw(np.array([[*centre, 0.2]]), np.array([0.02]), cover, depth)
        pixels = camera.project(centre + 0.2 * ways)
        u, v = (pixels[camera.intrinsics.contains(pixels)] + 0.5).astype(int).T >> projector.shift
        touched = np.zeros(projector.cells, bool)
        touched[v, u] = True
        assert touched[cover == COVERED].all() and cover[touched].all()
        assert (cover[ndimage.binary_erosion(touched, np.ones((3, 3)))] == COVERED).all()
        assert depth[touched] == pytest.approx(camera.pose.to_camera(np.array(centre))[2])


@pytest.mark.parametrize("seed", range(3))
def test_pockets_are_measured_as_scipy_measures_them(seed):
    random, grid = np.random.default_rng(seed), Grid((0, 0, 0), (14, 12, 10), 1.0)
    voxels = ndimage.gaussian_filter(random.normal(size=grid.shape), 1.2) > 0.06
    other = random.random(grid.shape) < 0.004
    finder, labels = PocketFinder(grid), ndimage.label(voxels)[0]
    for _ in range(2):
        found = finder.find(*(np.argwhere(each).astype(np.int16, "C") for each in (voxels, other)))
    assert sorted(map(tuple, found.voxels)) == list(map(tuple, np.argwhere(voxels)))
    for label, row in zip(
        *np.unique(labels[tuple(found.voxels.T)], return_index=True), strict=True
    ):
        pocket = labels == label
        side = max(
            n for n in range(1, 8) if ndimage.binary_erosion(pocket, np.ones((n,) * 3)).any()
        )
        touches = (ndimage.binary_dilation(pocket) & other).any()
        assert (found.touches[row] & 1, found.side[row], found.size[row]) == (
            touches,
            side,
            pocket.sum(),
        )


def test_robots_alone_are_nothing_and_are_never_learned():
    room = cell(people=0, mobile=True, duration_s=3)
    pipeline = mask_pipeline(room)
    for frame in room:
        result = step(pipeline, frame)
        assert not len(result.volume.indices) and not result.tracks
        assert [each.status for each in result.separations] == ["ok", "ok"]
        assert result.zones[0].status == "clear" or frame.index == 0
        for camera, feedback in enumerate(result.feedback):
            assert (feedback[frame.labels(camera) > 0] == OCCLUDED).all()
    assert {report.state for report in result.reports} == {"voting"}


def test_a_robot_hides_what_is_behind_it():
    """With two cameras, someone whom a robot hides from one of them is not called free."""
    room = cell(cameras=2, arm=False, mobile=True)
    wall = room.rig().robots[0].model_copy(update={"height_m": 2.2, "padding_m": 0.25})
    rig = replace(room.rig(), robots=(wall,))
    pipeline = Pipeline(replace(rig, cameras=tuple(replace(c, masks="given") for c in rig.cameras)))
    frame = room.frame(0)
    person, eye = np.array(frame.positions[1]), room.cameras[0].pose.position
    masks = [frame.mask(0), frame.mask(1)]
    for index, share in enumerate((-0.6, 0.55)):
        place = person + share * (eye - person)
        pipeline.robots["shuttle"].add_base(index, [*place[:2], 0, 0, 0, 0, 1])
        volume = pipeline.step(masks if index == 0 else [0 * masks[0], masks[1]], index).volume
    torso = frame.voxels[(frame.voxels[:, 2] > 20) & (frame.voxels[:, 2] < 35)]
    assert volume.coverage[tuple(torso.T)].all() and not len(volume.indices)
    assert volume.known[tuple(torso.T)].mean() < 0.05


def test_a_hand_that_two_views_show_faintly_counts_for_separation():
    room = cell()
    frame, (person, arm) = room.frame(25), room.frame(25).bodies
    hand = min(person.solids, key=lambda solid: gap_m(solid[None], arm.solids))
    errors = []
    for level in (0, 50):
        evidence = []
        for index, camera in enumerate(room.cameras):
            probability = (frame.labels(index) > 0) * np.uint8(255)
            v, u = np.indices(probability.shape)
            near = (
                np.hypot(*(np.stack([u, v], -1) - camera.project(hand[3:6])).transpose(2, 0, 1)) < 6
            )
            probability[near & (frame.labels(index) == person.id) & (index % 2 == 1)] = level
            evidence.append(Evidence(probability))
        pipeline = mask_pipeline(room)
        for _ in range(2):
            fused = pipeline.fusion.step(
                evidence, frame.time_s, pipeline.robots.poses(frame.time_s)
            )
        monitor = SeparationMonitor(pipeline.rig.robots, pipeline.rig.occluders)
        (found,) = monitor.update(fused.volume_of_people, fused.robots)
        errors.append(found.distance_m - frame.separation_m("arm"))
    assert -0.1 < errors[1] <= 0.02 and errors[0] > 0.03


def test_a_robot_with_a_stale_state_is_an_obstacle():
    room = cell(people=0, duration_s=3)
    pipeline = mask_pipeline(room, states_until_s=0.5)
    results = [step(pipeline, frame) for frame in room]
    assert results[2].separations[0].speed_factor > 0.5
    (last,) = results[-1].separations
    assert (last.status, last.speed_factor) == ("stale", 0) and "s old" in last.reason
    assert results[-1].zones[0].status == "occupied" and len(results[-1].volume.indices) > 80


@pytest.mark.parametrize("options", [{}, {"arm": False, "mobile": True}])
def test_a_robot_that_is_not_where_its_state_says_is_an_obstacle(options):
    room = cell(people=0, **options)
    pipeline = mask_pipeline(room)
    assert step(pipeline, room.frame(0)).separations[0].status == "ok"
    # The robot stops, while its state goes on.
    results = [step(pipeline, room.frame(0), index / FPS) for index in range(1, 13)]
    assert (results[-1].separations[0].status, results[-1].separations[0].distance_m) == (
        "misplaced",
        0,
    )
    assert len(results[-1].volume.indices) > 80
    results = [step(pipeline, room.frame(index)) for index in range(13, 19)]
    assert results[-1].separations[0].status == "ok" and not len(results[-1].volume.indices)


def test_the_imprint_of_a_parked_robot_is_learned_and_is_no_object():
    room = cell(people=0, arm=False, mobile=True)
    pipeline, parked = mask_pipeline(room), [room.frame(0).labels(k) > 0 for k in range(4)]
    for frame in map(room.frame, range(15)):
        masks = [(parked[k] ^ (frame.labels(k) > 0)) * np.uint8(255) for k in range(4)]
        result = pipeline.step(masks, frame.time_s)
        assert not len(result.volume.indices) and result.separations[0].status == "ok"
    for camera, feedback in enumerate(result.feedback):
        left = parked[camera] & ndimage.binary_erosion(feedback != OCCLUDED, iterations=1)
        assert (feedback[left] == LEARN).all()


def test_an_accepted_thing_is_an_occluder_until_it_is_taken_away():
    room = cell(arm=False, box=(0, 4))
    pipeline = mask_pipeline(room)
    for frame in map(room.frame, range(10)):
        result = step(pipeline, frame)
    box, person = sorted(result.tracks, key=lambda track: track.height)
    for refused, reason in ((person.id, "has been a person"), (99, "no track 99")):
        with pytest.raises(InputError, match=reason):
            pipeline.accept(refused)
    pipeline.accept(box.id)
    for frame in map(room.frame, range(10, 20)):
        result = step(pipeline, frame)
    x, y = (int(value / 0.04) for value in box.position[:2])
    assert [track.id for track in result.tracks if not track.coasting] == [person.id]
    assert floor_grid(result.volume)[y, x] == 0
    assert floor_grid(result.volume, pipeline.rig, result.accepted)[y, x] == 100
    assert (result.feedback[2][frame.labels(2) == 4] == OCCLUDED).mean() > 0.95
    for frame in map(room.frame, range(20, 23)):
        result = step(pipeline, frame)
    assert result.accepted == []


def test_only_a_small_ghost_within_a_forearm_of_an_object_may_be_a_hand():
    def cube(x, side):
        return (np.indices((side,) * 3).reshape(3, -1).T + np.array([x, 5, 5])).astype(np.int16)

    body, hand, far, large = cube(20, 6), cube(34, 2), cube(40, 2), cube(10, 4)
    space = HiddenSpace(Blocks(Grid((0, 0, 0), (50, 20, 20), 0.04)))
    found = space.detached_hands(np.concatenate([far, hand, large]), body)
    assert sorted(found.tolist()) == hand.tolist()
