"""Robots in a rig file."""

import pytest

from fg_core.documents import format_yaml
from fg_core.errors import InputError
from fg_core.rig import load_draft, load_rig, rig_document

ARM = {"name": "arm", "urdf": "arm.urdf", "base": {"position": [2, 2, 0.8]}, "joints": "j.csv"}
CART = {"name": "cart", "footprint": [[0, 0], [1, 0], [0, 1]], "height_m": 0.4, "base": "TF"}


def written(folder, site, *robots):
    (folder / "rig.yaml").write_text(format_yaml(site | {"robots": list(robots)}))
    return folder / "rig.yaml"


def test_robots_are_read_set_saved_and_moved(tmp_path, site):
    path = written(tmp_path, site, ARM | {"packages": {"kit": "kit"}, "carries": None}, CART)
    rig = load_rig(path, {"robots.arm.stopping_time_s": 0.3})
    arm, cart = rig.robots
    assert (arm.urdf, arm.packages) == (str(tmp_path / "arm.urdf"), {"kit": str(tmp_path / "kit")})
    assert (arm.stopping_time_s, cart.base) == (0.3, "tf")
    assert str(tmp_path / "j.csv") in rig.files()
    moved = load_draft(path).document_in(tmp_path / "out")["robots"][0]
    assert (moved["urdf"], moved["packages"]) == ("../arm.urdf", {"kit": "../kit"})
    path.write_text(format_yaml(rig_document(rig)))
    assert [each.model_dump() for each in load_rig(path).robots] == [
        each.model_dump() for each in rig.robots
    ]


@pytest.mark.parametrize(
    ("robots", "message"),
    [
        ([ARM | {"height_m": 1}], "either a urdf, or a footprint"),
        ([ARM | {"base": None}], "robots.arm.base: this key is required"),
        ([ARM | {"base": {"position": [0, 0, 0], "orientation": [0] * 4}}], "no unit quaternion"),
        ([ARM | {"base": {"postion": [0, 0, 0]}}], "postion: unknown key"),
        ([ARM | {"joint": "j.csv"}], "Did you mean joints"),
        ([ARM, ARM], "two are named arm"),
    ],
)
def test_a_faulty_entry_is_refused_with_its_cause(tmp_path, site, robots, message):
    with pytest.raises(InputError, match=message):
        load_rig(written(tmp_path, site, *robots))
