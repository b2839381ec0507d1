"""Blocks, projection, components and the other forms of a volume, against plain references."""

import dataclasses
from collections import Counter
from itertools import product

import cv2
import numpy as np
import pytest
from scipy import ndimage

from fg_core.errors import InputError
from fg_core.evidence import Evidence
from fg_core.grid import Grid
from fg_core.regions import Box, PriorBox, Priors
from fg_volumetric import Fusion, count_views, floor_grid, surface
from fg_volumetric.classification.unexplained import mark_unexplained
from fg_volumetric.geometry.blocks import Blocks, Voxels
from fg_volumetric.geometry.cells import enlarge, fill_cells, integrate, marked_cells, spread
from fg_volumetric.geometry.culling import cull
from fg_volumetric.geometry.octree import SEEN, WHOLE
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.geometry.views import ProjectorPool, draw_views, integrals_of, stacked, words_on
from fg_volumetric.geometry.voxel_set import VoxelSet, facing
from fg_volumetric.objects.components import BOTTOM, TOP, Parts, find_runs, run_voxels
from fg_volumetric.silhouette import Silhouette

from . import scenes
from .scenes import PERSON, PLAIN, assert_same_voxels, evidence, looked_up, ring, silhouettes


def codes_of(layout, voxels):
    return np.flatnonzero(layout.by_block(voxels)).astype(np.int32)


def set_of(layout, voxels):
    held = VoxelSet(layout)
    held.add(Voxels.of(codes_of(layout, voxels)))
    return held


def drawn_in(projector, voxels):
    """The centres that face the camera, and its images of inverse depth and of covered cells."""
    held, views = set_of(projector.blocks, voxels), ProjectorPool().views({0: projector})
    depths, covered = (np.zeros((1, np.prod(projector.cells)), kind) for kind in ("f4", "u1"))
    surface = held.surface(held.voxels())
    centres, _ = draw_views(views, surface, projector.blocks.first_voxel, depths, covered)
    return centres, depths.reshape(projector.cells), covered.reshape(projector.cells)


def views_of_unequal_sizes(rig):
    layout, sizes = Blocks(rig.grid), [(320, 240), (640, 480), (200, 150), (321, 241)]
    pairs = zip(rig.cameras, sizes, strict=True)
    projectors = [VoxelProjector(entry.calibrated(), layout, size) for entry, size in pairs]
    pool = ProjectorPool()
    pool.views({3: projectors[3], 1: projectors[1]})
    return layout, projectors, pool.views(dict(enumerate(projectors)))


def test_blocks_hold_every_voxel_once():
    layout = Blocks(Grid((0, 0, 0), (9, 18, 5), 1.0))
    voxels = np.random.default_rng(0).random((9, 18, 5)) < 0.4
    np.testing.assert_array_equal(layout.unpack(layout.pack(voxels)), voxels)
    indices = layout.indices(codes_of(layout, voxels))
    assert sorted(indices.tolist()) == np.argwhere(voxels).tolist()
    shuffled = np.random.default_rng(1).permutation(layout.codes(indices))
    assert sorted(Voxels.of(shuffled).codes()) == codes_of(layout, voxels).tolist()


def test_voxel_set_adds_removes_and_clears_as_a_grid_does():
    layout, random = Blocks(Grid((0, 0, 0), (9, 18, 5), 1.0)), np.random.default_rng(0)
    held = VoxelSet(layout)
    for density in (0.3, 0.01, 0.02):
        first, gone, second = random.random((3, 9, 18, 5)) < density
        held.fill(Voxels.of(codes_of(layout, first)))
        held.remove(Voxels.of(codes_of(layout, gone | second)))
        new = held.add(Voxels.of(codes_of(layout, second | first & ~gone)))
        assert sorted(new.codes()) == codes_of(layout, second).tolist()
        assert sorted(held.voxels().codes()) == codes_of(layout, first & ~gone | second).tolist()
        np.testing.assert_array_equal(held.places[held.blocks], range(len(held.blocks)))


