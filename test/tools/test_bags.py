from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin
from sites import (
    CAMERAS,
    FPS,
    START_NS,
    bag_messages,
    box_x,
    fg3d,
    image,
    make,
    refusal,
    rig_data,
    save,
    table,
    write_bag,
    write_video,
)

from fg_core.messages import image_message
from fg_core.rig import load_rig
from fg_tools.sources.sets import open_footage


@pytest.fixture
def rig(tmp_path):
    """Everything about the cameras comes from the bag."""
    data = rig_data(topic="/{}/image_raw", background="{}_empty.png", intrinsics=None, pose="tf")
    return save(data, tmp_path / "ros.yaml")


def positions(folder):
    return np.array(
        [
            [row[key] for key in ("frame", "id", "x", "y", "z")]
            for row in table(Path(folder, "tracks.csv"))
        ],
        float,
    )


def frame_numbers(rig, bag):
    with closing(open_footage(load_rig(rig, footage=False), str(bag)).sets) as sets:
        return [[shot and shot.number for shot in shots.items] for shots in sets]


@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def test_a_bag_gives_the_same_tracks_as_the_same_frames_from_video(site, rig, tmp_path, storage):
    fg3d("run", save(site, tmp_path / "rig.yaml"), "--out", "video")
    fg3d("run", rig, "--bag", write_bag("bag", bag_messages(), storage), "--out", "out")
    assert len(positions("out")) > 15
    np.testing.assert_allclose(positions("out"), positions("video"), atol=2e-3)
    assert float(table(Path("out/tracks.csv"))[-1]["time"]) == START_NS / 1e9 + 2.9


def test_videos_scaled_as_yuv_give_full_masks_and_the_tracks_of_their_full_frames(site, tmp_path):
    for camera in CAMERAS:
        large = [cv2.resize(image(camera, n / FPS), (640, 480)) for n in range(20)]
        write_video(tmp_path / f"{camera.name}.avi", large, codec="mp4v")
        write_video(
            tmp_path / f"{camera.name}_empty.avi",
            [cv2.resize(image(camera), (640, 480))],
            codec="mp4v",
        )
    for entry in site["cameras"]:
        entry |= {"background": f"{entry['name']}_empty.avi", "settings": {"scale": 0.25}}
    rig = save(site, tmp_path / "rig.yaml")
    fg3d("run", rig, "--out", "scaled", "--save-masks")
    fg3d("run", rig, "--out", "full", "--save-bag", "inputs")
    fg3d("run", rig, "--out", "again", "--bag", "full/bag")
    assert len(positions("scaled")) > 10
    np.testing.assert_allclose(positions("scaled"), positions("full"), atol=0.02)
    np.testing.assert_array_equal(positions("again"), positions("full"))
    assert cv2.imread(f"scaled/masks/{CAMERAS[0].name}/000019.png").shape[:2] == (480, 640)


def test_a_saved_bag_holds_the_results_and_reruns_exactly(site, rig, tmp_path):
    fg3d("run", save(site, tmp_path / "rig.yaml"), "--out", "first", "--save-bag", "all")
    for each in (tmp_path / "rig.yaml", rig):
        fg3d("run", each, "--bag", "first/bag", "--out", "again", "--overwrite")
        np.testing.assert_array_equal(positions("again"), positions("first"))
    with AnyReader([Path("first/bag")]) as bag:
        last = {c.topic: bag.deserialize(data, c.msgtype) for c, _, data in bag.messages()}
        assert bag.topics["/fg3d/occupied"].msgcount == 30
    cloud = last["/fg3d/occupied"].data.view("<f4").reshape(-1, 4)
    assert cloud[:, 0].mean() == pytest.approx(box_x(2.9), abs=0.08)
    assert last["/fg3d/tracks"].tracks[0].position.x == pytest.approx(
        positions("first")[-1, 2], abs=1e-3
    )
    assert last["/fg3d/floor"].data.max() == 100


