"""Robots, accepted things and MoveIt's objects over DDS."""

import numpy as np
import pytest
from ros.site import CLOUD, Site, cloud_points
from ros.support import START_NS, STEP_NS, Feeder, diagnosis

from fg_core import messages
from fg_core.sync import SECOND
from fg_ros.interfaces import interface, make
from fg_tools.simulator import Cell
from fg_tools.simulator.cell import floor_pose
from fg_tools.simulator.machines import Arm

SMALL = {"size": (256, 192), "voxel_size": 0.06, "seed": 2, "background_s": 0.48}
JOINTS, POSE = "sensor_msgs/msg/JointState", "geometry_msgs/msg/PoseStamped"


def tell_arm(site, cell, index):
    header = make.header(START_NS + index * STEP_NS, "")
    positions = cell.states(index * STEP_NS / SECOND)["arm"].tolist()
    state = make(JOINTS, header=header, name=list(Arm.joint_names), position=positions)
    site.publisher("/joint_states", JOINTS, depth=200).publish(state)


def turn(pose):
    return make("geometry_msgs/msg/Quaternion", z=pose[5], w=pose[6])


def test_separation_follows_the_state_and_stops_the_robot_when_anything_is_stale(tmp_path):
    cell = Cell(mobile=True, **SMALL)

    def on_topics(rig):
        rig["robots"][0]["urdf"] = "/robot_description"

    with Site() as site:
        description = site.publisher("/robot_description", "std_msgs/msg/String", latched=True)
        description.publish(make("std_msgs/msg/String", data=Arm.urdf()))
        poses = site.publisher("/shuttle/pose", POSE, depth=200)
        joints = site.publisher("/joint_states", JOINTS, depth=200)
        heard = site.listen("/fg3d/separation", "fg3d/msg/Separations")
        factors = site.listen("/fg3d/robots/arm/speed_factor", "std_msgs/msg/Float64")
        markers = site.listen("/fg3d/robot_markers", "visualization_msgs/msg/MarkerArray")
        feeder = Feeder(site, tmp_path, cell, on_topics).start("--set=separation.max_age_s=3")
        site.wait(lambda: poses.get_subscription_count() and joints.get_subscription_count())
        for index in range(-2, 16):
            tell_arm(site, cell, index)
            place = floor_pose(cell.states(index * STEP_NS / SECOND)["shuttle"])
            pose = make(
                "geometry_msgs/msg/Pose", position=make.point(place[:3]), orientation=turn(place)
            )
            poses.publish(
                make(POSE, header=make.header(START_NS + index * STEP_NS, "world"), pose=pose)
            )

        assert feeder.run(15) == 1
        arm, shuttle = messages.read_separations(feeder.answer(heard))
        assert (arm.status, shuttle.status) == ("ok", "ok")
        assert 0.8 < arm.distance_m < feeder.frame.separation_m("arm") + 0.03
        assert arm.speed_factor > 0.5 and site.wait(lambda: factors[-1].data == arm.speed_factor)
        assert {"arm/shape", "arm/separation"} <= {m.ns for m in feeder.answer(markers).markers}

        # By then the arm has left the place where the cameras learned it.
        feeder.run(25)
        arm, _ = messages.read_separations(feeder.answer(heard))
        assert (arm.status, arm.speed_factor) == ("stale", 0) and "/joint_states" in arm.reason
        points = cloud_points(feeder.answer(feeder.clouds))
        assert (np.linalg.norm(points - cell.arm.base, axis=1) < 0.7).sum() > 10
        site.wait(lambda: heard[-1].robots[0].reason == "no images are coming")
        assert diagnosis(site, "fg3d/fusion: arm", "stale")[0].level == b"\x02"


def test_a_base_can_come_from_tf(tmp_path):
    pytest.importorskip("tf2_msgs")
    cell, kind = Cell(arm=False, mobile=True, **SMALL), "tf2_msgs/msg/TFMessage"

    def link(index, parent, child, at):
        header = make.header(START_NS + index * STEP_NS, parent)
        transform = messages.transform_message(make, header, child, np.array(at), np.eye(3))
        return make(kind, transforms=[transform])

    with Site() as site:
        site.publisher("/tf_static", kind, latched=True).publish(
            link(0, "world", "odom", [1.0, 0, 0])
        )
        moving = site.publisher("/tf", kind, depth=200)
        heard = site.listen("/fg3d/separation", "fg3d/msg/Separations")
        feeder = Feeder(
            site, tmp_path, cell, lambda rig: rig["robots"][0].update(base="tf")
        ).start()
        site.wait(moving.get_subscription_count)
        for index in range(12):
            x, y, _ = cell.states(index * STEP_NS / SECOND)["shuttle"]
            moving.publish(link(index, "odom", "base_link", [x - 1, y, 0]))
        assert feeder.run(10) == 1
        assert feeder.answer(heard).robots[0].status == "ok"


@pytest.mark.slow
def test_a_thing_is_accepted_and_a_person_is_not(tmp_path):
    cell = Cell(arm=False, box=0, **SMALL)
    with Site() as site:
        tracks = site.listen("/fg3d/tracks", "fg3d/msg/Tracks3D")
        obstacles = site.listen("/fg3d/obstacles", CLOUD)
        feeder = Feeder(site, tmp_path, cell).start()
        feeder.run(40)
        box, person = sorted(feeder.answer(tracks).tracks, key=lambda track: track.height)
        service = make_client(site, "/fg3d/accept_track", "fg3d/srv/AcceptTrack")

        def accept(track):
            call = service.call_async(service.srv_type.Request(track_id=track.id))
            feeder.run_until(call.done)
            return call.result()

        def on_box(heard):
            feeder.run(2)
            points = cloud_points(feeder.answer(heard))
            return (np.hypot(*(points[:, :2] - (box.position.x, box.position.y)).T) < 0.3).sum()

        assert "has been a person" in accept(person).message
        before = on_box(feeder.clouds)
        assert accept(box).success
        assert on_box(feeder.clouds) == 0 and on_box(obstacles) > 0.8 * before > 50
        assert site.call("/fg3d/release_accepted", "std_srvs/srv/Trigger").success
        assert on_box(feeder.clouds) > 0.8 * before


def make_client(site, name, kind):
    client = site.node.create_client(interface(kind), name)
    site.wait(client.service_is_ready)
    return client


def test_moveit_gets_boxes_that_hold_each_object_until_it_leaves(tmp_path):
    pytest.importorskip("moveit_msgs")
    with Site() as site:
        heard = site.listen("/collision_object", "moveit_msgs/msg/CollisionObject", depth=200)
        feeder = Feeder(site, tmp_path).start("--set=moveit.topic=/collision_object")

        def scene():
            latest = {message.id: message for message in list(heard)}
            return [each for each in latest.values() if each.operation == each.ADD]

        feeder.run_until(lambda: len(scene()) == 2)
        stamp_ns = max(map(messages.stamp_ns, objects := scene()))
        points = cloud_points(site.answer(feeder.clouds, stamp_ns))
        held = np.zeros(len(points), bool)
        for each in objects:
            assert each.header.frame_id == "world" and 1 <= len(each.primitives) <= 6
            for box, pose in zip(each.primitives, each.primitive_poses, strict=True):
                middle = (pose.position.x, pose.position.y, pose.position.z)
                held |= (np.abs(points - middle) < np.divide(box.dimensions, 2) - 0.05).all(axis=1)
        assert held.all()
        feeder.empty = True
        feeder.run_until(lambda: not scene())