@pytest.mark.parametrize("eye", list(product((-5.0, 30.0), repeat=3)))
def test_a_voxel_faces_an_eye_unless_three_neighbours_hide_it(eye):
    layout = Blocks(Grid((0, 0, 0), (12, 9, 14), 1.0))
    voxels = np.random.default_rng(0).random(layout.grid.shape) < 0.8
    held, padded = set_of(layout, voxels), np.pad(voxels, 1)
    towards = [np.roll(padded, 1 if eye[a] < 0 else -1, a)[1:-1, 1:-1, 1:-1] for a in range(3)]
    surface = held.surface(held.voxels())
    found = Voxels(surface[0], facing(surface, layout.first_voxel, np.array(eye))).codes()
    assert sorted(found) == codes_of(layout, voxels & ~np.all(towards, axis=0)).tolist()


@pytest.mark.parametrize(("min_hits", "max_misses", "sure_hits"), [(1, 1, 2), (2, 0, 9), (3, 2, 9)])
def test_culling_counts_the_hits_and_misses_of_each_block(min_hits, max_misses, sure_hits):
    layout, projectors, views = views_of_unequal_sizes(ring(4, focal=1.0))
    random, (hits, misses), marks = np.random.default_rng(0), np.zeros((2, layout.count), int), []
    for view, projector in enumerate(projectors):
        allowed = random.random(projector.cells) < 0.02
        marks.append((allowed, allowed & (random.random(projector.cells) < (1, 0.3, 0.3, 0)[view])))
        boxes, extent = projector.boxes[: layout.count], projector.extent[: layout.count]
        touches = [
            np.array([cells[y0 : y1 + 1, x0 : x1 + 1].any() for x0, y0, x1, y1 in boxes])
            for cells in marks[-1]
        ]
        misses += ~touches[0] & (extent == SEEN | WHOLE) & (view != 1)
        hits += touches[1] & (extent & SEEN != 0)
    tests = [integrals_of(views, stacked(each), False, 1) for each in zip(*marks, strict=True)]
    expected = np.flatnonzero((hits >= min_hits) & (misses <= max_misses) | (hits >= sure_hits))
    found = cull(layout, views, *tests, min_hits, max_misses, sure_hits=sure_hits, missing=0b1101)
    assert sorted(found) == expected.tolist()
    assert len(expected) > 20


def test_voxels_on_marked_cells_are_those_that_the_lens_puts_there():
    rig = ring(4, focal=1.0)
    layout, projectors, views = views_of_unequal_sizes(rig)
    marks = [np.uint8(np.random.default_rng(0).random(each.cells) < 0.1) for each in projectors]
    stack, blocks = stacked(marks), np.arange(layout.count, dtype=np.int32)
    found = words_on(views, blocks, stack, integrals_of(views, stack, False, 1), 1)
    for projector, cells, words in zip(projectors, marks, found, strict=True):
        pixels = projector.camera.project(scenes.all_centres(rig.grid))
        expected = projector.camera.intrinsics.contains(pixels)
        u, v = (pixels[expected] + 0.5).astype(int).T >> projector.shift
        expected[expected] = cells[v, u]
        assert_same_voxels(layout.unpack(words), expected)


@pytest.mark.parametrize(
    ("model", "D"),
    [("plumb_bob", [-0.36, 0.2, 0.001, 0, -0.07]), ("equidistant", [0.05, 0.03, -0.02, 0.004])],
)
def test_interpolated_projection_is_within_half_a_pixel_of_the_lens(model, D):
    rig = ring(2, voxel=0.03, size=(768, 576))
    camera = rig.cameras[0].calibrated()
    lens = dataclasses.replace(camera.intrinsics, model=model, D=np.array(D))
    camera, layout = dataclasses.replace(camera, intrinsics=lens), Blocks(rig.grid)
    projector = VoxelProjector(camera, layout, (768, 576), pixel_cells=True)
    scattered = np.random.default_rng(0).random(rig.grid.shape) < 0.03
    centres, _, _ = drawn_in(projector, scattered)
    pixels = camera.project(rig.grid.centres(layout.indices(centres["code"].copy())))
    assert len(centres) > 5000
    assert np.abs(np.stack([centres["x"], centres["y"]], axis=1) - pixels).max() < 1


