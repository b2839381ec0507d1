"""`fg3d calibrate`."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from sites import fg3d, refusal, rig_data, save, write_video
from walks import errors, pose_entry, true_clip, turned, walk_room, watched_clips

from fg_core.camera import Pose
from fg_core.documents import parse_yaml
from fg_core.errors import InputError
from fg_core.rig import load_draft, load_rig
from fg_setup import calibrating
from fg_setup.boards.patterns import tag_page
from fg_setup.lenses import back_project, zoomed
from fg_setup.references import References
from fg_setup.walk import solve_walk
from fg_tools.simulator import Room
from fg_tools.simulator.walks import Stance

SMALL = {"size": (384, 288), "fps": 10, "stand": None, "cameras": 4}
STARTS = (0, 13, 4, 20)
NAMES = ["cam1", "cam2", "cam3", "cam4"]


@pytest.fixture(scope="module")
def room():
    return walk_room(2, "rolled", **SMALL)


@pytest.fixture(scope="module")
def clips(room):
    return [true_clip(room, camera, start, seconds=14) for camera, start in enumerate(STARTS)]


def height(room):
    return room.bodies(0)[0].height_m


def lenses(room):
    return [camera.intrinsics for camera in room.cameras]


def rig_of(cameras, posed=(), **keys):
    entries = []
    for index, camera in enumerate(cameras):
        lens = camera.intrinsics
        intrinsics = {"width": lens.width, "height": lens.height, "K": lens.K.tolist()}
        intrinsics |= {"model": lens.model, "D": lens.D.tolist()}
        entry = {"name": camera.name, "masks": f"{camera.name}.avi", "intrinsics": intrinsics}
        entries.append(entry | ({"pose": pose_entry(camera)} if index in posed else {}))
    return {"cameras": entries, **keys}


def write_masks(clips, folder=Path()):
    for name, clip in zip(NAMES, clips, strict=False):
        masks = (cv2.merge([clip.mask(frame)] * 3) for frame in range(len(clip)))
        write_video(folder / f"{name}.avi", masks, codec="MJPG")


def test_a_walk_gives_poses_offsets_and_a_volume_in_a_new_rig(room, clips):
    Path("site").mkdir()
    write_masks(clips, Path("site"))
    data = rig_of(room.cameras, settings={"fusion.min_views": 3}, calibration={"units": "mm"})
    before = save(data, Path("site/rig.yaml")).read_text()
    output = fg3d("calibrate", "site/rig.yaml", "--height", height(room), "--out", "a/b")

    rig = load_rig("a/b/rig.yaml")
    metres, degrees = errors([camera.calibrated() for camera in rig.cameras], room.cameras)
    assert metres.max() < 0.05 and degrees.max() < 0.5
    offsets_s = [camera.time_offset_s for camera in rig.cameras]
    np.testing.assert_allclose(offsets_s, np.divide(STARTS, 10), atol=0.02)
    np.testing.assert_allclose(rig.grid.end - rig.grid.origin, (5.1, 3.9, 2.2), atol=0.4)
    assert Path(rig.cameras[2].masks).samefile("site/cam3.avi")
    written = parse_yaml(Path("a/b/rig.yaml").read_text(), "")
    assert written["settings"] == data["settings"] and Path("site/rig.yaml").read_text() == before
    assert written["cameras"][0]["intrinsics"] == data["cameras"][0]["intrinsics"]

    stated = json.loads(Path("a/b/summary.json").read_text())["cameras"].values()
    assert all(m < 2 * c["error_cm"] / 100 < 0.15 for m, c in zip(metres, stated, strict=True))
    assert Path("a/b/report.txt").read_text() in output
    assert cv2.imread("a/b/overlays/cam4.png").std() > 20


@pytest.mark.slow
def test_unknown_lenses_are_estimated(room, clips):
    found = solve_walk(NAMES, clips, [None] * 4, height(room)).estimate
    np.testing.assert_allclose(found.focal_px, [lens.K[0, 0] for lens in lenses(room)], rtol=0.03)
    assert errors(found.cameras(NAMES), room.cameras)[0].max() < 0.1


@pytest.mark.slow
def test_a_wrong_focal_length_is_corrected_and_the_others_stay(room, clips):
    given = lenses(room)
    given[1] = zoomed(given[1], 1.1)
    found = solve_walk(NAMES, clips, given, height(room)).estimate
    assert [a is b for a, b in zip(found.lenses, given, strict=True)] == [True, False, True, True]
    assert found.focal_px[1] == pytest.approx(lenses(room)[1].K[0, 0], rel=0.01)


@pytest.fixture(scope="module")
def solution(room, clips):
    return solve_walk(NAMES, clips, lenses(room), 1.72)


@pytest.fixture
def calibrated(clips, solution, monkeypatch):
    """Calibrate a rig's data. The walk is solved once, for a walker of the wrong height."""

    def run(data, empties=(None,) * 4, **references):
        rig = load_draft(save(data, Path("rig.yaml")), footage=False)
        watched = watched_clips(rig.cameras, clips)
        watched = [replace(each, empty=e) for each, e in zip(watched, empties, strict=True)]
        calibrating.check_input(rig, References(**references), poses_may_come=False)
        return calibrating.calibrate(rig, watched, References(**references))

    monkeypatch.setattr(calibrating, "solve_walk", lambda *_: solution)
    return run