def test_skewed_stamps_and_unequal_rates_make_whole_sets(rig):
    messages = bag_messages(
        skew_s=lambda camera: 0.008 * camera, keep=lambda c, frame: c != 2 or frame % 2 == 0
    )
    assert frame_numbers(rig, write_bag("bag", messages))[4:] == [
        [n, n, n // 2, n] for n in range(4, 30)
    ]


def test_a_camera_that_reached_the_recorder_late_is_in_every_set(rig):
    messages = [(t, logged + 450_000_000 * ("cam2" in t), m) for t, logged, m in bag_messages()]
    bag = write_bag("bag", sorted(messages, key=lambda each: each[1]))
    assert frame_numbers(rig, bag) == [[n] * 4 for n in range(30)]


def test_stamps_that_jump_back_and_a_camera_that_dies_cost_the_others_nothing(rig):
    again = [
        (t, logged + 3 * 10**9, m) for t, logged, m in bag_messages(keep=lambda c, f: c or f < 5)
    ]
    numbers = frame_numbers(rig, write_bag("bag", [*bag_messages(), *again]))
    assert [row[1:] for row in numbers] == [[n] * 3 for n in range(60)]
    assert numbers[34][0] == 34 and numbers[-1][0] is None


def test_a_camera_whose_clock_is_off_is_named(rig, caplog):
    numbers = frame_numbers(
        rig, write_bag("bag", bag_messages(skew_s=lambda camera: -60 * (camera == 2)))
    )
    assert numbers[-1] == [29, 29, None, 29]
    assert "cam3" in caplog.text and "clock" in caplog.text


def test_a_driver_that_sets_no_stamps_is_timed_by_the_recorder(rig):
    messages = [
        (
            topic,
            logged,
            replace(m, header=make.header(0, m.header.frame_id)) if "image" in topic else m,
        )
        for topic, logged, m in bag_messages(5)
    ]
    assert frame_numbers(rig, write_bag("bag", messages)) == [[n] * 4 for n in range(5)]


def test_a_broken_frame_costs_only_its_own_view(rig, caplog):
    messages = list(bag_messages(3))
    broken = [m for topic, _, m in messages if topic == "/cam2/image_raw"][1]
    broken.data = broken.data[:100]
    assert frame_numbers(rig, write_bag("bag", messages)) == [[0] * 4, [1, None, 1, 1], [2] * 4]
    assert "cam2, frame 1" in caplog.text


@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def test_a_bag_without_its_metadata_is_read_from_its_file(rig, tmp_path, storage):
    bag = write_bag(tmp_path / "bag", bag_messages(2), storage)
    (bag / "metadata.yaml").unlink()
    assert frame_numbers(rig, bag) == frame_numbers(rig, next(bag.iterdir())) == [[0] * 4, [1] * 4]


@pytest.mark.parametrize(
    ("dropped", "override", "message"),
    [
        ("/cam2/image_raw", "fps=1", "cam2: bag has no images on /cam2/image_raw"),
        ("/cam2/camera_info", "fps=1", "cam2: bag has no CameraInfo on /cam2/camera_info"),
        ("/tf", "fps=1", "joins cam1_optical to cam1_link, not to world"),
        ("/tf_static", "fps=1", "TF has no frame 'cam1_optical'"),
        ("", "world_frame=map", "not to map: set `world_frame`"),
        (
            "",
            "cameras.cam3.frame=cam3_link",
            "cam3 looks past the volume. Is its pose that of a body frame",
        ),
    ],
)
def test_what_a_bag_lacks_is_named(site, rig, dropped, override, message):
    write_bag("bag", (each for each in bag_messages(2) if each[0] != dropped))
    assert message in refusal("run", rig, "--bag", "bag", "--set", override)


def test_what_is_no_bag_is_refused(rig, tmp_path):
    (tmp_path / "junk.mcap").write_text("junk")
    (tmp_path / "old.bag").touch()
    (tmp_path / "folder").mkdir()
    for name, message in [
        ("gone", "no such"),
        ("junk.mcap", "cannot be read"),
        ("old.bag", "ROS 1"),
        ("folder", "is no bag"),
    ]:
        assert name in (line := refusal("run", rig, "--bag", name)) and message in line


def test_init_drafts_a_rig_from_a_bag(tmp_path):
    assert "fg3d check rig.yaml --bag bag" in fg3d("init", write_bag("bag", bag_messages(2)))
    with closing((footage := open_footage(load_rig("rig.yaml"), "bag")).sets):
        assert [camera.name for camera in footage.rig.cameras] == [
            camera.name for camera in CAMERAS
        ]
        np.testing.assert_allclose(footage.rig.cameras[2].pose.t, CAMERAS[2].pose.t, atol=1e-9)
    grid = footage.rig.grid
    assert (np.less_equal(grid.origin, (-1, -1, 0)) & (grid.end > (1, 1, 2))).all()


def test_a_mono_bag_of_another_size_works_with_a_colour_background(site, rig):
    def grey(topic, message):
        if "image" not in topic:
            return message
        image = cv2.cvtColor(message.data.reshape(120, 160, 3), cv2.COLOR_BGR2GRAY)
        image[message.data[2::3].reshape(120, 160) == 230] = (
            20  # The box, which is as bright as the wall.
        )
        return image_message(make, message.header, cv2.resize(image, (320, 240)))

    messages = ((topic, logged, grey(topic, m)) for topic, logged, m in bag_messages())
    fg3d("run", rig, "--bag", write_bag("bag", messages), "--out", "out")
    frame, track, x, y, _ = positions("out")[-1]
    assert (frame, track) == (29, 1) and np.allclose((x, y), (box_x(2.9), 0), atol=0.1)