@pytest.mark.parametrize("size", [(321, 243), (640, 480), (1001, 750)])
def test_cell_means_votes_and_enlarging_match_numpy(size):
    rig = ring(2)
    projector = VoxelProjector(rig.cameras[0].calibrated(), Blocks(rig.grid), size)
    image = np.random.default_rng(0).integers(0, 256, size[::-1], np.uint8)
    image[50:90] = 0
    (rows, columns), side = projector.cells, 1 << projector.shift
    padded = np.pad(image, [(0, rows * side - size[1]), (0, columns * side - size[0])], "edge")
    view = Silhouette.of(0, projector, Evidence(image))
    mean = view.mean
    np.testing.assert_array_equal(mean, np.ceil(padded.reshape(rows, side, -1, side).mean((1, 3))))
    expected = mean.repeat(side, 0).repeat(side, 1)[: size[1], : size[0]]
    np.testing.assert_array_equal(enlarge(mean, projector.shift, size), expected)
    assert view.foreground_share == pytest.approx(mean.mean() / 255)
    voting = padded.reshape(rows, side, -1, side).max((1, 3)) >= 240
    integral, filled = np.empty((rows + 1, columns + 1), np.int32), np.zeros_like(image)
    integrate(image, projector.shift, 240, integral)
    np.testing.assert_array_equal(integral, cv2.integral(np.uint8(voting)))
    fill_cells(np.uint8(voting), projector.shift, filled)
    np.testing.assert_array_equal(filled, enlarge(voting * np.uint8(255), projector.shift, size))


@pytest.mark.parametrize("shape", [(1, 3), (16, 24), (37, 51)])
def test_marked_cells_and_unexplained_cells_match_numpy(shape):
    random = np.random.default_rng(0)
    explained = (random.random(shape) < 0.05) * np.uint8(255)
    np.testing.assert_array_equal(marked_cells(explained.ravel()), np.flatnonzero(explained))
    mean, patches = random.integers(0, 256, shape, np.uint8), np.roll(explained, 5)
    expected = (mean >= 128) & (cv2.dilate(explained | patches, np.ones((3, 3), np.uint8)) == 0)
    mark_unexplained(
        cv2.integral(np.uint8(mean >= 128)), explained, patches, found := np.zeros(shape, np.uint8)
    )
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("shape", [(1, 3), (16, 24), (37, 51)])
def test_spreading_matches_scipys_masked_dilation(shape):
    random, around = np.random.default_rng(0), np.ones((3, 3))
    mean = random.integers(0, 256, shape, np.uint8)
    marks = random.choice(np.arange(4, dtype=np.uint8), shape, p=[0.97, 0.01, 0.01, 0.01])
    adjacent, near = spread(marks, mean, 128, 4)
    for bit in (1, 2):
        seeds = (marks & bit != 0) & (mean >= 128)
        grown = ndimage.binary_dilation(seeds, around, 3, mask=mean >= 128)
        for found, inner in ((adjacent, seeds), (near, grown)):
            assert (found & bit != 0).tolist() == ndimage.binary_dilation(
                inner, around
            ).ravel().tolist()