def assert_in_true_frame(found, room, metres=0.04):
    off_m, off_deg = errors(found.estimate.cameras(NAMES), room.cameras, levelled=False)
    assert off_m.max() < metres and off_deg.max() < 15 * metres


def test_a_bumped_camera_is_repaired_and_sound_ones_are_kept(room, calibrated):
    cameras = list(room.cameras)
    cameras[1] = turned(cameras[1], (2, 2, 1))
    found = calibrated(rig_of(cameras, posed=range(4)))
    assert found.kept.tolist() == [True, False, True, True]
    np.testing.assert_allclose(found.estimate.pose(0).t, cameras[0].pose.t, atol=1e-9)
    assert_in_true_frame(found, room, 0.02)


@pytest.mark.parametrize("posed", [[2], [0, 3]])
def test_cameras_are_added_to_those_with_poses(room, calibrated, posed):
    assert_in_true_frame(calibrated(rig_of(room.cameras, posed)), room, 0.06)


def test_rough_poses_give_only_the_frame(room, calibrated):
    shifts = [(0.2, 0, 0.1), (-0.2, 0, 0), (0, 0.1, -0.2), (0, -0.1, 0.1)]
    cameras = [
        turned(replace(c, pose=Pose(c.pose.R, c.pose.t - c.pose.R @ shift)), (0, 2, 0))
        for c, shift in zip(room.cameras, shifts, strict=True)
    ]
    found = calibrated(rig_of(cameras, posed=range(4)))
    assert not found.kept.any()
    assert errors(found.estimate.cameras(NAMES), room.cameras)[1].max() < 0.5
    assert_in_true_frame(found, room, 0.25)


def test_one_distance_gives_the_scale_and_the_room_is_centred_in_a_given_volume(room, calibrated):
    apart_m = np.linalg.norm(room.cameras[0].pose.position - room.cameras[2].pose.position)
    volume = {"min": [10, 0, 0], "max": [14, 5.25, 2], "voxel_size": 0.05}
    found = calibrated(rig_of(room.cameras, volume=volume), distance=("cam1", "cam3", apart_m))
    assert errors(found.estimate.cameras(NAMES), room.cameras)[0].max() < 0.03
    positions = found.estimate.positions
    assert found.volume is None and (positions[:, :2] > (9.8, -0.2)).all()
    assert (positions[:, :2] < (14.2, 5.45)).all()


POINTS = np.array([[1, 3.5, 0], [2.5, 2.5, 0], [3, 4, 0.8]])


def marks(room, measured=POINTS):
    return [
        (NAMES[index], *stated, *room.cameras[index].project(point))
        for index, (point, stated) in enumerate(zip(POINTS, measured.tolist(), strict=True))
    ]


def test_three_marks_give_frame_and_scale(room, calibrated):
    assert_in_true_frame(calibrated(rig_of(room.cameras), marks=marks(room)), room)


def test_mirrored_marks_are_refused(room, calibrated):
    with pytest.raises(InputError, match="quarter turn anticlockwise"):
        calibrated(rig_of(room.cameras), marks=marks(room, POINTS[:, [1, 0, 2]]))


def test_marks_may_be_measured_from_a_robots_base(room, calibrated):
    base = {"position": [2, 2, 0.8], "orientation": [0, 0, 0.5**0.5, 0.5**0.5]}
    robot = {"name": "arm", "urdf": "/robot_description", "base": base}
    x, y, z = (POINTS - base["position"]).T
    from_base = marks(room, np.column_stack([y, -x, z]))
    found = calibrated(rig_of(room.cameras, robots=[robot]), marks=from_base, robot="arm")
    assert_in_true_frame(found, room)


