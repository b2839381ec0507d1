import copy
import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from sites import BODY_FROM_OPTICAL, CAMERAS, K, looking, rig_data, save

from fg_core.calibration.conventions import UPRIGHT, likely_up
from fg_core.calibration.files import read_calibration
from fg_core.camera import Pose
from fg_core.documents import format_yaml
from fg_core.errors import InputError
from fg_core.rig import load_rig, rig_document
from fg_core.validation import parse_overrides

POSE = CAMERAS[1].pose
BODY = {
    "position": POSE.position.tolist(),
    "orientation": Rotation.from_matrix(POSE.R.T @ BODY_FROM_OPTICAL.T).as_quat().tolist(),
}


@pytest.fixture
def load(tmp_path):
    def load(changes=None, data=None, **options):
        return load_rig(
            save(data or rig_data(topic="/{}/image_raw"), tmp_path / "rig.yaml"), changes, **options
        )

    return load


def with_cam2(**keys):
    data = rig_data(topic="/{}/image_raw")
    data["cameras"][1].update(keys)
    return data


def assert_same_pose(found, true=POSE):
    np.testing.assert_allclose(found.R, true.R, atol=1e-6)
    np.testing.assert_allclose(found.t, true.t, atol=1e-6)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("volume.voxel_size", 0.00002, r"volume.voxel_size.*would fit"),
        ("volume.voxel_size", 30, r"volume.voxel_size.*metres"),
        ("volume.voxel_size", "0,03", r"volume.voxel_size.*number.*0,03"),
        ("volume.voxel_size", float("nan"), r"volume.voxel_size"),
        ("volume.voxelsize", 0.03, r"volume.voxelsize.*Did you mean voxel_size"),
        ("volume.min", [0, 0], r"volume.min.*too few"),
        ("volume.max", [1, 1, -1], r"volume.max.*must exceed"),
        ("fps", 0, r"fps"),
        ("version", 2, r"needs a newer fg3d"),
        ("fusion.min_view", 3, r"fusion.min_view.*Did you mean min_views"),
        ("fusoin.min_views", 3, r"Did you mean fusion"),
        ("min_views", 3, r"Did you mean fusion.min_views"),
        ("fusion.min_views", 99, r"fusion.min_views.*32"),
        ("cameras", [], r"1 to 32 cameras"),
        ("cameras.cam9.topic", "/x", r"no camera is named cam9"),
        ("cameras.cam2.sorce", "a.avi", r"cam2.sorce.*Did you mean source"),
        ("cameras.cam2.source", "gone.avi", r"cam2.*gone.avi: no such file"),
        ("cameras.cam2.background", "gone/*.png", r"cam2: background.*holds no images"),
        ("cameras.cam2.topic", None, r"cam2.*source, masks or a topic"),
        ("cameras.cam2.topic", "/cam-2/image", r"cam2.topic"),
        ("cameras.cam2.name", "cam1", r"two are named cam1"),
        ("cameras.cam2.name", "CAM1", r"two are named cam1"),
        ("cameras.cam2.name", "../up", r"as in up"),
        ("cameras.cam2.name", 7, r"as in cam7"),
        ("cameras.cam2.settings.scael", 1, r"cam2: settings.scael.*Did you mean scale"),
        ("cameras.cam2.intrinsics.K", [[0] * 3] * 3, r"cam2.*K has no positive focal length"),
        ("cameras.cam2.intrinsics.K", K.T.tolist(), r"cam2.*transposed"),
        ("cameras.cam2.intrinsics.K", [[1, 2], [3]], r"cam2.*K should be numbers"),
        ("cameras.cam2.intrinsics.model", "wobbly", r"cam2.*unknown lens model 'wobbly'"),
        ("cameras.cam2.intrinsics.D", [0.1] * 4, r"cam2.*plumb_bob or equidistant"),
        ("cameras.cam2.intrinsics.D", [0.1] * 12, r"cam2.*12 coefficients"),
        ("cameras.cam2.intrinsics", "gone.yaml", r"cam2.*gone.yaml: No such file"),
        ("cameras.cam2.pose", None, r"cam2.pose.*required"),
        ("cameras.cam2.pose.position", [1, 2, 3], r"cam2.pose: give R and t, or"),
        ("cameras.cam2.pose.t", (POSE.t * 1000).tolist(), r"cam2 is [\d,]+ m from.*millimetres"),
        ("cameras.cam2.pose.t", (POSE.t * 100).tolist(), r"cam2 is [\d,]+ m from.*centimetres"),
        ("cameras.cam2.pose.t", (-POSE.t).tolist(), r"cam2.*sees none of the volume"),
        ("cameras.cam2.pose.R", (-POSE.R).tolist(), r"cam2.*reflection"),
        ("cameras.cam2.pose.R", (2 * POSE.R).tolist(), r"cam2.*not a rotation"),
        ("calibration.units", "mm", r"stand in one spot"),
        ("calibration.up", "-z", r"upside down below the floor.*up: -z"),
        ("zones", [{"name": "a", "min": [0] * 3, "max": [1] * 3}] * 2, r"two are named a"),
        ("occluders", [{"min": [0] * 3, "mx": [1] * 3}], r"occluders.0.mx.*Did you mean max"),
    ],
)
def test_a_bad_rig_is_refused_in_one_line_that_names_the_cause(load, key, value, message):
    with pytest.raises(InputError, match=message) as error:
        load({key: value})
    assert "\n" not in str(error.value)


