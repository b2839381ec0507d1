"""Every format against OpenCV's own projection."""

import json
import tomllib

import cv2
import numpy as np
import pytest
from ruamel.yaml import YAML
from sites import CAMERAS, camera_info, link

from fg_core.calibration.files import read_calibration
from fg_core.calibration.ros import intrinsics_from_info
from fg_core.camera import Camera
from fg_core.documents import format_yaml
from fg_core.errors import InputError
from fg_core.rig import RigCamera, load_rig
from fg_core.rig.calibrations import Calibrations
from fg_core.rig.schema import CameraEntry, Conventions
from fg_core.settings import CameraSettings

K = np.array([[500.0, 0, 322], [0, 505, 236], [0, 0, 1]])
POSE = CAMERAS[0].pose
RVEC = cv2.Rodrigues(POSE.R)[0].ravel()
LENSES = {
    "plumb_bob": [-0.3, 0.1, 1e-3, -2e-3, 0.02],
    "rational_polynomial": [0.7, 0.2, 1e-3, -2e-3, 0.03, 0.9, 0.3, 0.1],
    "equidistant": [0.05, 0.03, -0.02, 4e-3],
}


def read(folder, intrinsics, pose=None, name="cam1", **keys):
    pose = pose or {"R": POSE.R.tolist(), "t": POSE.t.tolist()}
    entry = CameraEntry(
        name=name, intrinsics=intrinsics, pose=pose, **{"topic": "/x/image_raw"} | keys
    )
    files = Calibrations(folder)
    lens = files.lens(entry)[0]
    return Camera(name, lens, files.pose(entry, Conventions(), lens))


def assert_projects_as_opencv(camera, K, D, R=POSE.R, t=POSE.t, fisheye=False):
    R, t, K, D = (np.array(each, float) for each in (R, t, K, D))
    R = R if R.size == 9 else cv2.Rodrigues(R)[0]
    ahead = np.random.default_rng(0).uniform([-0.6, -0.5, 2], [0.6, 0.5, 4], (50, 3))
    points = (ahead - t.ravel()) @ R
    arguments = points[None], cv2.Rodrigues(R)[0], t.reshape(3, 1), K, D
    if fisheye:
        expected = cv2.fisheye.projectPoints(*arguments, alpha=K[0, 1] / K[0, 0])[0]
    else:
        expected = cv2.projectPoints(*arguments)[0]
    np.testing.assert_allclose(camera.project(points), expected.reshape(-1, 2), atol=0.02)


def ros_file(model):
    def matrix(values):
        values = np.atleast_2d(values)
        return {"rows": len(values), "cols": values.shape[1], "data": values.ravel().tolist()}

    return format_yaml(
        {
            "image_width": 640,
            "image_height": 480,
            "camera_matrix": matrix(K),
            "distortion_model": model,
            "distortion_coefficients": matrix(LENSES[model]),
            "rectification_matrix": matrix(cv2.Rodrigues(np.array([0, 0.05, 0]))[0]),
            "projection_matrix": matrix([[450.0, 0, 310, 0], [0, 450, 240, 0], [0, 0, 1, 0]]),
        }
    )


def storage(path, **values):
    file = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for key, value in values.items():
        file.write(key, value if np.isscalar(value) else np.atleast_2d(np.array(value, float)))
    file.release()
    return path.name


def resave(path):
    path.write_bytes(
        b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n").replace(b"0.001", b"1e-3")
    )


@pytest.mark.parametrize("model", LENSES)
def test_ros_files(tmp_path, model):
    (tmp_path / "ost.yaml").write_text(ros_file(model))
    resave(tmp_path / "ost.yaml")
    assert_projects_as_opencv(
        read(tmp_path, "ost.yaml"), K, LENSES[model], fisheye=model == "equidistant"
    )


@pytest.mark.parametrize("model", LENSES)
@pytest.mark.parametrize("suffix", ["xml", "yml", "json"])
def test_opencv_files(tmp_path, model, suffix):
    fisheye = model == "equidistant"
    name = storage(
        tmp_path / f"cam.{suffix}",
        **{"image_width": 640, "image_height": 480, "fisheye_model": int(fisheye)},
        **{"cameraMatrix": K, "distCoeffs": LENSES[model], "rvec": RVEC, "tvec": POSE.t},
    )
    resave(tmp_path / name)
    assert_projects_as_opencv(read(tmp_path, name, name), K, LENSES[model], fisheye=fisheye)


def test_easymocap_files_are_matched_by_the_cameras_number(tmp_path):
    D = LENSES["plumb_bob"]
    lens = storage(
        tmp_path / "intri.yml", K_1=2 * K, dist_1=D, K_02=K, dist_02=D, W_02=640, H_02=480
    )
    pose = storage(
        tmp_path / "extri.yml", R_1=-RVEC, T_1=POSE.t, R_02=RVEC, Rot_02=POSE.R, T_02=POSE.t
    )
    assert_projects_as_opencv(read(tmp_path, lens, pose, name="cam2"), K, D)
    with pytest.raises(InputError, match="one of 1, 02"):
        read(tmp_path, lens, pose, name="left")


