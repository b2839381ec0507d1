"""The simulated room's truth is exact, and each trouble comes when it is asked for."""

import cv2
import numpy as np
import pytest

from fg_core.errors import InputError
from fg_core.rig import load_rig
from fg_core.tracks import Track3D
from fg_tools.simulator import Room, Scorer
from fg_tools.simulator.raycast import CAPSULE
from fg_tools.sources import read_frames, read_image

SMALL = {"size": (192, 144), "fps": 5}


def inside(points, solids):
    """A plain reference: which of (..., 3) points lie in any solid."""
    found = np.zeros(points.shape[:-1], bool)
    for solid in solids:
        offset = points - solid[:3]
        if solid[11] == CAPSULE:
            axis = solid[3:6] - solid[:3]
            along = np.clip(offset @ axis / (axis @ axis), 0, 1)[..., None]
            found |= np.linalg.norm(offset - along * axis, axis=-1) <= solid[6]
        else:
            cos, sin = np.cos(solid[6]), np.sin(solid[6])
            local = offset @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
            found |= (np.abs(local) <= solid[3:6]).all(axis=-1)
    return found


def changed(options, index, camera=0):
    """Where `options` change a noiseless view of an otherwise empty room."""
    plain, troubled = (Room.calm(**SMALL, noise=0, people=0, **each) for each in ({}, options))
    return cv2.absdiff(*(room.frame(index).image(camera) for room in (plain, troubled))).max(axis=2)


def test_a_frame_depends_on_the_seed_and_not_on_what_was_rendered_before():
    room = Room(**SMALL)
    for index in (90, 3, 40):
        room.frame(index).image(1)
    image = room.frame(60).image(1)
    np.testing.assert_array_equal(image, Room(**SMALL).frame(60).image(1))
    assert (image != Room(**SMALL, seed=1).frame(60).image(1)).mean() > 0.5


def test_walks_do_not_depend_on_the_frame_rate():
    slow, fast = Room(fps=5).frame(41).positions, Room(fps=60).frame(492).positions
    np.testing.assert_allclose(list(slow.values()), list(fast.values()))


def test_voxels_are_those_whose_centres_lie_in_a_body():
    room = Room(robots=1, box=0, voxel_size=0.07)
    frame, centres = (
        room.frame(80),
        room.grid.centres(np.moveaxis(np.indices(room.grid.shape), 0, -1)),
    )
    expected = inside(centres, np.concatenate([body.solids for body in frame.bodies]))
    np.testing.assert_array_equal(frame.voxels, np.argwhere(expected))
    assert [body.kind for body in frame.bodies] == ["person"] * 3 + ["robot", "box"]


@pytest.mark.parametrize("camera", [0, 2, 4])
def test_masks_are_the_bodies_as_the_calibration_projects_them(camera):
    room = Room.calm(**SMALL, robots=1, box=0, vary_layout=True, voxel_size=0.01, seed=3)
    frame, model = room.frame(12), room.cameras[camera]
    pixels = model.project(room.grid.centres(frame.voxels))
    u, v = np.rint(pixels[model.intrinsics.contains(pixels)]).astype(int).T
    splats, mask = np.zeros((144, 192), np.uint8), frame.mask(camera)
    splats[v, u] = 255
    grown, grown_splats = (cv2.dilate(each, np.ones((3, 3), np.uint8)) for each in (mask, splats))
    assert cv2.countNonZero(mask) > 500
    assert not (mask & ~grown_splats).any()
    assert cv2.countNonZero(splats & ~grown) <= 2


def test_the_table_hides_legs_and_is_declared_only_on_request():
    room = Room(**SMALL)
    bare = Room(**SMALL, table=False)
    bare.walks = room.walks
    hidden = [bare.frame(n).mask(0) > room.frame(n).mask(0) for n in range(0, 100, 10)]
    assert max(each.sum() for each in hidden) > 30
    assert room.rig().occluders == ()
    assert Room(declare_table=True).rig().occluders == room.table


@pytest.mark.parametrize(("seed", "people"), [(0, 3), (1, 5), (2, 20)])
def test_people_keep_out_of_each_other_the_walls_and_the_table(seed, people):
    room = Room(seed=seed, people=people, vary_layout=True, fps=10, duration_s=12)
    paths = np.array([list(frame.positions.values()) for frame in room])[..., :2]
    gaps = np.linalg.norm(paths[:, :, None] - paths[:, None], axis=-1) + np.eye(people)
    top = room.table[0]
    assert 0.55 < gaps.min() < 0.65
    assert np.linalg.norm(paths - paths.clip(top.min[:2], top.max[:2]), axis=-1).min() > 0.35
    assert ((paths > 0.44) & (paths < np.array([3.56, 4.81]))).all()
    assert np.linalg.norm(np.diff(paths, axis=0), axis=-1).max() < 0.16


def test_people_stand_and_walk_together_when_told():
    room = Room(seed=1, fps=1, stand=(2, 100), together=(5, 40), duration_s=40)
    paths = np.array([list(frame.positions.values()) for frame in room])
    assert np.ptp(paths[4:, 2], axis=0).max() == 0
    assert np.median(np.linalg.norm(paths[10:, 0, :2] - paths[10:, 1, :2], axis=1)) < 0.7
    assert np.linalg.norm(np.diff(paths[10:, 0], axis=0), axis=1).mean() > 0.3