def test_a_body_frame_is_named_and_can_be_declared(load):
    with pytest.raises(InputError, match=r"cam2.*body frame"):
        load(data=with_cam2(pose=BODY))
    assert_same_pose(load(data=with_cam2(pose={**BODY, "axes": "body"})).cameras[1].pose)


def test_a_body_frame_inside_the_volume_is_named_too(load):
    pose = looking((1.1, 1.1, 1.5))
    body = Rotation.from_matrix(pose.R.T @ BODY_FROM_OPTICAL.T).as_quat().tolist()
    with pytest.raises(InputError, match="body frame"):
        load(data=with_cam2(pose={"position": [1.1, 1.1, 1.5], "orientation": body}))


@pytest.mark.parametrize("scale", [0.01, 1, 15])
def test_rigs_of_any_scale_load_but_not_in_millimetres(load, scale):
    data = rig_data(topic="/{}/image_raw")
    data["volume"] = {
        key: np.multiply(value, scale).tolist() for key, value in data["volume"].items()
    }
    for entry in data["cameras"]:
        entry["pose"]["t"] = [value * scale for value in entry["pose"]["t"]]
    assert load(data=data).grid.shape == (48, 48, 40)
    for entry in data["cameras"]:
        entry["pose"]["t"] = [value * 1000 for value in entry["pose"]["t"]]
    with pytest.raises(InputError, match="millimetres"):
        load(data=data)


@pytest.mark.parametrize("up", UPRIGHT)
def test_stated_units_and_up_axis_give_metres_with_z_up(load, up):
    data = rig_data(topic="/{}/image_raw") | {"calibration": {"units": "mm", "up": up}}
    stated = [Pose(c.pose.R @ UPRIGHT[up], c.pose.t * 1000) for c in CAMERAS]
    for entry, pose in zip(data["cameras"], stated, strict=True):
        entry["pose"] = {"R": pose.R.tolist(), "t": pose.t.tolist()}
    assert_same_pose(load(data=data).cameras[1].pose)
    assert likely_up(stated) == up
    assert np.array(UPRIGHT[up])[2, "xyz".index(up[-1])] == (-1 if "-" in up else 1)