@pytest.mark.parametrize("pixel_cells", [False, True])
def test_voxels_are_drawn_with_their_footprints_nearest_first(pixel_cells):
    rig = ring(2, voxel=0.1, size=(640, 480))
    layout, camera = Blocks(rig.grid), rig.cameras[0].calibrated()
    projector = VoxelProjector(camera, layout, (640, 480), pixel_cells=pixel_cells)
    box = ((-0.3, -0.3, 0), (0.3, 0.3, 1.5))
    centres, inverse_depth, covered = drawn_in(projector, scenes.inside(rig.grid, box))
    codes = centres["code"].copy()
    projector.paint(Voxels.of(codes), painted := np.zeros_like(covered))
    np.testing.assert_array_equal(covered, painted)

    truth, drawn = (
        scenes.silhouette(rig.cameras[0], [box]),
        enlarge(covered, projector.shift, (640, 480)),
    )
    slack = np.ones((2 * (1 << projector.shift) + 5,) * 2, np.uint8)
    assert (drawn >= cv2.erode(truth, slack)).all() and (drawn <= cv2.dilate(truth, slack)).all()
    depths = camera.pose.to_camera(rig.grid.centres(layout.indices(codes)))[:, 2]
    np.testing.assert_allclose(1 / centres["inverse_depth"], depths, atol=1e-3)
    assert (inverse_depth[centres["y"], centres["x"]] >= centres["inverse_depth"]).all()