def test_only_ghosts_are_in_the_empty_room_footage():
    assert Room(**SMALL).frame(-1).bodies == []
    room = Room(**SMALL, ghosts=1)
    (ghost,) = room.frame(-1).bodies
    assert ghost.position == room.frame(0).bodies[0].position != room.frame(20).bodies[0].position
    assert len(list(room.backgrounds(0))) == 10


@pytest.mark.parametrize(
    "trouble", ["slide", "light_switch", "box", "bumped", "covered", "blinded", "patch"]
)
def test_a_trouble_shows_only_in_its_span(trouble):
    counts = [(changed({trouble: (1, 2)}, index) > 15).sum() for index in (4, 5, 9, 10)]
    assert counts[0] == counts[3] == 0
    assert min(counts[1:3]) > 50
    if trouble in ("bumped", "covered", "blinded", "patch"):
        assert not changed({trouble: 0}, 5, camera=1).any()


def test_the_slide_changes_and_the_light_is_uneven():
    assert (changed({"slide": 0}, 24) != changed({"slide": 0}, 25)).sum() > 100
    room = Room.calm(**SMALL, people=0, noise=0, light_switch=1)
    ratio = room.frame(5).image(4)[..., 1] / room.frame(0).image(4)[..., 1]
    assert ratio.mean() == pytest.approx(0.67, abs=0.02)
    assert ratio.std() > 0.02


def test_shadows_only_darken_and_are_not_in_the_mask():
    plain, shaded = (Room.calm(**SMALL, noise=0, shadows=each).frame(9) for each in (0, 0.45))
    darkening = plain.image(0).astype(int) - shaded.image(0)
    assert darkening.min() == 0
    assert (darkening[shaded.mask(0) == 0] > 10).sum() > 300
    np.testing.assert_array_equal(plain.mask(0), shaded.mask(0))


def test_noise_has_the_stated_size_and_is_new_in_each_frame():
    room = Room.calm(**SMALL, people=0, noise=4)
    difference = room.frame(0).image(0).astype(float) - room.frame(1).image(0)
    assert difference.std() == pytest.approx(4 * np.sqrt(2), rel=0.03)


@pytest.mark.parametrize(
    ("cameras", "room_m"), [(2, (4, 5.25, 3)), (16, (20, 20, 3)), (32, (8, 6, 4))]
)
def test_cameras_stand_apart_and_two_see_nearly_everywhere(cameras, room_m):
    room = Room(cameras=cameras, room_m=room_m, vary_layout=True, voxel_size=0.1)
    points = np.random.default_rng(0).uniform(0.5, (*np.subtract(room_m[:2], 0.5), 1.5), (500, 3))
    assert (sum(camera.sees(points) for camera in room.cameras) >= 2).mean() > 0.9
    assert len({tuple(camera.pose.position.round(2)) for camera in room.cameras}) == cameras


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cameras": 33}, "cameras"),
        ({"slides": 1}, "slides"),
        ({"stand": (5, 2)}, "stand"),
        ({"faulty_camera": 5}, "faulty_camera"),
        ({"people": 20, "room_m": (2.5, 2.5, 3)}, "room_m"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        Room(**options)


def test_a_written_room_reads_back(tmp_path):
    room = Room(**SMALL, cameras=2, duration_s=1, background_s=0.4, declare_table=True)
    rig, frame = load_rig(room.write(tmp_path)), room.frame(4)
    assert (rig.grid, rig.occluders, rig.fps) == (room.grid, room.table, 5)
    np.testing.assert_allclose(rig.cameras[1].pose.t, room.cameras[1].pose.t)
    times, images = zip(*read_frames(rig.cameras[1].source), strict=True)
    assert times == pytest.approx([0, 0.2, 0.4, 0.6, 0.8])
    assert cv2.absdiff(images[4], frame.image(1)).mean() < 4
    assert (read_image(tmp_path / "truth/masks/cam2/000004.png", True) == frame.mask(1)).all()
    assert (np.load(tmp_path / "truth/volumes/000004.npz")["indices"] == frame.voxels).all()
    with pytest.raises(InputError, match="in use"):
        room.write(tmp_path)


def test_scorer_counts_over_frames():
    room, scorer = Room(**SMALL, cameras=2, people=2), Scorer()
    frames = [room.frame(0), room.frame(10)]
    for frame in frames:
        scorer.add_masks(frame, [frame.mask(0), np.zeros((144, 192), np.uint8)])
        scorer.add_voxels(frame, frame.voxels[: len(frame.voxels) // 2])
        still = (0.0, 0.0, 0.0)
        track = Track3D(7, frame.bodies[0].position, still, still, 1.8, np.eye(3), 1, 0, False)
        scorer.add_tracks(frame, [track])
    areas = np.sum([[cv2.countNonZero(mask) for mask in frame.masks] for frame in frames], axis=0)
    summary = scorer.summary()
    assert (summary["mask_precision"], summary["mask_recall"]) == (1, areas[0] / areas.sum())
    assert (summary["voxel_f"], summary["idf1"]) == pytest.approx((2 / 3, 2 / 3), abs=1e-3)
