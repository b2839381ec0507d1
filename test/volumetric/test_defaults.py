"""What default fusion makes of silhouettes that are wrong in the usual ways."""

import dataclasses
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fg_core.errors import InputError
from fg_core.evidence import LEARN, NO_OPINION, PROTECT, UNEXPLAINED, Evidence
from fg_core.regions import Box
from fg_volumetric import Fusion

from . import scenes
from .scenes import PERSON, PLAIN, dense, evidence, moved, recall, ring, run, silhouettes

ROOT = Path(__file__).parents[2]


def states(fused):
    return [report.state for report in fused.reports]


def share_of(feedback, mask, value):
    return (feedback[mask > 0] == value).mean()


@pytest.mark.parametrize("cameras", [2, 3, 4, 8, 32])
def test_one_body_is_whole_and_protected(cameras):
    rig = ring(cameras)
    masks = silhouettes(rig, PERSON)
    fused = run(Fusion(rig), masks, 3)
    assert recall(fused.volume, PERSON) > 0.99
    assert set(fused.volume.labels) == {0}
    assert share_of(fused.feedback[0], masks[0], PROTECT) > 0.6
    assert (fused.feedback[0][masks[0] > 0] > NO_OPINION).all()


def test_empty_room_is_free_and_gives_no_opinion():
    rig = ring()
    fused = run(Fusion(rig), silhouettes(rig), 1)
    assert not len(fused.volume.indices) and fused.volume.known[30, 30].all()
    assert (fused.feedback[0] == NO_OPINION).all()


def test_legs_that_one_view_misses_are_won_back():
    rig = ring()
    masks = silhouettes(rig, PERSON)
    masks[0][125:] = 0
    assert recall(Fusion(ring(**PLAIN)).step(evidence(masks), 0).volume, PERSON) < 0.7
    volume = Fusion(rig).step(evidence(masks), 0).volume
    assert recall(volume, PERSON) > 0.9
    assert len(volume.indices) < 1.6 * scenes.inside(rig.grid, PERSON).sum()


def test_feedback_is_the_same_whenever_and_whether_it_is_asked_for():
    rig, patch = ring(), np.zeros((240, 320), np.uint8)
    patch[20:60, 220:280] = 255
    eager, late, expected, results = Fusion(rig), Fusion(rig), [], []
    for step in range(30):
        masks = silhouettes(rig, moved(PERSON, step / 40), ((0.2, -0.3, 0), (1.3, 0.3, 0)))
        views = evidence([masks[0] | patch, *masks[1:]])
        expected.append(eager.step(views, step / 25).feedback)
        results.append(late.step(views, step / 25))
    np.testing.assert_array_equal([fused.feedback for fused in results[::-1]], expected[::-1])
    assert {LEARN, UNEXPLAINED, PROTECT} < set(np.unique(expected[-1]))


def test_occluder_is_discovered_and_forgotten():
    rig, shin = ring(min_views=5), (30, 30, 3)
    whole = silhouettes(rig, PERSON)
    cut = [whole[0] * (np.arange(240) < 125)[:, None], *whole[1:]]
    fusion = Fusion(rig)
    assert run(fusion, cut, 0.5).volume.coverage[shin]
    assert not run(fusion, cut, 3, 0.5).volume.coverage[shin]
    assert not run(fusion, silhouettes(rig), 3, 3.5).volume.coverage[shin]
    volume = run(fusion, whole, 4, 6.5).volume
    assert volume.coverage[shin] and dense(volume)[shin]


def test_ghosts_where_cones_cross_are_removed():
    rig = ring(3)
    people = [moved(PERSON, x, y) for x, y in [(0.9, 0.28), (-0.7, 0.64), (-0.2, -0.9)]]
    masks = silhouettes(rig, *people)
    middle = scenes.inside(rig.grid, ((-0.2, -0.2, 0), (0.2, 0.2, 2)))
    assert dense(Fusion(ring(3, **PLAIN)).step(evidence(masks), 0).volume)[middle].sum() > 100
    volume = Fusion(rig).step(evidence(masks), 0).volume
    assert not dense(volume)[middle].any()
    assert (~volume.known[middle]).sum() > 100
    assert min(recall(volume, person) for person in people) > 0.97


def test_shadow_on_the_floor_is_no_body_and_is_learned():
    rig, shadow = ring(), ((0.2, -0.3, 0), (1.3, 0.3, 0))
    fused = Fusion(rig).step(evidence(silhouettes(rig, PERSON, shadow)), 0)
    assert recall(fused.volume, PERSON) > 0.97
    assert (fused.volume.points[:, 0] > 0.45).sum() < 20
    far_end = scenes.silhouette(rig.cameras[1], [((0.6, -0.2, 0), (1.2, 0.2, 0))])
    assert share_of(fused.feedback[1], far_end, LEARN) > 0.95


