"""`fg3d init` and `fg3d check`."""

import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from sites import CAMERAS, K, fg3d, image, refusal, rig_data, save, write_video

from fg_core.camera import Pose
from fg_core.rig import load_rig


def turned(pose, degrees, axis=(0, 1, 0)):
    turn = cv2.Rodrigues(np.radians(degrees) * np.array(axis, float))[0]
    moved = Pose(turn @ pose.R, turn @ pose.t)
    return {"R": moved.R.tolist(), "t": moved.t.tolist()}


def problems(*arguments, status):
    fg3d("check", *arguments, "--out", "out", "--overwrite", status=status)
    return json.loads(Path("out/summary.json").read_text())["problems"]


def test_a_sound_rig_passes_and_the_worlds_origin_is_drawn_where_it_is(site, tmp_path):
    assert problems(save(site, tmp_path / "rig.yaml"), status=0) == []
    picture = cv2.imread("out/overlays/cam2.png")
    u, v = ((CAMERAS[1].project(np.array([0, 0, 0.2])) + 0.5) * len(picture) / 120).astype(int)
    assert picture[v, u].tolist() == [255, 130, 70], "the z axis"
    assert cv2.imread("out/coverage.png").std() > 20


@pytest.mark.parametrize("wrong", range(4))
def test_a_camera_that_was_turned_is_named(site, tmp_path, wrong):
    site["cameras"][wrong]["pose"] = turned(CAMERAS[wrong].pose, 5)
    (problem,) = problems(save(site, tmp_path / "rig.yaml"), status=1)
    assert problem.startswith(f"cam{wrong + 1} disagrees with the rest")
    assert float(re.search(r"point ([\d.]+)°", problem)[1]) == pytest.approx(5, abs=1)


def test_a_camera_that_sees_nobody_is_named(site, tmp_path):
    write_video(tmp_path / "cam3.avi", [image(CAMERAS[2])] * 30)
    (problem,) = problems(save(site, tmp_path / "rig.yaml"), status=1)
    assert problem.startswith("cam3 disagrees")


def test_a_copied_pose_is_named_with_no_footage(tmp_path):
    data = rig_data(topic="/{}/image_raw")
    data["cameras"][3]["pose"] = data["cameras"][0]["pose"]
    assert problems(save(data, tmp_path / "rig.yaml"), status=1) == [
        "cam1 and cam4 have the same pose: was one copied?"
    ]


@pytest.mark.parametrize("name", ["bunny", "chair", "dino", "four_people"])
def test_real_rigs_pass_until_a_camera_is_turned(data, name):
    path = data / "multi" / name / "rig.yaml"
    assert problems(path, "--duration", 1, status=0) == []
    camera = load_rig(path).cameras[2]
    pose = turned(camera.pose, 0.5 if name == "dino" else 3)
    (problem,) = problems(
        path, "--duration", 1, "--set", f"cameras.{camera.name}.pose={pose}", status=1
    )
    assert problem.startswith(f"{camera.name} disagrees")


def test_init_finds_units_up_axis_and_footage(site, tmp_path):
    for camera in CAMERAS:
        file = cv2.FileStorage(f"{camera.name}.xml", cv2.FILE_STORAGE_WRITE)
        for key, value in {
            "K": K,
            "R": camera.pose.R * [1, -1, -1],
            "T": camera.pose.t * 1000,
        }.items():
            file.write(key, value)
        file.release()
    output = fg3d(
        "init",
        *(f"{c.name}.xml" for c in CAMERAS),
        "--out",
        "site/rig.yaml",
        "--set",
        "fusion.min_views=3",
    )
    assert "in mm, with -z up" in output
    rig = load_rig("site/rig.yaml")
    assert Path(rig.cameras[1].source).samefile("cam2.avi") and rig.settings.fusion.min_views == 3
    np.testing.assert_allclose(rig.cameras[1].pose.position, CAMERAS[1].pose.position, atol=1e-9)

    before = Path("site/rig.yaml").read_text()
    assert "exists" in refusal("init", "cam1.xml", "--out", "site")
    assert Path("site/rig.yaml").read_text() == before


def test_init_drafts_a_sound_rig_from_real_files(data):
    fg3d("init", *sorted((data / "multi/chair").glob("cam?/config.xml")))
    assert problems("rig.yaml", "--duration", 1, status=0) == []
    for path in [*(data / "calibration").glob("[krt]*/*"), *(data / "calibration").glob("*/*.xml")]:
        assert "Wrote" in fg3d("init", path, "--overwrite")
