"""Topic names that nodes and bags share. It imports nothing, so that launch files can use it."""

DEFAULT_NAMESPACE = "/fg3d"

RECORDING_TIME = "recording_time"
ROOM_IS_EMPTY = "room_is_empty"
"""The service that vouches for every camera's background."""


def info_topic(image_topic: str) -> str:
    """The CameraInfo topic that goes with an image topic."""
    return image_topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