@pytest.mark.parametrize("voxel", [0.03, 0.05])
@pytest.mark.parametrize(
    "body",
    [
        ((-0.85, -0.2, 0), (0.85, 0.2, 0.22)),
        ((-0.15, -0.15, 0), (0.15, 0.15, 0.15)),
        ((-0.2, -0.15, 0.75), (0.2, 0.15, 1.35)),
        ((-0.15, -0.15, 0.75), (0.15, 0.15, 0.95)),
        ((1.0, -0.06, 1.0), (2.0, 0.06, 1.12)),
        ((1.2, -0.2, 0), (1.5, 0.2, 1.7)),
    ],
    ids=[
        "lying",
        "small box",
        "seated behind a desk",
        "on a desk",
        "arm from outside",
        "at a wall",
    ],
)
def test_low_floating_and_marginal_bodies_stay(body, voxel):
    rig = ring(voxel=voxel)
    assert recall(run(Fusion(rig), silhouettes(rig, body), 3).volume, body) > 0.9


def slide_at(x, **options):
    """Fusion after three seconds of a slide on the plane at `x`, and the first view of it."""
    rig = ring(8, **options)
    masks = silhouettes(rig, ((x, -0.7, 0.8), (x, 0.7, 1.7)))
    facing = [entry.pose.position[0] > 0 for entry in rig.cameras]
    masks = [mask if sees else None for mask, sees in zip(masks, facing, strict=True)]
    return run(Fusion(rig), masks, 3), masks[0]


@pytest.mark.parametrize("x", [-1.5, -0.7, -1.8], ids=["on a side", "on a screen", "outside"])
def test_slide_on_a_known_surface_is_free_and_learned(x):
    wall = Box(min=(x - 0.05, -1, 0.5), max=(x, 1, 2))
    fused, mask = slide_at(x, rig={"occluders": (wall,) * (x != -1.5)})
    assert len(fused.volume.indices) == 0 and len(fused.volume.unresolved) < 250
    assert share_of(fused.feedback[0], mask, LEARN) > 0.5
    assert (fused.feedback[0][mask > 0] < NO_OPINION).mean() > 0.8


def test_slide_on_no_known_surface_is_unknown_and_no_object():
    fused, mask = slide_at(-0.7)
    assert len(fused.volume.indices) == 0 and len(fused.volume.unresolved) > 1000
    assert (fused.feedback[0][mask > 0] > NO_OPINION).all()


def test_flat_thing_that_has_moved_stays():
    rig, fusion, board = ring(), Fusion(ring()), ((-0.05, -0.4, 0.8), (0.0, 0.4, 1.5))
    for step in range(8):
        fusion.step(evidence(silhouettes(rig, moved(board, step / 10 - 0.8))), step / 10)
    assert recall(run(fusion, silhouettes(rig, board), 3, 0.8).volume, board) > 0.9


def test_change_in_one_view_is_learned_and_makes_no_volume():
    rig = ring()
    masks, patch = silhouettes(rig, PERSON), np.zeros((240, 320), np.uint8)
    patch[20:60, 220:280] = 255
    fused = run(Fusion(rig), [masks[0] | patch, *masks[1:]], 2)
    assert share_of(fused.feedback[0], patch, UNEXPLAINED) == 1
    assert set(fused.volume.labels) == {0} and set(states(fused)) == {"voting"}


@pytest.mark.parametrize("fault", ["covered", "bumped"])
def test_faulty_camera_loses_its_vote_and_regains_it(fault):
    rig = ring()
    masks = silhouettes(rig, PERSON)
    faulty = [*masks[:4], masks[4] * 0 if fault == "covered" else np.roll(masks[4], 16, axis=1)]
    fusion = Fusion(rig)
    fused = run(fusion, faulty, 4)
    assert states(fused) == [*["voting"] * 4, "distrusted"]
    assert fused.reports[4].disagreement > 0.4 > 0.05 > fused.reports[0].disagreement
    assert fused.reports[4].miss_rate > fused.reports[0].miss_rate
    assert recall(fused.volume, PERSON) > 0.99
    assert set(states(run(fusion, masks, 4, 4))) == {"voting"}


def test_views_that_are_all_foreground_do_not_fill_the_room():
    fused = Fusion(ring()).step(evidence(np.full((5, 240, 320), 255, np.uint8)), 0)
    assert set(states(fused)) == {"abstaining"}
    assert not len(fused.volume.indices) and not fused.volume.known.any()


