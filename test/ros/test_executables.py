"""The nodes' executables, started as `ros2 run` starts them."""

import subprocess
import sys
from pathlib import Path

import pytest
from ros.site import Site, rig_with_topics, write_rig
from ros.support import Feeder, sets, small_room

SCRIPT = Path(__file__).parents[2] / "scripts" / "node"


def executable(folder, name, *parameters):
    """The command of an executable, installed in `folder` as CMake installs it."""
    (folder / name).write_bytes(SCRIPT.read_bytes())
    options = [word for each in parameters for word in ("-p", each)]
    return [sys.executable, folder / name, "--ros-args", *options]


@pytest.mark.slow
def test_the_executables_make_a_graph_that_can_be_renamed_and_remapped(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with Site() as site:
        feeder = Feeder(site, tmp_path, small_room(2, people=1))
        people = site.listen("/people", "fg3d/msg/Tracks3D")
        probabilities = site.listen("/fg3d/cam1/probability", "sensor_msgs/msg/Image")
        shared = ["rig:=~/rig.yaml", f"set:={[each.removeprefix('--set=') for each in sets()]}"]
        first = executable(tmp_path, "camera_node", *shared, "camera_name:=cam1")
        nodes = [
            site.start(*first, "-p", "camera.scale:=0.75", "-r", "__node:=door"),
            site.start(*executable(tmp_path, "camera_node", *shared, "camera_name:=cam2")),
            site.start(*executable(tmp_path, "fusion_node", *shared)),
            site.start(*executable(tmp_path, "tracker_node", *shared), "-r", "tracks:=/people"),
        ]
        site.wait_for_graph(feeder.names)
        assert feeder.run(20) >= 0.9
        assert len(feeder.answer(people).tracks) == 1
        assert feeder.answer(probabilities).width == 192
        names = [name for name in site.node.get_node_names() if not name.endswith("_services")]
        expected = ["camera_cam2", "door", "fusion", "site", "tracker", "tracker_cam1"]
        assert sorted(names) == [*expected, "tracker_cam2"]
        assert [site.stop(node) for node in nodes] == [0] * 4


@pytest.mark.parametrize(
    ("parameters", "named"),
    [([], "-p rig:="), (["rig:=rig.yaml", "camera_name:=door"], "one of cam1, cam2")],
)
def test_an_executable_says_in_one_line_which_parameter_it_needs(tmp_path, parameters, named):
    write_rig(rig_with_topics(small_room(2), tmp_path), tmp_path)
    with Site():
        command = executable(tmp_path, "camera_node", *parameters)
        ended = subprocess.run(command, capture_output=True, text=True, timeout=300)
    [line] = ended.stderr.splitlines()
    assert ended.returncode == 2
    assert named in line
