"""`fg3d run` with robots whose states are in files, and in a bag."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from fg_core import messages
from fg_core.sync import SECOND
from fg_tools.bags.reader import Bag
from fg_tools.simulator import Cell
from fg_tools.simulator.machines import Arm

pytestmark = pytest.mark.slow
STORE = get_typestore(Stores.ROS2_JAZZY)
make = messages.Factory(STORE.types.__getitem__)
FROM_ROS = {"arm.urdf": "robot_description", "arm.joints": "/joint_states", "shuttle.base": "tf"}


def run(*arguments):
    command = [sys.executable, "-m", "fg_cli", "run", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def separations(folder):
    with (folder / "separation.csv").open() as file:
        return list(csv.DictReader(file))


def with_states(cell, images, path):
    """A copy of a bag of images, with the robots' description, joints and TF."""
    source = Bag(images)
    rows = [(ns, topic, message) for topic, ns, message in source.messages(source.types)]
    source.close()
    rows.append((SECOND, "/robot_description", make("std_msgs/msg/String", data=Arm.urdf())))
    for ns in range(-SECOND // 10, 2 * SECOND, SECOND // 50):
        states, header, none = cell.states(ns / SECOND), make.header(ns, "world"), np.zeros(0)
        joints = {"name": list(Arm.joint_names), "position": states["arm"].round(5)}
        state = make(
            "sensor_msgs/msg/JointState", header=header, **joints, velocity=none, effort=none
        )
        place = np.array([*states["shuttle"][:2].round(5), 0])
        link = messages.transform_message(make, header, "base_link", place, np.eye(3))
        rows.append((max(ns, 0), "/joint_states", state))
        rows.append((max(ns, 0), "/tf", make("tf2_msgs/msg/TFMessage", transforms=[link])))
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        kinds = {topic: message.__msgtype__ for _, topic, message in rows}
        topics = {t: bag.add_connection(t, kind, typestore=STORE) for t, kind in kinds.items()}
        for ns, topic, message in sorted(rows, key=lambda row: row[0]):
            bag.write(topics[topic], ns, STORE.serialize_cdr(message, kinds[topic]))
    return path


def test_states_in_files_and_in_a_bag_give_the_same_separation(tmp_path):
    cell = Cell(mobile=True, size=(320, 240), fps=10, duration_s=1.5, background_s=1.2)
    rig = cell.write(tmp_path / "cell", truth=False)
    done = run(rig, "--out", tmp_path / "files", "--save-bag", "inputs")
    assert done.returncode == 0, done.stderr
    rows = separations(tmp_path / "files")
    assert [(row["frame"], row["robot"], row["status"]) for row in rows] == [
        (str(frame), robot, "ok") for frame in range(15) for robot in ("arm", "shuttle")
    ]
    assert 0.8 < float(rows[-2]["distance_m"]) < cell.frame(14).separation_m("arm") + 0.03
    assert json.loads((tmp_path / "files/summary.json").read_text())["robots"]["arm"]["ok"] == 15

    options = [f"--set=robots.{key}={value}" for key, value in FROM_ROS.items()]
    assert "give a bag" in run(rig, *options, "--out", tmp_path / "refused").stderr
    bag = with_states(cell, tmp_path / "files/bag", tmp_path / "bag")
    done = run(rig, *options, "--bag", bag, "--out", tmp_path / "from_bag")
    assert done.returncode == 0, done.stderr
    assert separations(tmp_path / "from_bag") == rows