def test_too_few_cameras_give_unknown_and_no_feedback():
    rig = ring(3)
    masks, fusion = silhouettes(rig, PERSON), Fusion(rig)
    known = run(fusion, masks, 0.2).volume.known
    assert run(fusion, masks, 0.2, 0.2).volume.known is known
    fused = fusion.step([Evidence(masks[0]), Evidence(masks[1], abstains=True), None], 0.4)
    assert states(fused) == ["voting", "abstaining", "absent"]
    assert not len(fused.volume.indices) and not fused.volume.known.any()
    assert fused.feedback == [None] * 3


def test_body_is_not_learned_while_the_camera_that_confirmed_it_is_away():
    rig = ring(3)
    masks, fusion = silhouettes(rig, PERSON), Fusion(rig)
    blind_spot = np.zeros((240, 320), np.uint8)
    blind_spot[:, 120:200] = 255
    views = [Evidence(masks[0]), Evidence(masks[1] * 0, ignored=blind_spot), Evidence(masks[2])]
    for step in range(200):
        fused = fusion.step(views if step < 20 else [*views[:2], None], step / 10)
    assert not len(fused.volume.indices)
    assert (fused.feedback[0][masks[0] > 0] < NO_OPINION).mean() < 0.02


def test_cameras_may_arrive_late_and_change_size():
    rig = ring(3)
    bare = tuple(dataclasses.replace(entry, pose=None) for entry in rig.cameras)
    fusion, masks = Fusion(dataclasses.replace(rig, cameras=bare)), silhouettes(rig, PERSON)
    assert set(states(fusion.step(evidence(masks), 5))) == {"absent"}
    for index, entry in enumerate(rig.cameras):
        fusion.set_camera(index, entry.calibrated())
    fusion.step(evidence(masks), 6)
    fused = fusion.step(evidence([masks[0][::2, ::2], masks[1], masks[2][:100]]), 0)
    assert states(fused) == ["voting", "voting", "absent"]
    assert fused.feedback[0].shape == (120, 160) and recall(fused.volume, PERSON) > 0.95


@pytest.mark.parametrize(
    "field",
    [
        {"probability": np.zeros((4, 4))},
        {"ignored": np.zeros((2, 2), np.uint8)},
        {"colour": np.zeros((2, 2), np.uint8)},
    ],
    ids=lambda field: next(iter(field)),
)
def test_unusable_evidence_is_refused(field):
    with pytest.raises(InputError, match=next(iter(field))):
        Evidence(**{"probability": np.zeros((4, 4), np.uint8)} | field)


def test_wrong_number_of_views_is_refused():
    with pytest.raises(InputError, match="2 views, but the rig has 5"):
        Fusion(ring()).step([None, None], 0)


def test_warm_up_reaches_every_kernel_of_the_default_path():
    script = """
import sys, numba, fg_volumetric
fg_volumetric.warm_up()
kernels = [
    (key, value)
    for name, module in list(sys.modules.items()) if name.startswith("fg_volumetric.")
    for key, value in vars(module).items() if isinstance(value, numba.core.dispatcher.Dispatcher)
]
called_by_kernels = {name for _, each in kernels for name in each.py_func.__code__.co_names}
print(*{key for key, each in kernels if not each.signatures} - called_by_kernels)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=ROOT)
    thesis_only = {"count_in_splats", "root_posteriors", "_classify"}
    assert set(output.split()) == thesis_only


def test_slide_makes_no_ghosts_with_the_person_before_it():
    rig, person = ring(6), moved(PERSON, -0.8)
    masks = silhouettes(rig, person, ((-1.5, -1, 0.3), (-1.5, 1, 1.9)))
    volume = run(Fusion(rig), [*masks[:2], None, None, *masks[4:]], 1).volume
    alone = run(Fusion(rig), silhouettes(rig, person), 1).volume
    assert recall(volume, (moved(PERSON, -0.8)[0], (-0.6, 0.15, 0.6))) > 0.9
    assert len(volume.indices) < 1.5 * len(alone.indices)


def test_person_who_walks_in_through_a_side_and_stops_is_whole():
    rig, fusion = ring(), Fusion(ring())
    for step in range(20):
        fusion.step(evidence(silhouettes(rig, moved(PERSON, 2 - step / 25))), step / 25)
    person = moved(PERSON, 1.2)
    assert recall(run(fusion, silhouettes(rig, person), 1, 0.8).volume, person) > 0.95
