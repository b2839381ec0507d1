"""Messages of TF."""

from collections.abc import Iterable

from fg_core.arrays import Array
from fg_core.calibration.checked import rotations
from fg_core.messages.factory import Factory, Message


def transform_message(
    make: Factory, header: Message, frame: str, at: Iterable[float], axes: Array | None = None
) -> Message:
    """A TransformStamped that places `frame`. `axes` has its axes as columns, if it is turned."""
    x, y, z, w = (0.0, 0.0, 0.0, 1.0) if axes is None else rotations().from_matrix(axes).as_quat()
    rotation = make("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=w)
    transform = make("geometry_msgs/msg/Transform", translation=make.vector(at), rotation=rotation)
    fields = {"header": header, "child_frame_id": frame, "transform": transform}
    return make("geometry_msgs/msg/TransformStamped", **fields)
