"""The launch files, under the real `ros2 launch`, from a sourced colcon workspace."""

import re
import shutil
import subprocess
from pathlib import Path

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
LAUNCH = ["ros2", "launch", "--noninteractive"]
PARAMETERS = "/**:\n  ros__parameters:\n    camera.scale: 0.25\n"
ROBOT = """
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, LogInfo
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import PushRosNamespace
from launch_ros.substitutions import FindPackageShare

def generate_launch_description():
    room = PathJoinSubstitution([FindPackageShare("fg3d"), "launch", "room.launch.py"])
    return LaunchDescription([
        # As nav2_bringup declares them.
        DeclareLaunchArgument("namespace", default_value="robot1"),
        DeclareLaunchArgument("params_file", default_value="nav2.yaml"),
        GroupAction([
            PushRosNamespace("hall"),
            IncludeLaunchDescription(room, launch_arguments={"rig": "rig.yaml"}.items()),
            DeclareLaunchArgument("use_sim_time", default_value="theirs"),
            LogInfo(msg=["use_sim_time is ", LaunchConfiguration("use_sim_time")]),
        ]),
    ])
"""


def test_room_launch_runs_respawns_and_stops_a_node_for_each_executable(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "params.yaml").write_text(PARAMETERS)
    with Site() as site, (tmp_path / "log").open("wb") as log:
        feeder = Feeder(site, tmp_path, small_room(3))
        probabilities = site.listen("/fg3d/cam1/probability", "sensor_msgs/msg/Image")
        settings = " ".join(option.removeprefix("--set=") for option in sets())
        arguments = ["rig:=~/rig.yaml", f"set:={settings}", "use_sim_time:=true"]
        command = [*LAUNCH, "fg3d", "room.launch.py", *arguments, "params_file:=~/params.yaml"]
        feeder.start(command=command, stdout=log, stderr=log)
        assert feeder.run(20) >= 0.9
        assert feeder.answer(probabilities).width == 64
        assert site.node.count_subscribers("/clock") == 8

        second = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert second.returncode != 0
        assert "another fg3d graph" in second.stderr

        before = site.node_processes()
        before["fusion"].kill()
        since_ns = feeder.stamp_ns
        feeder.run_until(
            lambda: messages.stamp_ns(feeder.clouds[-1]) > since_ns and feeder.clouds[-1].width
        )
        nodes = site.node_processes()
        assert [name for name in before if nodes[name] != before[name]] == ["fusion"]
        assert site.stop(feeder.process) == 0
    assert not any(node.is_running() for node in nodes.values())
    said = (tmp_path / "log").read_text()
    assert said.count("finished cleanly") == 5
    assert "Traceback" not in said


def test_included_after_nav2_it_takes_a_pushed_namespace_and_none_of_nav2s_arguments(tmp_path):
    (tmp_path / "robot.launch.py").write_text(ROBOT)
    (tmp_path / "nav2.yaml").write_text(PARAMETERS)
    with Site() as site, (tmp_path / "log").open("wb") as log:
        feeder = Feeder(site, tmp_path, small_room(2))
        probabilities = site.listen("/hall/fg3d/cam1/probability", "sensor_msgs/msg/Image")
        command = [*LAUNCH, "robot.launch.py", "namespace:=robot2"]
        feeder.start(command=command, stdout=log, stderr=log)
        assert feeder.run_until(lambda: probabilities)[-1].width > 64
    assert "use_sim_time is theirs" in (tmp_path / "log").read_text()


def test_the_manuals_own_launch_file_runs(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "nodes.md").read_text(encoding="utf-8")
    [example] = re.findall(r"```python\n(from launch .*?)```", page, re.DOTALL)
    (tmp_path / "own.launch.py").write_text(example)
    with Site() as site:
        people = site.listen("/fg3d/people", "fg3d/msg/Tracks3D")
        feeder = Feeder(site, tmp_path, small_room(3)).start(command=[*LAUNCH, "own.launch.py"])
        feeder.run_until(lambda: people and len(people[-1].tracks) == 2)
        kind, names = "rcl_interfaces/srv/GetParameters", ["tracking.max_coast_s"]
        [value] = site.call("/fg3d/tracker/get_parameters", kind, names=names).values
        assert value.double_value == 2


def test_demo_launch_tracks_the_simulated_people_in_a_namespace():
    with Site() as site:
        tracks = site.listen("/lab/tracks", "fg3d/msg/Tracks3D")
        clouds = site.listen("/lab/occupied", CLOUD, lambda cloud: cloud.width)
        site.start(*LAUNCH, "fg3d", "demo.launch.py", "namespace:=lab")
        site.wait(lambda: sum(len(m.tracks) == 3 for m in tracks) > 25, 900)
        assert max(clouds) > 5000


def test_a_bad_rig_stops_the_launch_with_the_reason():
    command = [*LAUNCH, "fg3d", "room.launch.py", "rig:=nowhere.yaml"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode != 0
    assert "nowhere.yaml" in ended.stderr
    assert "Traceback" not in ended.stdout + ended.stderr
