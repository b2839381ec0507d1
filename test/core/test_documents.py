"""Rig and calibration files that are odd, hostile, or from other tools' newer releases."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from sites import rig_data, save

from fg_core.calibration.files import read_calibration
from fg_core.documents import format_yaml, parse_yaml
from fg_core.errors import InputError
from fg_core.rig import load_draft, load_rig


def anchors(first, body, count=12):
    lines = [f"a{n + 1}: &a{n + 1} {body.replace('*', f'*a{n}')}" for n in range(count)]
    return "\n".join([f"a0: &a0 {first}", *lines])


TEN = ", ".join("*" * 10)
BOMBS = {
    "lists": anchors("[1, 1]", f"[{TEN}]"),
    "merges": anchors("{x: 1}", f"{{<<: [{TEN}]}}"),
    "keys": anchors("[1]", f"[{{? [{TEN}] : 1}}]"),
    "long text": anchors("x" * 20_000, f"[{TEN}]", 3),
    "chain": anchors("[1]", "[*]", 2000),
    "cycle": "a: &a [*a]",
    "cycle of mappings": "a: &a {b: *a}",
    "brackets": "[" * 100_000,
    "indentation": "".join(f"{' ' * n}a:\n" for n in range(2000)),
    "dashes": "- " * 100_000,
}


@pytest.mark.parametrize("read", [load_rig, read_calibration])
@pytest.mark.parametrize("name", BOMBS)
def test_yaml_that_would_exhaust_memory_or_the_stack_is_refused(read, name):
    Path("file.yaml").write_text(BOMBS[name])
    with pytest.raises(InputError, match=r"file.yaml, line \d+: .*(alias|nested)"):
        read(Path("file.yaml"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xml", "<a>" * 50_000 + "</a>" * 50_000),
        ("a.toml", "a = " + "[" * 50_000),
        ("a.toml", "a." * 50_000 + "a = 1"),
    ],
    ids=["xml", "toml", "toml key"],
)
def test_very_deep_calibration_is_refused(name, text):
    Path(name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: .*nested"):
        read_calibration(Path(name))


def test_very_deep_key_is_refused():
    with pytest.raises(InputError, match="too many parts"):
        load_rig(
            save(rig_data(topic="/{}/i"), Path("rig.yaml")), {"settings." + "a." * 5000 + "a": 1}
        )


@pytest.mark.parametrize(
    "text", ["a: !!int x", "a: !!bool x", "{[[1]]: 2}", "a: !!float []", "a: !x y"]
)
def test_yaml_with_impossible_values_gives_one_line(text):
    with pytest.raises(InputError, match=r"\Afile.*\Z"):
        parse_yaml(text, "file")


def test_ordinary_anchors_and_merges_work():
    lens = "{width: 640, height: 480, K: [[500, 0, 320], [0, 500, 240], [0, 0, 1]]}"
    lines = [f"- &first {{name: cam0, topic: /i, intrinsics: &lens {lens}}}"]
    lines += [f"- {{<<: *first, name: cam{n}, intrinsics: *lens}}" for n in range(1, 32)]
    Path("rig.yaml").write_text("\n".join(["cameras:", *lines, "---"]))
    assert [camera.intrinsics.width for camera in load_draft("rig.yaml").cameras] == [640] * 32


def test_rig_is_found_under_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    home.mkdir()
    save(rig_data(topic="/{}/i", model="{}.npz"), home / "rig.yaml")
    assert load_rig("~/rig.yaml").cameras[0].model == str(home / "cam1.npz")


INFO = {
    "header": {"stamp": {"sec": 17, "nanosec": 0}, "frame_id": "door_optical"},
    "height": 480,
    "width": 640,
    "distortion_model": "equidistant",
    "d": [0.05, -0.01, 0.0, 0.0],
    "k": [300.0, 0.0, 320.5, 0.0, 300.0, 240.5, 0.0, 0.0, 1.0],
    "r": [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
    "p": [250.0, 0.0, 320.5, 0.0, 0.0, 250.0, 240.5, 0.0, 0.0, 0.0, 1.0, 0.0],
    "binning_x": 0,
    "binning_y": 0,
    "roi": {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False},
}
ECHO = format_yaml(INFO) + "---\n"


def lens_of(text, **keys):
    Path("lens.yaml").write_text(text)
    camera = {"name": "door", "topic": "/door/image_raw", "intrinsics": "lens.yaml", **keys}
    return load_draft(save({"cameras": [camera]}, Path("rig.yaml"))).cameras[0].intrinsics


@pytest.mark.parametrize(
    "text",
    [
        ECHO,
        ECHO * 3 + ECHO[:190] + "^C",
        "me@robot:~$ ros2 topic echo --once /door/camera_info\n" + ECHO + "me@robot:~$ ",
        re.sub("(?m)^[dkrp]:", lambda key: key[0].upper(), ECHO),
    ],
    ids=["once", "interrupted", "with the prompt", "ROS 1"],
)
def test_pasted_camera_info_is_a_lens_and_no_pose(text):
    lens = lens_of(text)
    assert (lens.width, lens.height, lens.model) == (640, 480, "equidistant")
    assert (lens.K.ravel().tolist(), lens.D.tolist()) == (INFO["k"], INFO["d"])
    assert lens_of(text, rectified=True).K[0, 0] == 250
    with pytest.raises(InputError, match="holds no pose"):
        lens_of(text, pose="lens.yaml")


def test_pasted_camera_info_keeps_its_binning():
    lens = lens_of(format_yaml(INFO | {"binning_x": 2, "binning_y": 2}))
    assert (lens.width, lens.K[0, 0], lens.K[0, 2]) == (320, 150, 160)


@pytest.mark.parametrize("name", ["own.yaml", "own.xml", "own.json"])
def test_what_the_installed_opencv_writes_is_read(name):
    file = cv2.FileStorage(name, cv2.FILE_STORAGE_WRITE)
    file.write("camera_matrix", np.reshape(INFO["k"], (3, 3)))
    file.write("distortion_coefficients", np.array([-0.1, 0.02, 0, 0, 0]))
    file.release()
    lens = lens_of("", intrinsics={"file": name, "width": 640, "height": 480})
    assert (lens.K.ravel().tolist(), lens.D.tolist()) == (INFO["k"], [-0.1, 0.02, 0, 0, 0])


def test_files_that_were_once_misread(data):
    assert lens_of((data / "faults/camera_info_echo.yaml").read_text()).D[0] == 0.05
    assert lens_of((data / "faults/opencv5_flat_arrays.yml").read_text()).D[1] == 0.02
    with pytest.raises(InputError, match="aliases"):
        load_rig(data / "faults/rig_with_aliases.yaml")