@pytest.mark.parametrize("model", LENSES)
@pytest.mark.parametrize(("table", "rotation"), [("cam_{}", RVEC), ("cameras.{}", POSE.R)])
def test_anipose_and_caliscope_files(tmp_path, model, table, rotation):
    text = ""
    for number in (0, 1):
        values = {"size": [640, 480], "matrix": K.tolist(), "distortions": LENSES[model]}
        values |= {"rotation": rotation.tolist(), "translation": (POSE.t * number).tolist()}
        values |= {"fisheye": model == "equidistant"}
        text += f"[{table.format(number)}]\n" + "".join(
            f"{k} = {json.dumps(v)}\n" for k, v in values.items()
        )
    (tmp_path / "c.toml").write_text(text)
    resave(tmp_path / "c.toml")
    chosen = {"file": "c.toml", "camera": table.format(1).removeprefix("cameras.")}
    assert_projects_as_opencv(
        read(tmp_path, chosen, chosen), K, LENSES[model], fisheye=model == "equidistant"
    )


def homogeneous(pose):
    return np.vstack([np.column_stack([pose.R, pose.t]), [0, 0, 0, 1]])


@pytest.mark.parametrize(
    ("kalibr_name", "model"), [("radtan", "plumb_bob"), ("equidistant", "equidistant")]
)
def test_kalibr_chains_multiply_up_and_are_matched_by_topic(tmp_path, kalibr_name, model):
    D, steps = LENSES[model][:4], [homogeneous(camera.pose) for camera in CAMERAS[:2]]
    lens = {"camera_model": "pinhole", "intrinsics": [500, 505, 322, 236], "resolution": [640, 480]}
    lens |= {"distortion_model": kalibr_name, "distortion_coeffs": D}
    chain = {
        "cam0": lens | {"camera_model": "omni"},
        "cam1": lens | {"T_cn_cnm1": steps[0].tolist()},
        "cam2": lens | {"T_cn_cnm1": steps[1].tolist(), "rostopic": "/x/image_raw"},
    }
    (tmp_path / "chain.yaml").write_text(format_yaml(chain))
    whole = steps[1] @ steps[0]
    for name in ("left", "cam1"):
        camera = read(tmp_path, "chain.yaml", "chain.yaml", name=name)
        assert_projects_as_opencv(camera, K, D, whole[:3, :3], whole[:3, 3], model == "equidistant")
    with pytest.raises(InputError, match="unknown lens model 'omni'"):
        read(tmp_path, {"file": "chain.yaml", "camera": "cam0"})


def test_a_missing_size_comes_from_footage_unless_that_was_resized(tmp_path):
    name = storage(tmp_path / "cam.xml", CameraMatrix=K)
    cv2.imwrite(str(tmp_path / "full.png"), np.zeros((480, 640), np.uint8))
    cv2.imwrite(str(tmp_path / "half.png"), np.zeros((240, 320), np.uint8))
    assert read(tmp_path, name, source="full.png").intrinsics.width == 640
    with pytest.raises(InputError, match="state the width and height"):
        read(tmp_path, name, source="half.png")
    assert (
        read(
            tmp_path, {"file": name, "width": 640, "height": 480}, source="half.png"
        ).intrinsics.width
        == 640
    )


@pytest.mark.parametrize(
    "text", ["", "a: 1", "<opencv_storage><K>", "[1, 2]", "cam0: {intrinsics: [1]}"]
)
def test_other_files_are_refused_by_name(tmp_path, text):
    (tmp_path / "odd.yaml").write_text(text)
    with pytest.raises(InputError, match=r"odd\.yaml"):
        read_calibration(tmp_path / "odd.yaml")


def test_rectified_images_use_p_and_r_from_a_file_and_from_camera_info(tmp_path):
    (tmp_path / "ost.yaml").write_text(ros_file("plumb_bob"))
    record, D = read_calibration(tmp_path / "ost.yaml")[0], np.array(LENSES["plumb_bob"])
    R, P = np.reshape(record.rectification["data"], (3, 3)), np.reshape(record.P["data"], (3, 4))
    rig = {
        "volume": {"min": [-1, -1, 0], "max": [1, 1, 2], "voxel_size": 0.1},
        "cameras": [
            {"name": "a", "topic": "/a/image_rect", "intrinsics": "ost.yaml", "pose": "tf"}
        ],
    }
    (tmp_path / "rig.yaml").write_text(format_yaml(rig))
    transform = link("world", "a", POSE.R.T, POSE.position).transform
    info = camera_info(size=(640, 480), k=K, d=D, r=R.ravel(), p=P.ravel())
    points = np.random.default_rng(0).uniform(0, 0.6, (20, 3))
    expected = cv2.undistortPoints(cv2.projectPoints(points, RVEC, POSE.t, K, D)[0], K, D, R=R, P=P)
    for camera in (
        load_rig(tmp_path / "rig.yaml").cameras[0].calibrated(None, transform),
        RigCamera("a", CameraSettings(), None, None, rectified=True).calibrated(info, transform),
    ):
        np.testing.assert_allclose(camera.project(points), expected.reshape(-1, 2), atol=0.02)


