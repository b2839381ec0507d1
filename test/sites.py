"""A small site for tests: four cameras around a box that moves, as files or as a bag."""

import csv
from itertools import product

import cv2
import numpy as np
from click.testing import CliRunner
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from fg_cli.main import cli
from fg_core.camera import Camera, Intrinsics, Pose
from fg_core.documents import format_yaml
from fg_core.messages import Factory, image_message

FPS = 10
K = np.array([[130.0, 0, 79.5], [0, 130, 59.5], [0, 0, 1]])
STORE = get_typestore(Stores.ROS2_JAZZY)
make = Factory(STORE.types.__getitem__)


def looking(position, target=(0, 0, 0.8)):
    forward = np.subtract(target, position) / np.linalg.norm(np.subtract(target, position))
    right = np.cross(forward, [0, 0, 1])
    right /= np.linalg.norm(right)
    R = np.array([right, np.cross(forward, right), forward])
    return Pose(R, -R @ position)


CAMERAS = [
    Camera(f"cam{i + 1}", Intrinsics(160, 120, K, "plumb_bob", np.zeros(5)), looking(position))
    for i, position in enumerate([(3, 2, 2.5), (-2.5, 3, 2.4), (-3, -2, 2.6), (2, -3.2, 2.3)])
]


def box_x(time_s):
    return -0.6 + 0.4 * time_s


def mask(camera, time_s):
    x = box_x(time_s)
    corners = np.array(list(product((x - 0.2, x + 0.2), (-0.2, 0.2), (0, 1.6))))
    hull = cv2.convexHull(np.round(camera.project(corners) * 16).astype(np.int32))
    return cv2.fillConvexPoly(np.zeros((120, 160), np.uint8), hull, 255, shift=4)


def image(camera, time_s=None):
    """The empty room if there is no time."""
    wall = np.random.default_rng(int(camera.name[3:])).integers(90, 150, (15, 20, 3), np.uint8)
    picture = cv2.resize(wall, (160, 120))
    if time_s is not None:
        picture[mask(camera, time_s) > 0] = (30, 40, 230)
    return picture


def rig_data(**keys):
    """Each of `keys` is added to every camera, with its name in place of {}."""
    return {
        "volume": {"min": [-1.2, -1.2, 0], "max": [1.2, 1.2, 2], "voxel_size": 0.05},
        "fps": FPS,
        "cameras": [
            {
                "name": c.name,
                "intrinsics": {"width": 160, "height": 120, "K": K.tolist()},
                "pose": {"R": c.pose.R.tolist(), "t": c.pose.t.tolist()},
                **{key: value and value.format(c.name) for key, value in keys.items()},
            }
            for c in CAMERAS
        ],
    }


def save(data, path):
    path.write_text(format_yaml(data), encoding="utf-8")
    return path


def write_video(path, images, fps=FPS, codec="FFV1"):
    images = list(images)
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), fps, images[0].shape[1::-1])
    for each in images:
        video.write(each)
    video.release()
    return path


def write_site(folder, frames=30):
    """Lossless videos and empty-room images; returns the rig's data."""
    for camera in CAMERAS:
        write_video(folder / f"{camera.name}.avi", (image(camera, i / FPS) for i in range(frames)))
        cv2.imwrite(str(folder / f"{camera.name}_empty.png"), image(camera))
    data = rig_data(source="{}.avi", background="{}_empty.png")
    del data["fps"]
    return data


def camera_info(header=None, size=(160, 120), k=K, **fields):
    roi = dict(
        zip(("x_offset", "y_offset", "width", "height"), fields.pop("roi", [0] * 4), strict=True)
    )
    roi["do_rectify"] = fields.pop("do_rectify", False)
    defaults = {
        "distortion_model": "plumb_bob",
        "d": np.zeros(5),
        "r": np.eye(3).ravel(),
        "p": np.column_stack([k, np.zeros(3)]).ravel(),
        "binning_x": 0,
        "binning_y": 0,
    }
    return make(
        "sensor_msgs/msg/CameraInfo",
        header=header or make.header(0, ""),
        width=size[0],
        height=size[1],
        k=k.ravel(),
        roi=make("sensor_msgs/msg/RegionOfInterest", **roi),
        **defaults | fields,
    )


def link(parent, child, rotation, position):
    x, y, z, w = Rotation.from_matrix(rotation).as_quat()
    turn = make("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=w)
    return make(
        "geometry_msgs/msg/TransformStamped",
        header=make.header(0, parent),
        child_frame_id=child,
        transform=make(
            "geometry_msgs/msg/Transform", translation=make.vector(position), rotation=turn
        ),
    )


START_NS = 1_700_000_000 * 10**9
BODY_FROM_OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def bag_messages(frames=30, skew_s=lambda camera: 0, keep=lambda camera, frame: True):
    """(topic, log time, message), with each camera's body frame between the world and its own."""
    for c in CAMERAS:
        body = link("world", f"{c.name}_link", c.pose.R.T @ BODY_FROM_OPTICAL.T, c.pose.position)
        optical = link(f"{c.name}_link", f"{c.name}_optical", BODY_FROM_OPTICAL, (0, 0, 0))
        yield "/tf", START_NS, make("tf2_msgs/msg/TFMessage", transforms=[body])
        yield "/tf_static", START_NS, make("tf2_msgs/msg/TFMessage", transforms=[optical])
    for frame, (index, c) in product(range(frames), enumerate(CAMERAS)):
        if keep(index, frame):
            logged_ns = START_NS + frame * 10**9 // FPS
            header = make.header(logged_ns + round(skew_s(index) * 1e9), f"{c.name}_optical")
            yield f"/{c.name}/camera_info", logged_ns, camera_info(header)
            yield (
                f"/{c.name}/image_raw",
                logged_ns,
                image_message(make, header, image(c, frame / FPS)),
            )


def write_bag(path, messages, storage=StoragePlugin.MCAP):
    connections = {}
    with Writer(path, version=8, storage_plugin=storage) as writer:
        for topic, logged_ns, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
            writer.write(connections[topic], logged_ns, STORE.serialize_cdr(message, kind))
    return path


def fg3d(*arguments, status=0):
    """What the command prints."""
    result = CliRunner().invoke(cli, [str(each) for each in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def refusal(*arguments):
    lines = fg3d(*arguments, status=1).strip().splitlines()
    assert len(lines) == 1, lines
    return lines[0]


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
