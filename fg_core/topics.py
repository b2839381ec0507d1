"""Topic names that nodes and bags share. It imports nothing, so that launch files can use it."""

DEFAULT_NAMESPACE = "/fg3d"


def info_topic(image_topic: str) -> str:
    """The CameraInfo topic that goes with an image topic."""
    return image_topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
