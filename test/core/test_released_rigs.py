"""Rig files of the first release, and the examples of its manual, go on loading."""

from pathlib import Path

import numpy as np
import pytest
from sites import save

from fg_core.documents import parse_yaml
from fg_core.rig import load_rig, rig_document

V1 = Path(__file__).parents[1] / "fixtures/v1"
K = [[483.84, 0, 383.5], [0, 483.84, 287.5], [0, 0, 1]]
VOLUME = {"min": [0, 0, 0], "max": [4, 5.25, 2.2], "voxel_size": 0.03}
CAMERA = {"name": "door", "topic": "/door/image_raw", "pose": "tf"}


def read(path):
    return parse_yaml(path.read_text(encoding="utf-8"), path)


def example(name):
    """With the calibration files that it names, and the keys that a fragment leaves out."""
    lens = {"image_width": 768, "image_height": 576, "camera_matrix": K}
    lens["distortion_coefficients"] = [-0.16, 0.03, 0, 0, 0]
    Path("door").mkdir(exist_ok=True)
    for file in ("door.yaml", "door/ost.yaml", "shelf.yaml"):
        save(lens, Path(file))
    save({"K_11": K, "dist_11": [0] * 5}, Path("intri.yml"))
    save({"R_11": [3.14, 0, 0], "T_11": [-2000, 2500, 4000]}, Path("extri.yml"))
    data = read(V1 / "rigs" / f"{name}.yaml")
    if "intrinsics" in data:
        data = {"cameras": [CAMERA | data]}
    whole = {"volume": VOLUME, "cameras": [CAMERA]} | data
    return load_rig(save(whole, Path("rig.yaml")), footage=False)


def test_cameras_of_the_manual():
    door, window = example("rig-1").cameras
    np.testing.assert_allclose(door.pose.position, [0.1, 0.1, 2.7])
    assert Path(door.background) == Path.cwd() / "door/empty.avi"
    assert (window.pose, window.camera_info) == (None, "/window/camera_info")
    assert example("rig-2").cameras[0].intrinsics.D[4] == -0.07
    (camera,) = example("rig-3").cameras
    assert camera.intrinsics.width == 1920
    np.testing.assert_allclose(camera.pose.t, [-2, 2.5, 4])
    assert example("bags-1").world_frame == "map"
    assert [c.host for c in example("several-machines-1").cameras] == [
        "north",
        "north",
        "south",
        None,
    ]
    marked = example("your-room-1").cameras[0].calibrated()
    np.testing.assert_allclose(marked.project(np.array([2.0, 2, 0])), [432, 410], atol=2)


def test_parts_of_the_room_and_settings_of_the_manual():
    rig = example("rig-4")
    assert (rig.occluders[0].max[2], rig.priors.wall_margin_m, len(rig.zones)) == (0.75, 0.2, 2)
    assert example("zones-1").zones[1].min_seen == 0.95
    rig = example("rig-5")
    assert (rig.cameras[0].settings.scale, rig.settings.tracking.max_coast_s) == (0.5, 2)


def assert_holds(found, written):
    if isinstance(written, dict):
        for key, value in written.items():
            assert_holds(found[key], value)
    elif isinstance(written, list):
        for each, value in zip(found, written, strict=True):
            assert_holds(each, value)
    elif isinstance(written, str):
        assert found.endswith(written)
    else:
        assert found == pytest.approx(written)


@pytest.mark.parametrize("name", ["run/resolved.yaml", "demo/room/rig.yaml"])
def test_rig_that_the_first_release_wrote_loads_whole(name):
    path = V1 / "folders" / name
    assert_holds(rig_document(load_rig(path, footage=False)), read(path))
