"""Names that several nodes must agree on."""

import re

from fg_core.errors import InputError
from fg_core.rig import RigCamera


def absolute_namespace(namespace: str) -> str:
    """A namespace as a user typed it, with one slash before it and none after."""
    if not re.fullmatch(r"/?|(/?[A-Za-z_]\w*)(/[A-Za-z_]\w*)*/?", namespace, re.ASCII):
        raise InputError(f"{namespace!r} is no ROS namespace: use letters, digits, _ and /")
    return "/" + namespace.strip("/")


def image_topic(camera: RigCamera) -> str:
    """The driver's topic, or the one that the player publishes."""
    return camera.topic or f"{camera.name}/image_raw"


def optical_frame(namespace: str, camera: RigCamera) -> str:
    """The TF frame of a camera whose pose the rig file gives."""
    return camera.frame or own_frame(namespace, camera.name)


def own_frame(namespace: str, name: str) -> str:
    """A TF frame of this graph, apart from those of any other."""
    return f"{namespace}/{name}".lstrip("/")
