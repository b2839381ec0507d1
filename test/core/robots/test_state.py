"""From stamped states to a robot's pose at an image's stamp."""

import math

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from fg_core.errors import InputError
from fg_core.rig.robot_entry import RobotEntry
from fg_core.robots import Robots

POINTER = """<robot name="pointer"><link name="foot"/>
<link name="tip"><collision><origin xyz="1 0 0"/><geometry><sphere radius="0.02"/></geometry>
</collision></link>
<joint name="turn" type="revolute"><parent link="foot"/><child link="tip"/><origin xyz="0 0 1"/>
<axis xyz="0 0 1"/><limit lower="-4" upper="4" effort="1" velocity="1"/></joint></robot>"""
TYPES = get_typestore(Stores.ROS2_JAZZY).types


def pointer(**keys):
    entry = RobotEntry(name="arm", **{"urdf": POINTER, "base": {"position": [0, 0, 0]}} | keys)
    return Robots([entry])


def tip(robots, time_s):
    (pose,) = robots.poses(time_s)
    assert pose.status == "ok", pose.reason
    return pose.spheres[:, :3].mean(axis=0)


def at(angle, x=0.0, y=0.0):
    return pytest.approx([x + math.cos(angle), y + math.sin(angle), 1], abs=0.01)


def header(time_s, frame=""):
    stamp = TYPES["builtin_interfaces/msg/Time"](int(time_s), round(time_s % 1 * 1e9))
    return TYPES["std_msgs/msg/Header"](stamp, frame)


def turn(yaw, sign=1):
    quaternion = sign * np.array([0, 0, math.sin(yaw / 2), math.cos(yaw / 2)])
    return TYPES["geometry_msgs/msg/Quaternion"](*quaternion)


def tf(time_s, parent, child, position, rotation):
    shift = TYPES["geometry_msgs/msg/Vector3"](*position)
    transform = TYPES["geometry_msgs/msg/Transform"](shift, rotation)
    stamped = TYPES["geometry_msgs/msg/TransformStamped"](header(time_s, parent), child, transform)
    return TYPES["tf2_msgs/msg/TFMessage"]([stamped])


def test_states_are_interpolated_the_short_way_and_in_any_order():
    robots = pointer()
    for time_s, angle in ((0.1, -3.0), (0.0, 3.0), (0.2, math.nan)):
        robots["arm"].add_joints(time_s, {"turn": angle, "other": 1.0})
    assert tip(robots, 0.05) == at(math.pi)


def test_the_sweep_holds_every_place_that_the_timing_allows():
    robots = pointer(timing_error_s=0.05, time_offset_s=10.0)
    for time_s in np.arange(0, 1.001, 0.01):
        robots["arm"].add_joints(time_s, {"turn": time_s})
    (pose,) = robots.poses(10.5)
    assert pose.sweeps.mean(axis=0).tolist() == [at(0.45), at(0.55)]
    assert pose.speed_m_s == pytest.approx(1, abs=0.03)
    # After the last state it may have gone on, or stopped.
    (pose,) = robots.poses(11.1)
    assert pose.sweeps.mean(axis=0).tolist() == [at(0.95), at(1.15)]


def test_a_state_is_stale_before_after_and_in_a_gap():
    robots = pointer()
    assert robots.poses(0.0)[0].status == "stale"
    for time_s in (1.0, 1.1, 2.0):
        robots["arm"].add_joints(time_s, {"turn": 0.0})
    statuses = [robots.poses(t)[0].status for t in (0.5, 1.25, 1.35, 1.95, 2.1, 2.3)]
    assert statuses == ["stale", "ok", "stale", "stale", "ok", "stale"]
    assert robots.poses(3.0)[0].reason == "the last state from /joint_states is 1.00 s old"


def test_a_bag_that_loops_starts_afresh():
    robots = pointer()
    for time_s, angle in ((0.0, 1.0), (0.1, 1.0), (50.0, 2.0), (0.05, 0.3)):
        robots["arm"].add_joints(time_s, {"turn": angle})
    assert tip(robots, 0.1) == at(0.3)


def test_everything_can_come_on_topics():
    robots = pointer(urdf="robot_description", base="/pose")
    assert list(robots.topics) == ["/robot_description", "/joint_states", "/pose"]
    assert "URDF" in robots.poses(5.0)[0].reason
    robots.receive("/robot_description", TYPES["std_msgs/msg/String"](POINTER))
    state = TYPES["sensor_msgs/msg/JointState"](header(5.0), ["x", "turn"], [9, 0.5], [], [])
    robots.receive("/joint_states", state)
    pose = TYPES["geometry_msgs/msg/Pose"](TYPES["geometry_msgs/msg/Point"](2, 3, 0), turn(1.0))
    robots.receive("/pose", TYPES["geometry_msgs/msg/PoseStamped"](header(5.0, "world"), pose))
    assert tip(robots, 5.0) == at(1.5, 2, 3)
    robots.receive("/pose", TYPES["geometry_msgs/msg/PoseStamped"](header(5.1, "odom"), pose))
    assert robots.poses(5.1)[0].reason == "/pose is in the frame odom, not world"


def test_base_and_joints_can_come_from_tf():
    robots = pointer(base="tf", joints="tf", frame_prefix="r1/")
    assert list(robots.topics) == ["/tf", "/tf_static"]
    for time_s, sign in ((1.0, 1), (1.2, -1)):
        robots.receive("/tf", tf(time_s, "map", "r1/foot", (time_s, 0, 0), turn(time_s, sign)))
        robots.receive("/tf", tf(time_s, "r1/foot", "/r1/tip", (0, 0, 1), turn(-2 * time_s)))
    assert robots.poses(1.1)[0].reason == "TF does not join r1/foot to world"
    robots.receive("/tf_static", tf(0.0, "map", "world", (0, -5, 0), turn(0)))
    assert tip(robots, 1.1) == at(-1.1, 1.1, 5)
    assert "TF (r1/foot to r1/tip)" in robots.poses(2.0)[0].reason


@pytest.mark.parametrize(
    "text",
    [
        "time,turn\n0,0\n0.1,0.5\n",
        "\ufeffRun 3\r\n\r\nTime;speed;turn\r\n0,1;1;0,5\r\n0,07;1;\r\n0;1;0\r\n;;\r\n",
        '# time, "turn",\n0, 0,\n# pause\n1e-1, "0.5",\n',
        "time\tturn\n0\t0\n0.1\t0.5",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "j.csv").write_bytes(text.encode())
    (tmp_path / "b.csv").write_text("time,x,y,yaw\n0,1,2,0\n0.1,2,2,0.2\n")
    robots = pointer(joints=str(tmp_path / "j.csv"), base=str(tmp_path / "b.csv"))
    assert robots.topics == {}
    assert tip(robots, 0.05) == at(0.35, 1.5, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,0\n", "Begin with the line time,turn"),
        ("time,tune\n0,0\n", "lacks turn"),
        ("time,turn\n", "no complete row"),
        ("time,turn\n0,0\n1,left\n", "line 3: 'left'"),
        ("time,turn\n0,1,0,5\n", "line 2 has more values"),
        ("time,turn\n0,90\n", "turn reaches 90: give radians"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "j.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        pointer(joints=str(tmp_path / "j.csv"))
