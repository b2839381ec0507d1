"""Image messages as arrays: through cv_bridge where it is installed."""

from functools import cache
from typing import Any

import numpy as np

from fg_core.decoding import ImageDecoder
from fg_core.encoded import InputImage
from fg_core.messages import Message

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"

# cv_bridge mishandles padded rows, some YUV layouts, and 12 bits in 16. It is given the encodings
# that it converts just as a bag's are converted, with their bytes in a pixel.
_BRIDGED = {"mono8": 1, "bgr8": 3, "rgb8": 3, "bgra8": 4, "rgba8": 4}


@cache
def bridge() -> Any:
    """A CvBridge, or None if it is missing or was built for another NumPy."""
    try:
        import cv_bridge

        found = cv_bridge.CvBridge()
        found.imgmsg_to_cv2(found.cv2_to_imgmsg(np.zeros((1, 1, 3), np.uint8), "rgb8"), "bgr8")
    except (ImportError, AttributeError, KeyError, SystemError):
        return None
    return found


class ImageReader:
    """One topic's Image or CompressedImage messages as BGR or grey arrays, or still encoded."""

    def __init__(self) -> None:
        self._decoder, self._bridge = ImageDecoder(), bridge()

    def __call__(self, message: Message) -> InputImage:
        """A broken frame raises `InputError`."""
        pixel_bytes = _BRIDGED.get(getattr(message, "encoding", ""))
        if (
            self._bridge
            and pixel_bytes
            and message.step == message.width * pixel_bytes
            and 0 < message.step * message.height == len(message.data)
        ):
            as_it_is = message.encoding in ("mono8", "bgr8")
            return self._bridge.imgmsg_to_cv2(message, "passthrough" if as_it_is else "bgr8")
        return self._decoder.read(message)
