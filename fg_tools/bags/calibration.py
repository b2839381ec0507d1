"""A rig's topics, CameraInfo and TF, looked up in a bag."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fg_core.calibration.checked import compose, invert
from fg_core.calibration.conventions import converted
from fg_core.calibration.ros import intrinsics_from_info, pose_from_transform, rectification
from fg_core.camera import Pose
from fg_core.errors import InputError
from fg_core.placement import check_layout
from fg_core.rig import Rig, RigCamera
from fg_core.topics import info_topic
from fg_core.validation import suggestion, within
from fg_tools.bags.reader import IMAGE_TYPES, INFO_TYPE, TF_TYPE, Bag


class TfTree:
    """A bag's TF tree. The cameras are fixed, so the first transform of each frame serves."""

    def __init__(self, bag: Bag) -> None:
        self._links: dict[str, tuple[str, Any]] = {}
        topics = bag.topics(TF_TYPE)
        for _, _, message in bag.messages([t for t in topics if t.endswith("_static")]):
            self._add(message)
        self._unread = bag.messages([t for t in topics if not t.endswith("_static")])

    def pose(self, frame: str, world: str) -> Pose:
        """The transform from `world` to `frame`."""
        while self.root(frame) != self.root(world):
            if (entry := next(self._unread, None)) is None:
                raise InputError(self._why_not(frame, world))
            self._add(entry[2])
        return compose(self._from_root(frame), invert(self._from_root(world)))

    def read_all(self) -> None:
        """Take in the moving frames too, which are otherwise read only as far as needed."""
        for _, _, message in self._unread:
            self._add(message)

    def root(self, frame: str) -> str:
        """The top of the tree that holds `frame`."""
        return self.ancestry(frame)[-1]

    def ancestry(self, frame: str) -> list[str]:
        """`frame`, its parent, and so on."""
        line = [frame]
        while line[-1] in self._links and self._links[line[-1]][0] not in line:
            line.append(self._links[line[-1]][0])
        return line

    def _add(self, message: Any) -> None:
        for link in message.transforms if message else ():
            parent, child = link.header.frame_id.lstrip("/"), link.child_frame_id.lstrip("/")
            self._links.setdefault(child, (parent, link.transform))

    def _from_root(self, frame: str) -> Pose:
        pose = Pose(np.eye(3), np.zeros(3))
        for child in self.ancestry(frame)[:-1]:
            with within(f"the transform of {child}"):
                pose = compose(pose, pose_from_transform(self._links[child][1]))
        return pose

    def _why_not(self, frame: str, world: str) -> str:
        if not self._links:
            return "its pose is `tf`, but the bag has no transforms: record /tf_static and /tf"
        if frame not in self._links:
            return f"TF has no frame {frame!r}; set `frame`. {suggestion(frame, self._links)}"
        return (
            f"the bag's TF joins {frame} to {self.root(frame)}, not to {world}: set `world_frame`"
        )


def header_frame(bag: Bag, topic: str) -> str:
    """The frame that a topic's messages name."""
    message = bag.first(topic)
    return message.header.frame_id.lstrip("/") if message else ""


def completed(rig: Rig, bag: Bag) -> Rig:
    """`rig` with each camera's topic in the bag, and the calibration that it left to ROS."""
    cameras = cameras_in_bag(rig.cameras, bag, rig.world_frame, required=True)
    check_layout([camera.calibrated() for camera in cameras], rig.grid)
    for camera in cameras:
        camera.calibrated(grid=rig.grid)
    return replace(rig, cameras=cameras)


def cameras_in_bag(
    cameras: Sequence[RigCamera], bag: Bag, world_frame: str, required: bool
) -> tuple[RigCamera, ...]:
    """`cameras` with their topics, and with the intrinsics and poses that they left to ROS.

    What the bag does not have either is an error if `required`, and otherwise stays None.
    """
    tree = TfTree(bag) if any(camera.pose is None for camera in cameras) else None
    tolerated = () if required else (InputError,)
    found = []
    for camera in cameras:
        with within(camera.name):
            topic = _image_topic(camera, bag)
            camera = replace(camera, topic=topic)
            with suppress(*tolerated):
                if camera.intrinsics is None:
                    info = _info(bag, camera.camera_info or info_topic(topic))
                    camera = replace(
                        camera,
                        intrinsics=intrinsics_from_info(info, camera.rectified),
                        rectification=rectification(info.r) if camera.rectified else None,
                    )
            with suppress(*tolerated):
                if tree and camera.pose is None:
                    pose = tree.pose(camera.frame or header_frame(bag, topic), world_frame)
                    camera = replace(camera, pose=converted(pose, axes=camera.axes))
        if camera.intrinsics and camera.pose:
            camera = replace(camera, pose=camera.calibrated().pose, rectification=None)
        found.append(camera)
    return tuple(found)


def _image_topic(camera: RigCamera, bag: Bag) -> str:
    """As stated or compressed; if none is stated, the only one with the camera's name in it."""
    topics = bag.topics(*IMAGE_TYPES)
    if not topics:
        raise InputError(f"{bag.path} holds no Image or CompressedImage messages")
    wanted = camera.topic or f"/{camera.name}/image_raw"
    for topic in (wanted, f"{wanted}/compressed"):
        if topic in topics:
            return topic
    named = [topic for topic in topics if camera.name in topic.split("/")]
    if camera.topic is None and len(named) == 1:
        return named[0]
    raise InputError(
        f"{bag.path} has no images on {wanted}: set `topic` to one of {', '.join(topics)}"
    )


def _info(bag: Bag, topic: str) -> Any:
    info = bag.first(topic) if bag.types.get(topic) == INFO_TYPE else None
    if info is None:
        raise InputError(
            f"{bag.path} has no CameraInfo on {topic}: set `camera_info` or `intrinsics`"
        )
    return info