@pytest.mark.skipif(not hasattr(cv2, "aruco"), reason="this OpenCV has no ArUco")
def test_a_printed_tag_gives_the_frame(room, calibrated):
    page, empties = cv2.resize(tag_page(), (877, 620), interpolation=cv2.INTER_AREA), []
    for camera in room.cameras:
        pixels = np.moveaxis(np.indices((768, 1024))[::-1], 0, -1)
        rays = back_project(camera.intrinsics.resized(1024, 768), pixels) @ camera.pose.R
        x, y, _ = np.moveaxis(
            camera.pose.position - rays * camera.pose.position[2] / rays[..., 2:], -1, 0
        )
        on_page = (x - 2.5 + 1j * (y - 3)) * np.exp(-1j * np.radians(30)) * 877 / 0.6
        u, v = (each.astype(np.float32) for each in (438 + on_page.real, 309.5 - on_page.imag))
        empties.append(cv2.remap(page, u, v, cv2.INTER_LINEAR, borderValue=140))
    apart_m = np.linalg.norm(room.cameras[0].pose.position - room.cameras[2].pose.position)
    options = {"tag": (2.5, 3, 0, 30), "distance": ("cam1", "cam3", apart_m)}
    assert_in_true_frame(calibrated(rig_of(room.cameras), empties, **options), room, 0.06)
    with pytest.raises(InputError, match="no camera sees the tag"):
        calibrated(rig_of(room.cameras), **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "nothing gives the scale"),
        (["--tag"], "nothing gives the scale"),
        (["--height", 178], "in metres"),
        (["--distance", "cam1", "cam9", 3], "no camera is named cam9"),
        (["--mark", "cam1", 0, 0, 0, 5, 5] * 3, "not on one line"),
        (["--height", 1.8, "--tag", "--robot", "arm"], "under `robots`"),
    ],
)
def test_wrong_options_are_refused_before_any_footage_is_read(options, cause):
    data = rig_data(topic="/{}/image_raw")
    for camera in data["cameras"]:
        del camera["pose"]
    assert cause in refusal("calibrate", save(data, Path("rig.yaml")), *options)
    assert not Path("results").exists()


def test_a_camera_that_saw_nobody_is_refused(room, clips):
    blind = replace(clips[1], outlines=[[]] * len(clips[1]))
    with pytest.raises(InputError, match="cam2 saw nobody"):
        solve_walk(NAMES[:2], [clips[0], blind], lenses(room)[:2], 1.7)


def test_a_short_walk_is_refused(room):
    short = [true_clip(room, camera, seconds=3) for camera in (0, 2)]
    with pytest.raises(InputError, match="too short"):
        solve_walk(NAMES[:2], short, lenses(room)[::2], 1.7)


@pytest.mark.slow
def test_a_straight_walk_is_refused(monkeypatch):
    room = walk_room(1, table=False, **SMALL)

    def to_and_fro(time_s):
        walked_m = time_s + 0.03 * time_s**2
        back = walked_m % 8 > 4
        return [Stance(2.2, 0.6 + 4 - abs(walked_m % 8 - 4), np.pi * (0.5 - back), 1, walked_m)]

    monkeypatch.setattr(room.walks, "at", to_and_fro)
    clips = [true_clip(room, camera, seconds=12) for camera in range(4)]
    with pytest.raises(InputError, match="straight line"):
        solve_walk(NAMES, clips, lenses(room), height(room))


@pytest.mark.slow
def test_a_crowd_repairs_given_poses_but_gives_no_new_ones():
    room = Room(seed=3, people=5, **SMALL)
    write_masks([true_clip(room, camera, 7 * (camera == 3), seconds=8) for camera in range(4)])
    save(rig_of(room.cameras), Path("rig.yaml"))
    assert "alone" in fg3d("calibrate", "rig.yaml", "--height", 1.7, status=1)

    cameras = [turned(room.cameras[0], (1, -3, 1)), *room.cameras[1:]]
    fg3d("calibrate", save(rig_of(cameras, posed=range(4)), Path("rig.yaml")), "--out", "out")
    rig = load_rig("out/rig.yaml")
    metres, degrees = errors([c.calibrated() for c in rig.cameras], room.cameras, levelled=False)
    assert metres.max() < 0.001 and degrees[0] < 0.4 and degrees[1:].max() < 0.001
    assert [c.time_offset_s for c in rig.cameras] == [0, 0, 0, pytest.approx(0.7, abs=0.02)]
