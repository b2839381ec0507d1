import pytest
from sites import rig_data, save

from fg_core.errors import InputError
from fg_core.rig import load_draft, load_rig, rig_document


def test_draft_may_lack_the_volume_and_calibrations(tmp_path):
    data = rig_data(topic="/{}/image_raw")
    del data["volume"], data["cameras"][0]["pose"]
    data["cameras"][1] |= {"pose": "TODO", "intrinsics": "TODO"}
    draft = load_draft(path := save(data, tmp_path / "rig.yaml"))
    assert draft.grid is None
    assert [camera.pose is None for camera in draft.cameras[:3]] == [True, True, False]
    assert [camera.intrinsics is None for camera in draft.cameras[:3]] == [False, True, False]
    with pytest.raises(InputError, match=r"volume: this key is required.*fg3d calibrate"):
        load_rig(path)


def test_draft_written_elsewhere_names_the_same_files(tmp_path):
    (tmp_path / "a.mp4").touch()
    cameras = [
        {"name": "a", "source": "a.mp4", "pose": "tf", "model": "/models/a.npz"},
        {"name": "b", "source": 0},
        {"name": "c", "source": "rtsp://camera/live"},
    ]
    draft = load_draft(save({"cameras": cameras}, tmp_path / "rig.yaml"))
    cameras[0]["source"] = "../../a.mp4"
    assert draft.document_in(tmp_path / "results" / "new") == {"cameras": cameras}


def test_resolved_rig_keeps_time_offsets_and_starts_empty(tmp_path):
    changes = {"starts_empty": True, "cameras.cam2.time_offset_s": -1.25}
    rig = load_rig(save(rig_data(topic="/{}/image_raw"), tmp_path / "rig.yaml"), changes)
    again = load_rig(save(rig_document(rig), tmp_path / "resolved.yaml"))
    assert again.starts_empty
    assert [camera.time_offset_s for camera in again.cameras[:3]] == [0, -1.25, 0]
