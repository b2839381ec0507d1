"""The mapping between our types and message fields, for rclpy and for bags alike.

Writers take a `Factory`, which makes the message classes of one library. Readers need none.
"""

from fg_core.messages.camera import (
    MAX_PIXELS,
    EvidenceReader,
    EvidenceWriter,
    blobs_message,
    feedback_message,
    image_message,
    read_blobs,
)
from fg_core.messages.factory import Factory, Message, definitions, stamp_ns, time_s
from fg_core.messages.frames import transform_message
from fg_core.messages.packing import unpack
from fg_core.messages.robots import (
    read_robot_spheres,
    read_separations,
    robot_shapes_message,
    separations_message,
)
from fg_core.messages.room import read_room, room_message
from fg_core.messages.tracks import (
    read_tracks_2d,
    read_tracks_3d,
    read_zone_event,
    read_zones,
    tracks_2d_message,
    tracks_3d_message,
    zone_event_message,
    zones_message,
)
from fg_core.messages.volume import (
    VolumeReader,
    VolumeWriter,
    cloud_message,
    floor_message,
    read_prior,
)

__all__ = [
    "MAX_PIXELS",
    "EvidenceReader",
    "EvidenceWriter",
    "Factory",
    "Message",
    "VolumeReader",
    "VolumeWriter",
    "blobs_message",
    "cloud_message",
    "definitions",
    "feedback_message",
    "floor_message",
    "image_message",
    "read_blobs",
    "read_prior",
    "read_robot_spheres",
    "read_room",
    "read_separations",
    "read_tracks_2d",
    "read_tracks_3d",
    "read_zone_event",
    "read_zones",
    "robot_shapes_message",
    "room_message",
    "separations_message",
    "stamp_ns",
    "time_s",
    "tracks_2d_message",
    "tracks_3d_message",
    "transform_message",
    "unpack",
    "zone_event_message",
    "zones_message",
]
