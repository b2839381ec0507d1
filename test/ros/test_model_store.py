"""What a restarted camera starts from."""

import os
from dataclasses import replace

import cv2
import numpy as np
import pytest
import sites

from fg_core.camera import Pose
from fg_core.errors import InputError
from fg_core.rig import load_rig
from fg_ros.model_store import ModelStore

WALL = sites.image(sites.CAMERAS[0])


@pytest.fixture(autouse=True)
def ros_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros"))
    return tmp_path / "ros"


@pytest.fixture
def open_store(tmp_path):
    """Makes the store of the first camera, as each start of its node does."""
    path = sites.save(sites.rig_data(topic="/{}/image_raw"), tmp_path / "rig.yaml")
    cv2.imwrite(str(tmp_path / "wall.png"), WALL)

    def store(rig_path=path, namespace="/fg3d", simulated=False, starts_empty=False, **changes):
        rig = replace(load_rig(path), starts_empty=starts_empty)
        return ModelStore(rig_path, rig, replace(rig.cameras[0], **changes), namespace, simulated)

    return store


def watching(store, vouch):
    stage = store.open_stage()
    for number in range(3):
        stage.finish(stage.classify(WALL, number / 25))
    if vouch:
        stage.vouch()
    return stage


@pytest.mark.parametrize("named", [False, True])
def test_only_a_vouched_model_is_kept_for_the_next_start(open_store, tmp_path, named):
    camera = {"model": str(tmp_path / "door.npz")} if named else {}
    store = open_store(**camera)
    unvouched = watching(store, vouch=False)
    store.keep(unvouched)
    assert not store.path.exists()

    store.keep(vouched := watching(store, vouch=True))
    store.keep(unvouched)
    restarted = open_store(**camera).open_stage()
    assert restarted.vouched
    np.testing.assert_array_equal(restarted.background(), vouched.background())


def test_another_rig_camera_or_calibration_does_not_load_the_model(
    open_store, tmp_path, monkeypatch
):
    open_store().keep(watching(open_store(), vouch=True))
    camera = sites.CAMERAS[0]
    others = [
        {"rig_path": tmp_path / "other.yaml"},
        {"namespace": "/lab"},
        {"simulated": True},
        {"name": "door"},
        {"topic": "/door/image_raw"},
        {"pose": Pose(camera.pose.R, camera.pose.t + 0.01)},
        {"intrinsics": camera.intrinsics.resized(320, 240)},
    ]
    assert [other for other in others if open_store(**other).open_stage().vouched] == []
    assert open_store().open_stage().vouched
    monkeypatch.setenv("ROS_DOMAIN_ID", "101")
    assert not open_store().open_stage().vouched


def test_new_background_footage_wins_over_a_saved_model(open_store, tmp_path):
    footage = str(tmp_path / "wall.png")
    store = open_store(background=footage)
    store.keep(store.open_stage())
    cv2.imwrite(footage, 255 - WALL)
    os.utime(footage, (1, 1))
    assert open_store(background=footage).open_stage().background().mean() == pytest.approx(
        255 - WALL.mean(), abs=2
    )


@pytest.mark.parametrize("vouches", [{"background": "wall.png"}, {"starts_empty": True}])
def test_a_recording_that_vouches_for_itself_leaves_nothing(open_store, ros_home, vouches):
    store = open_store(topic=None, source="wall.png", **vouches)
    store.keep(watching(store, vouch=True))
    assert not ros_home.exists()


@pytest.mark.parametrize("named", [False, True])
def test_a_reset_outlasts_a_restart_and_destroys_nothing(open_store, tmp_path, named):
    camera = {"background": "wall.png"} | ({"model": str(tmp_path / "door.npz")} if named else {})
    store = open_store(**camera)
    store.keep(store.open_stage())
    saved = store.path.read_bytes()
    store.note_reset()

    restarted = open_store(**camera)
    assert restarted.open_stage().model is None
    assert store.path.read_bytes() == saved
    restarted.keep(watching(restarted, vouch=True))
    assert open_store(**camera).open_stage().vouched


def test_save_model_does_not_replace_a_vouched_model_by_an_unvouched_one(open_store):
    store = open_store()
    unvouched = watching(store, vouch=False)
    store.save(watching(store, vouch=True))
    saved = store.requested_path.read_bytes()
    with pytest.raises(InputError, match="room_is_empty"):
        store.save(unvouched)
    assert store.requested_path.read_bytes() == saved


def test_a_damaged_file_that_the_user_never_named_does_not_stop_the_start(open_store, caplog):
    store = open_store()
    store.keep(watching(store, vouch=True))
    store.path.write_bytes(store.path.read_bytes()[:500])
    assert not open_store().open_stage().vouched
    assert "damaged" in caplog.text
    store.keep(watching(store, vouch=True))
    assert open_store().open_stage().vouched