def test_camera_info_is_cropped_then_binned():
    D = np.array(LENSES["plumb_bob"])
    info = camera_info(size=(640, 480), k=K, d=D, roi=[100, 60, 401, 300], binning_x=2, binning_y=3)
    lens, points = intrinsics_from_info(info), np.array([[0.2, -0.1, 2], [-0.3, 0.2, 3]])
    full = cv2.projectPoints(points, np.zeros(3), np.zeros(3), K, D)[0].reshape(-1, 2)
    assert (lens.width, lens.height) == (200, 100)
    np.testing.assert_allclose(lens.project(points), (full - (100, 60) + 0.5) / (2, 3) - 0.5)


def test_a_rectified_roi_is_the_box_around_its_rectified_corners():
    P = np.array([[1000.0, 0, 644, 0], [0, 1010, 472, 0], [0, 0, 1, 0]]) + 0.01
    info = camera_info(
        size=(640, 480),
        k=K,
        p=P.ravel() * (P.ravel() > 0.1),
        roi=[100, 60, 50, 40],
        do_rectify=True,
    )
    info.p[10] = 1
    lens = intrinsics_from_info(info, rectified=True)
    np.testing.assert_allclose(
        [lens.width, lens.height, *lens.K[:2, 2]], [100, 80, 444, 352], atol=1.1
    )


def test_an_uncalibrated_camera_info_is_refused():
    with pytest.raises(InputError, match="cam1: K has no positive focal length"):
        RigCamera("cam1", CameraSettings(), None, POSE).calibrated(camera_info(k=0 * K))


@pytest.mark.parametrize("model", LENSES)
def test_marks_on_the_floor_give_the_pose_unless_one_is_wrong(tmp_path, model):
    (tmp_path / "ost.yaml").write_text(ros_file(model))
    floor = np.array([[0, 0, 0], [1, 0, 0], [1, -1, 0], [-1, -1, 0], [-1, 1, 0], [0.5, 1, 0]])
    marks = np.column_stack([floor, read(tmp_path, "ost.yaml").project(floor).round()])
    found = read(tmp_path, "ost.yaml", {"marks": marks.tolist()}).pose
    np.testing.assert_allclose(found.position, POSE.position, atol=0.02)
    marks[3, 0] = 1.5
    for wrong, message in [
        (marks, "no pose fits"),
        (marks[:3], "four or more"),
        (marks * [1, 0, 1, 1, 1], "one line"),
    ]:
        with pytest.raises(InputError, match=message):
            read(tmp_path, "ost.yaml", {"marks": wrong.tolist()})


def test_real_ros_and_kalibr_files(data):
    for path in (data / "calibration/ros").iterdir():
        raw = YAML(typ="safe").load(path)
        K, D = (
            np.reshape(raw["camera_matrix"]["data"], (3, 3)),
            raw["distortion_coefficients"]["data"],
        )
        assert_projects_as_opencv(read(path.parent, path.name), K, D, fisheye="equi" in path.name)
    for path in (data / "calibration/kalibr").iterdir():
        for name, raw in YAML(typ="safe").load(path.read_text().replace("%YAML", "#")).items():
            fx, fy, cx, cy = raw["intrinsics"]
            T = np.array(raw.get("T_cam_imu", np.linalg.inv(raw.get("T_imu_cam", np.eye(4)))))
            assert_projects_as_opencv(
                read(path.parent, path.name, path.name, name),
                *(
                    [[fx, 0, cx], [0, fy, cy], [0, 0, 1]],
                    raw["distortion_coeffs"],
                    T[:3, :3],
                    T[:3, 3],
                ),
                fisheye=raw["distortion_model"] == "equidistant",
            )


def test_real_opencv_and_toml_files(data):
    folder, size = data / "calibration/opencv", {"width": 644, "height": 486}

    def matrices(name, *keys):
        file = cv2.FileStorage(str(folder / name), cv2.FILE_STORAGE_READ)
        return [file.getNode(key).mat() for key in keys or file.root().keys()]

    for path in folder.glob("*.xml"):
        assert_projects_as_opencv(
            read(folder, {"file": path.name, **size}, path.name), *matrices(path.name)
        )
    camera = read(folder, {"file": "easymocap_intri.yml", **size}, "easymocap_extri.yml", "cam13")
    expected = matrices("easymocap_intri.yml", "K_13", "dist_13") + matrices(
        "easymocap_extri.yml", "R_13", "T_13"
    )
    assert_projects_as_opencv(camera, *expected)
    for name, camera_name, find in (
        ("anipose_sleap.toml", "mid", lambda raw: raw["cam_1"]),
        ("caliscope_camera_array.toml", "cam2", lambda raw: raw["cameras"]["2"]),
    ):
        raw = find(tomllib.loads((data / "calibration/toml" / name).read_text()))
        camera = read(data / "calibration/toml", name, name, camera_name)
        assert_projects_as_opencv(
            camera, *(raw[key] for key in ("matrix", "distortions", "rotation", "translation"))
        )
