"""`fg3d check`."""

import json
import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from sites import CAMERAS, bag_messages, fg3d, image, rig_data, save, write_bag, write_video
from walks import pose_entry, true_clip, turned, watched_clips

from fg_core.rig import load_rig
from fg_setup.checking import check
from fg_setup.lenses import zoomed
from fg_tools.simulator import Room


def findings(*arguments, status):
    fg3d("check", *arguments, "--out", "out", "--overwrite", status=status)
    return json.loads(Path("out/summary.json").read_text())


def problems(*arguments, status):
    return findings(*arguments, status=status)["problems"]


def test_a_sound_rig_passes_and_the_worlds_origin_is_drawn_where_it_is(site, tmp_path):
    assert problems(save(site, tmp_path / "rig.yaml"), status=0) == []
    picture = cv2.imread("out/overlays/cam2.png")
    u, v = ((CAMERAS[1].project(np.array([0, 0, 0.2])) + 0.5) * len(picture) / 120).astype(int)
    assert picture[v, u].tolist() == [255, 130, 70], "the z axis"
    assert cv2.imread("out/coverage.png").std() > 20


def test_a_bag_supplies_footage_and_calibration(site):
    data = rig_data(topic="/{}/image_raw", background="{}_empty.png")
    for camera in data["cameras"]:
        camera |= {"intrinsics": None, "pose": "tf"}
    found = findings(save(data, Path("r.yaml")), "--bag", write_bag("b", bag_messages()), status=0)
    assert all(camera["disagreement"] < 0.1 for camera in found["cameras"].values())


def test_a_camera_that_was_turned_is_named(site, tmp_path):
    site["cameras"][2]["pose"] = pose_entry(turned(CAMERAS[2], (0, 5, 0)))
    (problem,) = problems(save(site, tmp_path / "rig.yaml"), status=1)
    assert problem.startswith("cam3 disagrees with the rest")
    assert float(re.search(r"point ([\d.]+)°", problem)[1]) == pytest.approx(5, abs=1)


@pytest.mark.slow
def test_a_camera_that_sees_nobody_is_named(site, tmp_path):
    write_video(tmp_path / "cam3.avi", [image(CAMERAS[2])] * 30)
    (problem,) = problems(save(site, tmp_path / "rig.yaml"), status=1)
    assert problem.startswith("cam3 disagrees")


def test_a_background_from_before_a_bump_is_named(site, tmp_path):
    cv2.imwrite("cam2_empty.png", np.roll(image(CAMERAS[1]), 4, axis=1))
    assert problems(save(site, tmp_path / "rig.yaml"), status=1) == [
        "cam2 has moved since its background was recorded: record the empty room again"
    ]


def test_a_copied_pose_is_named_with_no_footage(tmp_path):
    data = rig_data(topic="/{}/image_raw")
    data["cameras"][3]["pose"] = data["cameras"][0]["pose"]
    assert problems(save(data, tmp_path / "rig.yaml"), status=1) == [
        "cam1 and cam4 have the same pose: was one copied?"
    ]


def test_marks_are_drawn_with_their_residuals_and_clustered_ones_are_noted(tmp_path):
    data = rig_data(topic="/{}/image_raw")
    corners = np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0], [0, 0, 1.5], [0.3, 0, 0]])
    for index, spread in ((0, 1.0), (1, 0.2)):
        rows = np.hstack([1000 * spread * corners, CAMERAS[index].project(spread * corners)])
        rows[5, 3] += 1
        data["cameras"][index]["pose"] = {"marks": rows.tolist(), "units": "mm"}
    found = findings(save(data, tmp_path / "rig.yaml"), status=0)
    residuals_px = found["cameras"]["cam1"]["mark_residuals_px"]
    assert np.argmax(residuals_px) == 5 and 0.5 < residuals_px[5] < 1
    errors_cm = dict(re.findall(r"marks fix (cam.) only to about (\d+) cm", str(found["notes"])))
    assert int(errors_cm["cam2"]) > 40 > 2 * int(errors_cm.get("cam1", 0))
    u, v = ((CAMERAS[0].project(corners[1]) + 0.5) * 6).astype(int)
    assert cv2.imread("out/overlays/cam1.png")[v, u].tolist() == [255, 120, 255]


@pytest.fixture(scope="module")
def crowd():
    room = Room(seed=5, size=(320, 240), fps=10, duration_s=9, voxel_size=0.06)
    return room.rig(), [true_clip(room, camera, seconds=9) for camera in range(5)]


@pytest.mark.slow
def test_videos_that_start_late_are_named_with_their_offsets(crowd):
    rig, clips = crowd
    clips = [
        replace(clip, times_s=clip.times_s[: len(clip) - late], outlines=clip.outlines[late:])
        for clip, late in zip(clips, (0, 3, 0, 6, 0), strict=True)
    ]
    found = check(rig, watched_clips(rig.cameras, clips), {})
    assert [problem.split(",")[0] for problem in found.problems] == [
        "cam2 is out of step: its footage starts 0.30 s late",
        "cam4 is out of step: its footage starts 0.60 s late",
    ]


@pytest.mark.slow
def test_focal_lengths_that_are_all_wrong_are_named(crowd):
    rig, clips = crowd
    cameras = tuple(replace(c, intrinsics=zoomed(c.intrinsics, 1.1)) for c in rig.cameras)
    found = check(replace(rig, cameras=cameras), watched_clips(cameras, clips), {})
    pattern = r"cam\d has a wrong focal length: it seems (9|10|11)% too long"
    assert len(found.problems) == 5 and all(re.match(pattern, each) for each in found.problems)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bunny", "chair", "dino", "four_people"])
def test_real_rigs_pass_until_a_camera_is_turned(data, name):
    path = data / "multi" / name / "rig.yaml"
    assert problems(path, "--duration", 1, status=0) == []
    camera = load_rig(path).cameras[2]
    pose = pose_entry(turned(camera, (0, 0.5 if name == "dino" else 3, 0)))
    (problem,) = problems(
        path, "--duration", 1, "--set", f"cameras.{camera.name}.pose={pose}", status=1
    )
    assert problem.startswith(f"{camera.name} disagrees")
