from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sites import CAMERAS, K, fg3d, image, refusal, save, write_video
from streams import UsbBus

from fg_core.calibration.conventions import likely_up
from fg_core.camera import Pose
from fg_core.rig import load_draft, load_rig


def touch_footage(*names):
    for name in map(Path, names):
        name.parent.mkdir(parents=True, exist_ok=True)
        if name.suffix == ".png":
            cv2.imwrite(str(name), image(CAMERAS[0]))
        else:
            write_video(name, [image(CAMERAS[0])] * 2, codec="mp4v")


def write_calibration(name, camera=None):
    data = {"image_width": 160, "image_height": 120, "camera_matrix": K.tolist()}
    if camera:
        data |= {"R": camera.pose.R.tolist(), "T": camera.pose.t.tolist()}
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return save(data, Path(name))


def drafted(*keys):
    cameras = load_draft("rig.yaml").document["cameras"]
    return {camera["name"]: tuple(camera.get(key) for key in keys) for camera in cameras}


def test_videos_give_a_draft_for_calibration():
    names = ["walk_door.mp4", "walk_window.mp4", "empty_window.mp4"]
    touch_footage(*names)
    assert "Then: fg3d calibrate --height METRES rig.yaml" in fg3d("init", *names)
    assert drafted("source", "background") == {
        "door": ("walk_door.mp4", None),
        "window": ("walk_window.mp4", "empty_window.mp4"),
    }
    assert load_draft("rig.yaml").grid is None


@pytest.mark.parametrize(
    ("source", "background", "other"),
    [
        ("site/cam{}.mp4", "site/cam{}_empty.png", "site/._cam{}.mp4"),
        ("site/cam{}/video.avi", "site/cam{}/background.avi", "site/cam{}/checkerboard.avi"),
        ("site/walk/{}.mov", "site/empty/camera_0{}.mov", "site/masks/{}.mov"),
        ("site/walk/cam{}.mp4", "site/empty/cam{}.png", "site/cam{}.png"),
    ],
)
def test_folder_gives_a_camera_for_each_video(source, background, other):
    numbers = (1, 2, 10)
    touch_footage(*(each.format(n) for each in (source, background, other) for n in numbers))
    fg3d("init", "site")
    assert list(drafted("source", "background").items()) == [
        (f"cam{n}", (source.format(n), background.format(n))) for n in numbers
    ]


def test_folders_of_frames_are_cameras():
    touch_footage(*(f"site/{name}/{n}.png" for name in ("left", "right") for n in range(10)))
    fg3d("init", "site")
    assert drafted("source") == {"left": ("site/left",), "right": ("site/right",)}


def test_devices_and_streams_give_a_draft_that_keeps_the_password_private(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", bus := UsbBus())
    bus.SIZES, bus.unplugged = ((640, 480),), {2}
    url = "rtsp://admin:Zq1/Zq2@door.test/live"  # It is not opened.
    output = fg3d("init", "0", "/dev/video2", url)
    assert "Zq" not in output and "cannot open /dev/video2" in output
    assert drafted("source", "capture") == {
        "cam0": ("0", {"width": 640, "height": 480}),
        "cam2": ("/dev/video2", {"width": 1280, "height": 720}),
        "door": (url, None),
    }
    assert Path("rig.yaml").stat().st_mode & 0o077 == 0 and not bus.reserved


@pytest.mark.parametrize("calibration", ["site/calib/cam{}.yaml", "site/calib/cam{}/config.yaml"])
def test_videos_in_a_folder_beside_the_calibrations_are_found(calibration):
    touch_footage(*(f"site/videos/take1/cam_{n}.mp4" for n in (1, 2, 3, 4, 11)))
    files = [write_calibration(calibration.format(n + 1), c) for n, c in enumerate(CAMERAS)]
    assert "Then: fg3d check" in fg3d("init", *files)
    sources = [Path(camera.source).name for camera in load_rig("rig.yaml").cameras]
    assert sources == [f"cam_{n}.mp4" for n in (1, 2, 3, 4)]


def test_videos_take_the_lenses_that_carry_their_names():
    touch_footage("a/window.mp4", "a/door.mp4", "a/top.mp4")
    fg3d("init", "a", write_calibration("door.yaml"), write_calibration("window.yaml"))
    assert drafted("intrinsics") == {
        "door": ("door.yaml",),
        "top": (None,),
        "window": ("window.yaml",),
    }


def test_what_cannot_be_a_camera_is_named():
    Path("nothing").mkdir()
    Path("text.mp4").write_text("text")
    assert "nothing holds no videos" in refusal("init", "nothing")
    assert "text.mp4 is not a video" in refusal("init", "text.mp4")
    assert "gone.mp4: no such file" in refusal("init", "gone.mp4")
    assert "rtsp:/***@door.test is neither" in refusal("init", "rtsp:/me:Zq@door.test")
    assert "no YAML file" in refusal("init", "0", "--out", "text.mp4", "--overwrite")
    assert not Path("rig.yaml").exists()


@pytest.mark.parametrize("rolls", [(90, 90, 90, 90), (180, 180, 180, 180), (0, 90, 180, 270)])
def test_up_axis_is_found_with_cameras_on_their_side_or_upside_down(rolls):
    turns = Rotation.from_euler("z", np.array(rolls)[:, None], degrees=True).as_matrix()
    poses = [Pose(t @ c.pose.R, t @ c.pose.t) for t, c in zip(turns, CAMERAS, strict=True)]
    assert likely_up(poses) == "z"
    assert likely_up([Pose(p.R * [1, -1, -1], p.t) for p in poses]) == "-z"


@pytest.mark.parametrize(
    ("name", "camera", "source", "background"),
    [
        ("chair", "cam2", "cam2/video.avi", "cam2/background.avi"),
        ("terrace", "cam2", "cam2/frames", "cam2/empty"),
    ],
)
def test_real_folders_are_understood(data, name, camera, source, background):
    fg3d("init", folder := data / "multi" / name)
    found = {each.name: each for each in load_draft("rig.yaml").cameras}
    assert len(found) == 4
    assert Path(found[camera].source).samefile(folder / source)
    assert Path(found[camera].background).samefile(folder / background)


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
    assert "No problem found" in fg3d("check", "rig.yaml", "--duration", 0.2)
    for path in [*(data / "calibration").glob("[krt]*/*"), *(data / "calibration").glob("*/*.xml")]:
        assert "Wrote" in fg3d("init", path, "--overwrite")
