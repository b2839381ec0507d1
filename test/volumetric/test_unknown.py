"""Space is free only where cameras could have seen an object and did not."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import ndimage

from fg_core.evidence import NO_OPINION, Evidence
from fg_core.grid import Grid
from fg_core.regions import Box
from fg_tools.simulator import Room
from fg_volumetric import Fusion
from fg_volumetric.geometry.blocks import Blocks, Voxels, count_bits
from fg_volumetric.geometry.coverage import in_at_least
from fg_volumetric.geometry.voxel_set import VoxelSet
from fg_volumetric.objects.pockets import large_pockets

from .scenes import (
    PERSON,
    PLAIN,
    assert_same_voxels,
    dense,
    evidence,
    inside,
    looked_up,
    moved,
    recall,
    ring,
    run,
    silhouettes,
)

BLIND = np.zeros((30, 40), np.uint8)
TABLE = Box(min=(-1, -0.5, 0.7), max=(1, 0.5, 0.75))


def free_share(volume, box):
    return (volume.known & ~dense(volume))[inside(volume.grid, box)].mean()


@pytest.mark.parametrize("rule", ["posterior", "outlier", "sfs"])
def test_background_is_no_vote_where_an_object_would_be_missed(rule):
    rig = ring(3, **PLAIN | {"rule": rule})
    masks, lower_half_dark = silhouettes(rig, PERSON), np.full((30, 40), 255, np.uint8)
    lower_half_dark[15:], masks[0][120:] = 0, 0
    views = [Evidence(masks[0], detectability=lower_half_dark), *evidence(masks[1:])]
    volume = Fusion(rig).step(views, 0).volume
    assert recall(volume, PERSON) == 1
    dark = (np.arange(240) >= 120)[:, None] * np.ones(320, int)
    assert_same_voxels(
        volume.coverage, (looked_up(rig, [dark, 0 * dark, 0 * dark]) == 0).sum(0) >= 2
    )


def test_foreground_still_counts_where_an_object_might_be_missed():
    rig = ring(2)
    volume = Fusion(rig).step(evidence(silhouettes(rig, PERSON), detectability=BLIND), 0).volume
    assert recall(volume, PERSON) > 0.99 and not volume.known.any()


def test_one_view_among_blind_ones_makes_no_object():
    rig = ring(3)
    mask, empty = silhouettes(rig, PERSON)[0], silhouettes(rig)
    views = [Evidence(mask), *evidence(empty[1:], detectability=BLIND)]
    volume = Fusion(rig).step(views, 0).volume
    assert not len(volume.indices) and not volume.known.any()


def test_space_is_known_again_once_the_cameras_see():
    rig = ring(3)
    fusion, empty = Fusion(rig), silhouettes(rig)
    before = run(fusion, empty, 0.1).volume.known
    assert not fusion.step(evidence(empty, detectability=BLIND), 0.1).volume.known.any()
    np.testing.assert_array_equal(run(fusion, empty, 0.1, 0.2).volume.known, before)


def test_unvouched_cameras_find_objects_and_show_nothing_to_be_free():
    rig = ring()
    masks = silhouettes(rig, PERSON)
    volume = Fusion(rig).step(evidence(masks, vouched=False), 0).volume
    np.testing.assert_array_equal(volume.indices, run(Fusion(rig), masks, 0.1).volume.indices)
    assert not volume.known.any()


@pytest.mark.parametrize("vouched", [True, False])
@pytest.mark.parametrize(("cameras", "faulty"), [(2, 1), (3, 1), (4, 2), (5, 2), (5, 3)])
def test_person_whom_some_cameras_miss_is_not_on_free_space_nor_learned(cameras, faulty, vouched):
    rig, person = ring(cameras), moved(PERSON, 0.3, -0.4)
    masks, fusion = silhouettes(rig, person), Fusion(rig)
    views = [*evidence(silhouettes(rig)[:faulty], vouched=vouched), *evidence(masks[faulty:])]
    for step in range(30):
        fused = fusion.step(views, step / 10)
        assert free_share(fused.volume, person) < 0.05
    if fused.volume.coverage.any():
        assert (fused.feedback[-1][masks[-1] > 0] < NO_OPINION).mean() < 0.02
    if vouched and cameras > 2:
        assert free_share(fused.volume, moved(PERSON, -1.1, 1.1)) == 1


@pytest.mark.parametrize("vouched", [True, False])
def test_camera_that_has_missed_somebody_cannot_clear_what_others_explain(vouched):
    rig = ring(3, voxel=0.1, size=(160, 120), **PLAIN, smallest_object_m=0)
    fusion, ignored = Fusion(rig), np.zeros((120, 160), np.uint8)
    ignored[:, 84:] = 255

    def step(masks, time_s):
        third = Evidence(masks[2], ignored=ignored, vouched=vouched)
        return fusion.step([*evidence(masks[:2]), third], time_s).volume

    def free_where_two_see_the_box(time_s):
        # What the third camera ignores is hull, and explains nearly all of the others' foreground.
        masks = silhouettes(rig, ((-0.6, -0.6, 0), (0.6, 0.6, 1.6)))
        volume = step([*masks[:2], 0 * masks[2]], time_s)
        seen_by_two = (looked_up(rig, masks)[:2] > 0).all(axis=0)
        return (seen_by_two & volume.known & ~dense(volume)).sum()

    person = silhouettes(rig, moved(PERSON, -0.6, 0.4))
    assert not (person[2] & ignored).any()
    step([*person[:2], 0 * person[2]], 0)
    assert free_where_two_see_the_box(0.1) == 0
    step(person, 0.2)
    assert (free_where_two_see_the_box(0.3) > 100) == vouched


def test_inconsistent_hull_is_where_unexplained_views_outweigh_background():
    rig = ring(3, voxel=0.1, size=(160, 120), **PLAIN, smallest_object_m=0)
    masks = silhouettes(rig, PERSON)
    masks[2][:] = 0
    values = looked_up(rig, masks)
    pointing, background = (values > 0).sum(axis=0), (values == 0).sum(axis=0)
    expected = (pointing >= 2) & (background > 0) | (pointing == 1) & (background == 1)
    volume = Fusion(rig).step(evidence(masks), 0).volume
    assert_same_voxels(volume.coverage & ~volume.known, expected)


@pytest.mark.parametrize("cameras", [3, 5])
@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize(
    ("body", "occupied"),
    [
        (((-0.85, -0.25, 0.75), (0.85, 0.25, 0.95)), True),
        (((-0.2, -0.2, 0.75), (0.2, 0.2, 0.95)), True),
        (((-0.4, 0.8, 0.9), (0.4, 0.85, 1.6)), False),
        (((1.32, -0.2, 0.9), (1.48, 0.2, 1.3)), False),
    ],
    ids=["sleeper", "box on the table", "panel in mid-air", "box at the side"],
)
def test_still_floating_object_is_never_free_nor_learned(body, occupied, declared, cameras):
    rig = ring(cameras, voxel=0.04, rig={"occluders": (TABLE,) * declared})
    masks = silhouettes(rig, body)
    fused = run(Fusion(rig), masks, 2)
    assert free_share(fused.volume, body) < 0.1
    assert recall(fused.volume, body) > 0.9 or not occupied
    assert (
        np.mean(
            [(f[m > 0] < NO_OPINION).mean() for f, m in zip(fused.feedback, masks, strict=True)]
        )
        < 0.1
    )


def test_box_at_a_side_that_cameras_hang_on_is_no_patch():
    rig = Room.calm(cameras=4, size=(320, 240), voxel_size=0.04).rig()
    box = ((0.02, 3.8, 0.9), (0.18, 4.2, 1.3))
    assert recall(run(Fusion(rig), silhouettes(rig, box), 0.1).volume, box) > 0.9


@pytest.mark.parametrize("voxel", [0.03, 0.05])
@pytest.mark.parametrize(("cameras", "faulty"), [(2, 0), (3, 0), (3, 1), (4, 2), (5, 0)])
@pytest.mark.slow
def test_smallest_object_is_reported_wherever_it_is(cameras, faulty, voxel):
    rig = ring(cameras, voxel)
    side, fusion = rig.settings.fusion.smallest_object_m, Fusion(rig)
    corners = np.random.default_rng(cameras).uniform((-1.5, -1.5, 0), (1.3, 1.3, 1.8), (12, 3))
    corners[:4, 2], corners[4:6, 0] = 0, -1.5
    for turn, corner in enumerate(corners):
        cube = tuple(corner), tuple(corner + side)
        masks = [*silhouettes(rig)[:faulty], *silhouettes(rig, cube)[faulty:]]
        run(fusion, silhouettes(rig), 0.1, 2 * turn)
        for step in range(3):
            volume = fusion.step(evidence(masks), 2 * turn + 0.4 * (step + 1)).volume
            assert free_share(volume, cube) < 0.5, (corner, step)


def test_changing_the_smallest_object_takes_effect_at_once():
    rig, speck = ring(3, voxel=0.03), ((0, 0, 1), (0.06, 0.06, 1.06))
    fusion, masks = Fusion(rig), [silhouettes(rig)[0], *silhouettes(rig, speck)[1:]]
    assert not len(fusion.step(evidence(masks), 0).volume.unresolved)
    fusion.settings = rig.settings.fusion.model_copy(update={"smallest_object_m": 0.05})
    assert len(fusion.step(evidence(masks), 0.1).volume.unresolved)


@pytest.mark.parametrize("offset", list(product(range(4), [0, 2], [1, 3])))
def test_pocket_that_holds_the_smallest_object_is_kept_whole_and_a_sliver_is_not(offset):
    layout = Blocks(Grid((0, 0, 0), (40, 16, 16), 0.03))
    pocket, sliver, beside, occupied = np.zeros((4, *layout.grid.shape), bool)
    pocket[tuple(slice(start, start + 5) for start in offset)] = True
    sliver[20], occupied[36:, :4, :4] = True, True
    beside[:] = ndimage.binary_dilation(occupied) & ~occupied

    def codes(voxels):
        return np.flatnonzero(layout.by_block(voxels)).astype(np.int32)

    in_doubt, objects = VoxelSet(layout), VoxelSet(layout)
    in_doubt.add(Voxels.of(codes(pocket | sliver | beside | occupied)))
    objects.add(Voxels.of(codes(occupied)))
    kept = large_pockets(in_doubt, objects, layout.inside, 0.2).codes()
    assert sorted(kept) == codes(pocket | beside).tolist()


@pytest.mark.parametrize("views", [1, 2, 4])
def test_counting_views_in_words_matches_counting_voxels(views):
    words = np.random.default_rng(views).integers(0, 2**64, (5, 9), np.uint64)
    bits = np.unpackbits(words.view(np.uint8), axis=1)
    found = in_at_least(words, views)
    np.testing.assert_array_equal(np.unpackbits(found.view(np.uint8)), bits.sum(axis=0) >= views)
    assert count_bits(found) == np.count_nonzero(bits.sum(axis=0) >= views)


def test_known_is_the_coverage_without_the_unresolved_voxels():
    rig = ring(3)
    volume = Fusion(rig).step(evidence(silhouettes(rig)), 0).volume
    doubted = replace(volume, unresolved=np.array([[30, 30, 10]], np.int16))
    assert np.argwhere(doubted.known != volume.known).tolist() == [[30, 30, 10]]
    assert doubted.known_fraction == pytest.approx(doubted.known.mean(), abs=1e-9)