def test_every_way_to_write_a_pose_gives_the_same(load):
    quaternion = Rotation.from_matrix(POSE.R.T).as_quat().tolist()
    for pose in (
        {"R": Rotation.from_matrix(POSE.R).as_rotvec().tolist(), "t": POSE.t[:, None].tolist()},
        {"R": POSE.R.ravel().tolist(), "t": (POSE.t * 100).tolist(), "units": "cm"},
        {"position": POSE.position.tolist(), "orientation": quaternion},
        {
            "position": dict(zip("xyz", POSE.position.tolist(), strict=True)),
            "orientation": dict(zip("wzyx", quaternion[::-1], strict=True)),
        },
    ):
        assert_same_pose(load(data=with_cam2(pose=pose)).cameras[1].pose)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("0.05", "5e-2"),
        lambda text: text.replace("0.05", "'0.05'"),
        lambda text: "# Salle d'été\n%YAML:1.0\n" + text,
        lambda text: "%YAML 1.1\n---\n" + text.replace("0.05", "5E-2"),
        lambda text: text + "zones:\n# - name: later\nsettings:\n",
    ],
)
def test_a_rig_reads_the_same_however_it_was_saved(load, tmp_path, resave):
    clean, path = rig_document(load()), tmp_path / "rig.yaml"
    path.write_bytes(resave(path.read_text()).encode())
    assert rig_document(load_rig(path)) == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "has the keys"),
        (b"volume:\n\tmin: 1\n", "line 2.*tabs"),
        (b"fps: 1\nfps: 2\n", "line 2.*duplicate key"),
        ("fps: 1".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_file_that_is_no_rig_is_refused(tmp_path, content, message):
    (tmp_path / "rig.yaml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_rig(tmp_path / "rig.yaml")


def test_a_cameras_own_settings_lie_over_the_rigs(load):
    data = with_cam2(settings={"scale": 0.25}) | {
        "settings": {"camera.scale": 0.75, "fusion": {"min_views": 3}}
    }
    rig = load(parse_overrides(["camera.scale=5e-1", "volume.voxel_size=0.1", "fps=7"]), data)
    assert [camera.settings.scale for camera in rig.cameras] == [0.5, 0.25, 0.5, 0.5]
    assert (rig.settings.fusion.min_views, rig.grid.voxel_size, rig.fps) == (3, 0.1, 7)


def test_what_a_draft_left_to_fill_in_is_named(load):
    with pytest.raises(InputError, match="cam1: replace the TODO under source"):
        load(data=rig_data(source="TODO"))


def test_a_host_needs_only_its_own_cameras_footage(load, tmp_path):
    (tmp_path / "cam2.avi").touch()
    data = rig_data(source="{}.avi", host="pi")
    _, here, elsewhere, _ = load(data=data, footage=False).cameras
    here.check_files()
    assert here.source == str(tmp_path / "cam2.avi")
    with pytest.raises(InputError, match=r"cam3\.avi"):
        elsewhere.check_files()


def test_topics_say_where_camera_info_is_and_whether_images_are_rectified(load):
    camera = load(
        data=with_cam2(topic="a/b/image_rect_color/compressed", intrinsics=None, pose="tf")
    ).cameras[1]
    assert (camera.camera_info, camera.rectified) == ("/a/b/camera_info", True)
    assert camera.intrinsics is None and camera.pose is None


def test_thirty_two_cameras_are_the_limit(load):
    data = rig_data(topic="/{}/image_raw")
    data["cameras"] = [data["cameras"][i % 4] | {"name": f"c{i}"} for i in range(33)]
    with pytest.raises(InputError, match="not 33"):
        load(data=data)
    del data["cameras"][0]
    assert len(load(data=data).cameras) == 32


def test_a_saved_rig_loads_the_same_but_holds_no_password(load):
    data = with_cam2(source="rtsp://me:s3cret@localhost/live?token=s3cret", settings={"scale": 0.5})
    document = rig_document(load({"zones": [{"name": "no", "min": [0] * 3, "max": [1] * 3}]}, data))
    assert "s3cret" not in format_yaml(document)
    assert rig_document(load(data=document)) == document


@pytest.mark.parametrize("name", ["bunny", "chair", "dino", "four_people"])
def test_the_real_rigs_load(data, name):
    path = data / "multi" / name / "rig.yaml"
    assert [c.name for c in load_rig(path).cameras] == re.findall(r"name: (\w+)", path.read_text())


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


WHOLE = with_cam2(pose=BODY | {"axes": "body"}, settings={"scale": 0.5}) | {
    "settings": {"fusion": {"min_views": 2}},
    "calibration": {"up": "z"},
    "zones": [{"name": "a", "polygon": [[0, 0], [1, 0], [1, 1]]}],
}
JUNK = [
    None,
    True,
    -1,
    0,
    1e308,
    10**400,
    float("inf"),
    "",
    "x",
    [],
    [[]],
    [1, "a"],
    {},
    {1: 2},
    {"data": None},
]


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@settings(max_examples=250, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(
        [p for p in places(WHOLE) if p and p[:2] not in (("cameras", 2), ("cameras", 3))]
    ),
    st.sampled_from(JUNK),
)
def test_no_wrong_value_gives_anything_but_a_one_line_message(load, place, junk):
    data = target = copy.deepcopy(WHOLE)
    for key in place[:-1]:
        target = target[key]
    target[place[-1]] = junk
    try:
        load(data=data)
    except InputError as error:
        assert "rig.yaml" in str(error) and "\n" not in str(error)


@pytest.mark.parametrize("name", ["cam.yaml", "cam.toml"])
@pytest.mark.parametrize(
    ("text", "named"), [("```\na: 1\n```", "lines with ```"), ("a:\xa0[1\nb: 2]: c", "no-break")]
)
def test_text_pasted_from_a_web_page_is_named(tmp_path, name, text, named):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=named):
        read_calibration(tmp_path / name)
