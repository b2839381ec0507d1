"""The joint fit of bodies, and what it does to the hull."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from fg_core.camera import Pose
from fg_core.evidence import Evidence
from fg_tools.simulator import Room
from fg_volumetric import Fusion
from fg_volumetric.classification.hull import Hull
from fg_volumetric.geometry.blocks import Blocks
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.objects.body_candidates import FloorLattice, rough_gain
from fg_volumetric.objects.body_model import OUTLINE, cover, filled, net_gain, outline_body
from fg_volumetric.objects.panorama import PanoramaSampler
from fg_volumetric.silhouette import Silhouette
from volumetric.scenes import dense, evidence, inside, recall, ring, run, silhouettes

SMALL = {"size": (256, 192), "fps": 3, "voxel_size": 0.05}


def figure(x, y, stature=1.75):
    """Legs, torso and head as boxes."""
    parts = [(0.13, 0, 0.48), (0.17, 0.48, 0.86), (0.08, 0.86, 1)]
    return [((x - r, y - r, a * stature), (x + r, y + r, b * stature)) for r, a, b in parts]


def views_of(rig, masks):
    layout = Blocks(rig.grid)
    views = [
        Silhouette.of(
            n, VoxelProjector(entry.calibrated(), layout, mask.shape[::-1]), Evidence(mask)
        )
        for n, (entry, mask) in enumerate(zip(rig.cameras, masks, strict=True))
    ]
    hull = Hull(layout, False)
    hull.start(views, views, {v.camera: np.zeros(v.projector.cells, np.uint8) for v in views})
    return hull.views


def panoramas_of(rig, masks):
    return PanoramaSampler().sample(views_of(rig, masks))


def nearest_m(points, others):
    return np.linalg.norm(np.asarray(points)[:, None, :2] - others[None, :, :2], axis=2).min(axis=1)


@pytest.mark.parametrize("roll_deg", [0, 40, 90])
def test_an_upright_post_is_a_rectangle_in_the_panorama_of_a_rolled_camera(roll_deg):
    rig, turn = ring(1, size=(480, 480)), cv2.Rodrigues(np.radians([0, 0, roll_deg]))[0]
    pose = rig.cameras[0].pose
    rig = replace(rig, cameras=(replace(rig.cameras[0], pose=Pose(turn @ pose.R, turn @ pose.t)),))
    panoramas = panoramas_of(rig, silhouettes(rig, ((-0.1, 0.7, 0), (0.1, 0.9, 1.75))))
    outlines = np.zeros(1, OUTLINE)
    outline_body(panoramas.viewpoints, 0.0, 0.8, 0.0, 1.75, outlines)
    columns, rows = np.nonzero(panoramas.foreground[0] > 127)
    assert len(rows) > 0.7 * (np.ptp(columns) + 1) * (np.ptp(rows) + 1)
    assert columns.mean() + 0.5 == pytest.approx(outlines["column"][0], abs=0.6)
    assert (rows.min(), rows.max() + 1) == pytest.approx(outlines["rows"][0, [0, -1]], abs=1.5)


def test_the_sums_follow_the_bodies_that_are_added_and_taken_out():
    rig, rng = ring(3), np.random.default_rng(0)
    panoramas = panoramas_of(rig, silhouettes(rig, *figure(0, 0), *figure(0.6, 0.3)))
    outlines, covered = np.zeros((6, 3), OUTLINE), np.zeros(panoramas.foreground.shape, bool)
    for own in outlines:
        outline_body(panoramas.viewpoints, *rng.uniform(-0.5, 0.8, 2), 0.0, 1.7, own)
        cover(panoramas, own, 1)
    for own in outlines[2:]:
        cover(panoramas, own, -1)
    for body, view, part in np.ndindex(2, 3, 3):
        outline = outlines[body, view]
        rows = slice(*outline["rows"][part : part + 2])
        covered[view, outline["left"][part] : outline["right"][part], rows] = True
    assert (panoramas.foreground * covered).any()
    unexplained = panoramas.foreground * ~covered
    np.testing.assert_array_equal(panoramas.sums[..., 1:] & 0xFFFF, unexplained.cumsum(axis=2))
    background = (255 - panoramas.foreground) * (panoramas.sources >= 0)
    expected = np.zeros(2)
    for view, part in np.ndindex(3, 3):
        outline = outlines[5, view]
        columns = slice(outline["left"][part], outline["right"][part])
        box = view, columns, slice(*outline["rows"][part : part + 2])
        expected += outline["weight"] * np.array([unexplained[box].sum(), background[box].sum()])
    assert filled(panoramas.sums, outlines, 5) == pytest.approx(expected, rel=1e-5)


def test_panoramas_that_are_kept_from_set_to_set_equal_new_ones():
    rig, sampler, rng = ring(3), PanoramaSampler(), np.random.default_rng(0)
    views, outlines = views_of(rig, silhouettes(rig, *figure(0, 0))), np.zeros(3, OUTLINE)
    for _ in range(6):
        for image in (views[0].silhouette.mean, views[1].silhouette.mean, views[1].patches):
            y, x = rng.integers(image.shape)
            image[y : y + 3, x : x + 5] = rng.integers(256)
        kept, new = sampler.sample(views), PanoramaSampler().sample(views)
        for one, other in zip(kept, new, strict=True):
            np.testing.assert_array_equal(one, other)
        for view, foreground, sources in zip(views, kept.foreground, kept.sources, strict=True):
            levels = np.minimum(view.silhouette.mean * 1.5, 255) * (view.patches == 0)
            assert foreground == pytest.approx(levels.ravel()[sources] * (sources >= 0), abs=1)
        outline_body(kept.viewpoints, *rng.uniform(-0.3, 0.3, 2), 0.0, 1.7, outlines)
        cover(kept, outlines, 1)


def test_the_rough_gain_of_a_candidate_follows_its_gain():
    rig = ring(4)
    panoramas = panoramas_of(rig, silhouettes(rig, *figure(0, 0), *figure(0.7, 0.3, 1.3)))
    places, probes = FloorLattice(rig.grid, panoramas.viewpoints).candidates(panoramas)
    outlines, gains = np.zeros((1, 4), OUTLINE), []
    for row, (x, y, stature) in enumerate(places):
        outline_body(panoramas.viewpoints, x, y, 0.0, stature, outlines[0])
        exact = net_gain(*filled(panoramas.sums, outlines, 0), stature)
        gains.append((exact, rough_gain(panoramas.sums, places, probes, row)))
    assert nearest_m([(0, 0), (0.7, 0.3)], places).max() < 0.15
    assert np.corrcoef(np.transpose(gains))[0, 1] > 0.9


@pytest.mark.parametrize(
    "layout",
    [{"cameras": 4, "camera_height_m": 1.9}, {"cameras": 5, "roll_deg": (90, 30, 180)}],
    ids=["head height", "rolled, and a fisheye above"],
)
def test_a_crowd_is_explained_by_one_body_each_and_loses_its_ghosts(layout):
    room = Room.calm(people=7, room_m=(6, 6, 3), duration_s=4, **SMALL, **layout)
    fusion, plain = Fusion(room.rig()), Fusion(room.rig({"fusion.remove_ghosts": False}))
    found = false = ghosts = left = lost = 0
    for frame in room:
        volume, hull = (f.step(evidence(frame.masks), frame.time_s).volume for f in (fusion, plain))
        people, bodies = np.array(list(frame.positions.values())), volume.bodies["position"]
        found += (nearest_m(people, bodies) < 0.25).sum()
        false += (nearest_m(bodies, people) > 0.25).sum()
        ghosts += (nearest_m(hull.points, people) > 0.6).sum()
        left += (nearest_m(volume.points, people) > 0.6).sum()
        lost += (dense(hull) & ~dense(volume))[tuple(frame.voxels.T)].mean() / len(room)
    assert found >= 0.93 * 7 * len(room) and false <= 0.07 * found
    assert ghosts > 1000 and left < 0.2 * ghosts and lost < 0.06


def test_someone_outside_the_volume_explains_the_ghost_that_they_cast_into_it():
    rig = ring(3)
    eyes = [entry.pose.position[:2] for entry in rig.cameras]
    ghost = np.array([0.9, 0.5])
    # Three people, each on one camera's line of sight through the ghost, before it or beyond it.
    places = [
        ghost + k * (ghost - eye) / np.linalg.norm(ghost - eye)
        for eye, k in zip(eyes, (1.0, 1.2, 1.3), strict=True)
    ]
    masks = silhouettes(rig, *(box for place in places for box in figure(*place)))
    near = inside(rig.grid, ((0.7, 0.3, 0), (1.1, 0.7, 2)))
    hull = run(Fusion(ring(3, remove_ghosts=False)), masks, 0.1).volume
    volume = run(Fusion(rig), masks, 0.3).volume
    assert (np.abs(places) > 1.5).any() and dense(hull)[near].sum() > 100
    assert not dense(volume)[near].any()
    assert not volume.known[dense(hull) & near].any()


@pytest.mark.parametrize(
    "box",
    [
        ((-0.6, -0.4, 0), (0.6, 0.4, 1.6)),
        ((-0.45, -0.04, 0), (0.45, 0.04, 1.95)),
        ((-0.5, -0.3, 0), (0.5, 0.3, 1.0)),
        ((-0.85, -0.25, 0), (0.85, 0.25, 0.3)),
    ],
    ids=["wardrobe", "door", "trolley", "lying"],
)
def test_what_is_no_standing_person_stays_occupied_beside_one(box):
    rig = ring(4)
    volume = run(Fusion(rig), silhouettes(rig, box, *figure(0.2, 1.0)), 1).volume
    assert recall(volume, box) > 0.85
    assert (
        volume.known[inside(rig.grid, box) & ~dense(volume)].sum()
        < 0.1 * inside(rig.grid, box).sum()
    )


def test_an_arm_that_reaches_out_stays():
    rig, arm = ring(4), ((0.15, -0.05, 1.3), (0.9, 0.05, 1.4))
    assert recall(run(Fusion(rig), silhouettes(rig, *figure(0, 0), arm), 0.3).volume, arm) > 0.9


def test_a_waist_that_no_camera_shows_is_filled_in():
    rig, (legs, _, head) = ring(4), figure(0, 0)
    chest = ((-0.17, -0.17, 1.3), (0.17, 0.17, 1.5))
    masks, waist = silhouettes(rig, legs, chest, head), ((-0.08, -0.08, 1.05), (0.08, 0.08, 1.15))
    assert recall(run(Fusion(ring(4, remove_ghosts=False)), masks, 0.1).volume, waist) < 0.5
    assert recall(run(Fusion(rig), masks, 0.1).volume, waist) == 1


def test_colours_come_from_unhidden_views_without_the_cameras_casts():
    def torso_colours(cast):
        room = Room.calm(
            people=6,
            cameras=4,
            camera_height_m=1.9,
            room_m=(6, 6, 3),
            duration_s=6,
            colour_cast=cast,
            **SMALL,
        )
        fusion, seen = Fusion(room.rig()), {person.id: [] for person in room.people}
        for frame in room:
            views = [Evidence(m, colour=i) for m, i in zip(frame.masks, frame.images, strict=True)]
            bodies = fusion.step(views, frame.time_s).volume.bodies
            for id, position in frame.positions.items() if frame.time_s > 2 else ():
                away = np.linalg.norm(bodies["position"] - position[:2], axis=1)
                if away.min() < 0.2 and bodies["colour_views"][away.argmin(), 4] > 0.5:
                    seen[id].append(np.log(bodies["colours"][away.argmin(), 4] + 10))
        return room, [
            np.subtract(each, np.mean(each, axis=1, keepdims=True)) for each in seen.values()
        ]

    (room, plain), (_, tinted) = torso_colours(0), torso_colours(0.25)
    tops = np.log([np.add(person.top, 10) for person in room.people])
    tops -= tops.mean(axis=1, keepdims=True)
    for index, sightings in enumerate(plain):
        assert np.linalg.norm(tops - np.median(sightings, axis=0), axis=1).argmin() == index
    # What is left of the casts is common to all cameras, so it does not vary with who sees whom.
    errors = np.array(
        [np.median(a, axis=0) - np.median(b, axis=0) for a, b in zip(tinted, plain, strict=True)]
    )
    assert errors.std(axis=0).max() < 0.025
