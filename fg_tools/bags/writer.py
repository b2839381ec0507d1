"""A run's inputs and results as an MCAP bag, on the topics that the nodes use."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from fg_core import messages
from fg_core.camera import Camera
from fg_core.messages import Message
from fg_core.messages.cdr import make_plain as make
from fg_core.messages.cdr import serialise, typestore
from fg_core.rig import Rig
from fg_core.topics import DEFAULT_NAMESPACE
from fg_tools.offline.step import Step
from fg_tools.sources.footage import Shot, offsets_ns
from fg_volumetric import floor_grid

_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=1,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_NEVER,
    lifespan=_NEVER,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_NEVER,
    avoid_ros_namespace_conventions=False,
)


class BagFile:
    """`content` is `inputs`, `results` or `all`. Images are PNG, so that a rerun is exact."""

    def __init__(self, path: Path, rig: Rig, content: str) -> None:
        self._rig, self._content = rig, content
        self._cameras = [camera.calibrated() for camera in rig.cameras]
        self._volume_message = messages.VolumeWriter(make)
        self._connections: dict[str, Any] = {}
        self._log_shift_ns = 0
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.open()

    def add(self, step: Step) -> None:
        """Append one step."""
        stamp_ns = step.shots.stamp_ns
        if not self._connections:
            # A negative `time_offset_s` can put a run's start before 0, which no log time can be.
            self._log_shift_ns = max(0, -stamp_ns)
            links = [self._link(camera, stamp_ns) for camera in self._cameras]
            self._write(
                "/tf_static",
                stamp_ns,
                make("tf2_msgs/msg/TFMessage", transforms=links),
                latched=True,
            )
        if self._content != "results":
            offsets = offsets_ns(self._rig.cameras)
            for index, shot in enumerate(step.shots.items):
                if shot and step.shots.fresh[index]:
                    self._add_input(self._cameras[index], shot, offsets[index])
        if self._content != "inputs":
            self._add_results(step)

    def close(self) -> None:
        """Write the index and the metadata."""
        self._writer.close()

    def _add_input(self, camera: Camera, shot: Shot, offset_ns: int) -> None:
        """Headers are on the camera's own clock, since a rerun adds the offset again."""
        height, width = shot.image.shape[:2]
        header = make.header(shot.stamp_ns - offset_ns, _optical_frame(camera))
        lens = camera.intrinsics.resized(width, height)
        encoding = "mono8" if shot.image.ndim == 2 else "bgr8"
        info = make(
            "sensor_msgs/msg/CameraInfo",
            header=header,
            height=height,
            width=width,
            distortion_model=lens.model,
            d=np.array(lens.D, float),
            k=lens.K.ravel(),
            r=np.eye(3).ravel(),
            p=np.column_stack([lens.K, np.zeros(3)]).ravel(),
            binning_x=0,
            binning_y=0,
            roi=make(
                "sensor_msgs/msg/RegionOfInterest",
                x_offset=0,
                y_offset=0,
                height=0,
                width=0,
                do_rectify=False,
            ),
        )
        image = make(
            "sensor_msgs/msg/CompressedImage",
            header=header,
            format=f"{encoding}; png compressed {encoding}",
            data=cv2.imencode(".png", shot.image)[1].ravel(),
        )
        self._write(f"/{camera.name}/camera_info", shot.stamp_ns, info)
        self._write(f"/{camera.name}/image_raw/compressed", shot.stamp_ns, image)

    def _add_results(self, step: Step) -> None:
        result, stamp_ns = step.result, step.shots.stamp_ns
        header, volume = make.header(stamp_ns, self._rig.world_frame), result.volume
        known_fraction, room = volume.known_fraction, result.room
        floor = floor_grid(volume, self._rig)
        outputs = [
            ("occupied", messages.cloud_message(make, header, volume.points, volume.colours)),
            ("floor", messages.floor_message(make, header, volume.grid, floor)),
            ("volume", self._volume_message(header, volume)),
            ("tracks", messages.tracks_3d_message(make, header, result.tracks, known_fraction)),
            *([("zones", messages.zones_message(make, header, room.zones))] if room.zones else []),
            ("room", messages.room_message(make, header, room)),
            *(("events", messages.zone_event_message(make, header, e)) for e in result.events),
        ]
        if self._rig.robots:
            outputs += [
                ("separation", messages.separations_message(make, header, result.separations)),
                ("robots", messages.robot_shapes_message(make, header, result.robot_spheres)),
            ]
        for name, message in outputs:
            self._write(f"{DEFAULT_NAMESPACE}/{name}", stamp_ns, message, latched=name == "floor")

    def _link(self, camera: Camera, stamp_ns: int) -> Message:
        header, pose = make.header(stamp_ns, self._rig.world_frame), camera.pose
        frame = _optical_frame(camera)
        return messages.transform_message(make, header, frame, pose.position, pose.R.T)

    def _write(self, topic: str, stamp_ns: int, message: Message, latched: bool = False) -> None:
        kind = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic,
                kind,
                typestore=typestore(),
                offered_qos_profiles=[_LATCHED] if latched else [],
            )
        self._writer.write(
            self._connections[topic],
            stamp_ns + self._log_shift_ns,
            serialise(message, kind),
        )


def _optical_frame(camera: Camera) -> str:
    return f"{camera.name}_optical_frame"
