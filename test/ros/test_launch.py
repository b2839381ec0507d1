"""The launch files, under the real `ros2 launch`, from a sourced colcon workspace."""

import shutil
import subprocess

import pytest
from ros.site import CLOUD, Site
from ros.support import Feeder, sets, small_room

from fg_core import messages


def is_in_a_workspace():
    ask = ["ros2", "pkg", "executables", "fg3d"]
    return shutil.which("ros2") and subprocess.run(ask, capture_output=True).stdout


pytestmark = pytest.mark.skipif(
    not is_in_a_workspace(), reason="needs ros2 launch and colcon build"
)
LAUNCH = ["ros2", "launch", "--noninteractive", "fg3d"]


def test_room_launch_runs_restarts_and_stops_the_graph(tmp_path):
    (tmp_path / "params.yaml").write_text("/**:\n  ros__parameters:\n    camera.scale: 0.25\n")
    with Site() as site, (tmp_path / "log").open("wb") as log:
        feeder = Feeder(site, tmp_path, small_room(3))
        probabilities = site.listen("/fg3d/cam1/probability", "sensor_msgs/msg/Image")
        settings = " ".join(option.removeprefix("--set=") for option in sets())
        arguments = [f"rig:={feeder.rig_path}", f"set:={settings}", "use_sim_time:=true"]
        command = [*LAUNCH, "room.launch.py", *arguments, f"params_file:={tmp_path}/params.yaml"]
        feeder.start(command=command, stdout=log, stderr=log)
        assert feeder.run(20) == 1
        assert feeder.answer(probabilities).width == 64
        assert site.node.count_subscribers("/clock") >= 5

        site.node_processes()["fusion"].kill()
        since_ns = feeder.stamp_ns
        feeder.run_until(
            lambda: messages.stamp_ns(feeder.clouds[-1]) > since_ns and feeder.clouds[-1].width
        )
        nodes = list(site.node_processes().values())
        assert site.stop(feeder.process) == 0
    assert not any(node.is_running() for node in nodes)
    said = (tmp_path / "log").read_text()
    assert said.count("finished cleanly") == 1
    assert "Traceback" not in said


def test_demo_launch_tracks_the_simulated_people_in_a_namespace():
    with Site() as site:
        tracks = site.listen("/lab/tracks", "fg3d/msg/Tracks3D")
        clouds = site.listen("/lab/occupied", CLOUD, lambda cloud: cloud.width)
        site.start(*LAUNCH, "demo.launch.py", "namespace:=lab")
        site.wait(lambda: sum(len(m.tracks) == 3 for m in tracks) > 25, 900)
        assert max(clouds) > 5000


def test_a_bad_rig_stops_the_launch_with_the_reason():
    command = [*LAUNCH, "room.launch.py", "rig:=nowhere.yaml"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode != 0
    assert "nowhere.yaml" in ended.stderr
    assert "Traceback" not in ended.stdout + ended.stderr