@pytest.mark.parametrize("density", [0.03, 0.1, 0.5, 0.95])
def test_components_match_scipy_when_parts_are_left_out(density):
    layout = Blocks(Grid((0, 0, 0), (21, 14, 19), 1.0))
    voxels = np.random.default_rng(2).random(layout.grid.shape) < density
    runs = find_runs(set_of(layout, voxels))
    indices = run_voxels(runs, np.ones(len(runs), bool))
    assert sorted(indices.tolist()) == np.argwhere(voxels).tolist()
    assert len(runs) == (np.diff(voxels.astype(int), prepend=0) == 1).sum()
    parts = Parts(runs, runs[:, 0] // 5, (21, 14))
    of_run, count = parts.join(np.arange(parts.count) % 4 != 1)
    labels = of_run.repeat(runs[:, TOP] - runs[:, BOTTOM])
    kept = tuple(indices[labels >= 0].T)
    voxels[:] = False
    voxels[kept] = True
    expected, expected_count = ndimage.label(voxels, np.ones((3, 3, 3)))
    assert (
        count == expected_count == len(set(zip(labels[labels >= 0], expected[kept], strict=True)))
    )


def test_space_behind_a_declared_occluder_is_unknown_and_not_carved():
    screen = Box(min=(0.6, -0.3, 0), max=(0.7, 0.7, 1.6))
    rig = ring(3, **PLAIN, min_views=3, rig={"occluders": (screen,)})
    cameras, centres = [entry.calibrated() for entry in rig.cameras], scenes.all_centres(rig.grid)
    expected = np.zeros(rig.grid.shape, int)
    for camera in cameras:
        eye = camera.pose.position
        a, b = ((np.array(corner) - eye) / (centres - eye) for corner in (screen.min, screen.max))
        enter, leave = np.minimum(a, b).max(-1).clip(0), np.maximum(a, b).min(-1).clip(None, 1)
        expected += camera.sees(centres) & (enter >= leave)
    assert_same_voxels(count_views(rig.grid, cameras, [screen]) == 3, expected == 3)
    assert_same_voxels(Fusion(rig).step(evidence(silhouettes(rig)), 0).volume.known, expected == 3)

    masks = [m & ~s for m, s in zip(silhouettes(rig, PERSON), silhouettes(rig), strict=True)]
    masks[0] &= ~scenes.silhouette(rig.cameras[0], [(screen.min, screen.max)])
    volume = Fusion(ring(3, **PLAIN, rig={"occluders": (screen,)})).step(evidence(masks), 0).volume
    assert scenes.recall(volume, PERSON) > 0.97


def test_ignored_pixels_are_no_vote():
    rig = ring(3, **PLAIN)
    masks, ignored = silhouettes(rig, PERSON), np.zeros((240, 320), np.uint8)
    ignored[120:] = 255
    masks[0][120:] = 0
    views = [Evidence(masks[0], ignored=ignored), *evidence(masks[1:])]
    volume = Fusion(rig).step(views, 0).volume
    assert scenes.recall(volume, PERSON) == 1
    values = looked_up(rig, [ignored, *np.zeros((2, 240, 320), np.uint8)])
    assert_same_voxels(volume.known, (values == 0).sum(axis=0) >= 2)


def test_zero_prior_keeps_space_empty_and_unknown():
    legs = PriorBox(min=(-2, -2, 0), max=(2, 2, 0.5), probability=0)
    rig = ring(rig={"priors": Priors(wall_margin_m=0.4, boxes=(legs,))})
    volume = (
        Fusion(rig).step(evidence(silhouettes(rig, PERSON, scenes.moved(PERSON, 1.2))), 0).volume
    )
    assert volume.points[:, 2].min() > 0.5 and volume.points[:, 0].max() < 1.1
    assert not volume.known[:8].any() and not volume.known[30, 30, :10].any()
    assert volume.known[30, 30, 10:].all()


def test_prior_from_outside_tips_doubtful_voxels():
    rig = ring(**PLAIN | {"rule": "threshold"}, outlier_rate=0.5, threshold=0.6, shape_prior=0.01)
    faint = evidence([mask // 255 * 150 for mask in silhouettes(rig, PERSON)])
    fusion, prior = Fusion(rig), np.full(rig.grid.shape, np.nan)
    assert not len(fusion.step(faint, 0).volume.indices)
    prior[:, :, :20] = 0.2
    fusion.set_prior(prior)
    volume = fusion.step(faint, 0.1).volume
    assert scenes.recall(volume, (PERSON[0], (0.2, 0.15, 1))) == 1
    assert volume.indices[:, 2].max() == 19
    fusion.set_prior(None)
    assert not len(fusion.step(faint, 0.2).volume.indices)


@pytest.mark.parametrize(
    ("prior", "message"), [(np.zeros((2, 2, 2)), "shape"), (np.full((60, 60, 40), 2), "0 to 1")]
)
def test_unusable_prior_grid_is_refused(prior, message):
    with pytest.raises(InputError, match=message):
        Fusion(ring()).set_prior(prior)


def test_floor_grid_tells_occupied_free_and_unknown():
    rig = ring(2, focal=1.2)
    floor = floor_grid(
        Fusion(rig).step(evidence(silhouettes(rig, scenes.moved(PERSON, 0.5))), 0).volume
    )
    assert floor.shape == (60, 60) and floor.dtype == np.int8
    assert (floor[30, 40], floor[30, 22]) == (100, 0)
    assert (floor == -1).sum() > 100


def test_surface_is_closed_and_encloses_the_voxels():
    rig = ring(**PLAIN)
    red = np.full((30, 40, 3), (0, 0, 200), np.uint8)
    volume = Fusion(rig).step(evidence(silhouettes(rig, PERSON), colour=red), 0).volume
    vertices, quads, colours = surface(volume)
    edges = Counter(zip(quads.ravel(), np.roll(quads, -1, axis=1).ravel(), strict=True))
    assert all(edges[b, a] == count for (a, b), count in edges.items())
    a, b, _, d = vertices[quads].swapaxes(0, 1)
    enclosed = np.sum(a * np.cross(b - a, d - a)) / 3
    assert enclosed == pytest.approx(len(volume.indices) * 0.05**3)
    np.testing.assert_allclose(vertices.min(axis=0), volume.points.min(axis=0) - 0.025, atol=1e-9)
    assert np.median(colours, axis=0).tolist() == [0, 0, 200]


def test_voxels_take_the_colour_of_the_side_that_faces_a_camera():
    rig = ring(4, **PLAIN)
    box = ((-0.4, -0.4, 0), (0.4, 0.4, 1.6))
    views = [
        Evidence(mask, colour=np.full((30, 40, 3), 240 * (index == 0), np.uint8))
        for index, mask in enumerate(silhouettes(rig, box))
    ]
    volume = Fusion(rig).step(views, 0).volume
    x, y, z = volume.points.T
    middle = (np.abs(y) < 0.1) & (np.abs(z - 0.8) < 0.1)
    assert volume.colours[middle & (x > 0.35)].mean() > 160
    assert volume.colours[middle & (x < -0.35)].mean() < 30
