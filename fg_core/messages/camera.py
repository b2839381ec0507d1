"""Messages of one camera: images, evidence, feedback and blobs."""

import cv2
import numpy as np

from fg_core.arrays import Image
from fg_core.blobs import Blobs
from fg_core.errors import InputError
from fg_core.evidence import Evidence
from fg_core.messages.factory import Factory, Message, time_s
from fg_core.messages.packing import SteadyPacker, SteadyUnpacker, pack, pack_jpeg, unpack

# What crosses a network for each frame. With the colour image and the protocols' own headers,
# these keep a camera at 25 fps under 5 Mbit/s whatever it sees.
_PROBABILITY_BYTES = 10_000
_FEEDBACK_BYTES = 5_000
_COLOUR_PIXELS = 96 * 72


def image_message(make: Factory, header: Message, image: Image) -> Message:
    """A sensor_msgs/Image, mono8 or bgr8."""
    return make(
        "sensor_msgs/msg/Image",
        header=header,
        height=image.shape[0],
        width=image.shape[1],
        encoding="mono8" if image.ndim == 2 else "bgr8",
        is_bigendian=0,
        step=image[0].size,
        data=make.sequence(image, np.uint8),
    )


class EvidenceWriter:
    """One camera's Evidence messages: exact, or of bounded size if they cross a `network`."""

    def __init__(self, make: Factory, network: bool = False) -> None:
        self._make, self._network = make, network
        self._pack_ignored = SteadyPacker(make)

    def __call__(self, header: Message, evidence: Evidence, size: tuple[int, int]) -> Message:
        """`size` is the width and height of the camera's image."""
        limit = _PROBABILITY_BYTES if self._network else None
        return self._make(
            "fg3d/msg/Evidence",
            header=header,
            image_width=size[0],
            image_height=size[1],
            probability=pack(self._make, evidence.probability, limit),
            abstains=bool(evidence.abstains),
            ignored=self._pack_ignored(evidence.ignored),
            miss_rate=float(evidence.miss_rate),
            false_alarm_rate=float(evidence.false_alarm_rate),
            colour=self._pack_colour(evidence.colour),
        )

    def _pack_colour(self, colour: Image | None) -> Message:
        if colour is None or not self._network:
            return pack(self._make, colour)
        scale = min(1.0, (_COLOUR_PIXELS / colour[..., 0].size) ** 0.5)
        small = cv2.resize(colour, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return pack_jpeg(self._make, small)


class EvidenceReader:
    """One camera's Evidence, from its messages."""

    def __init__(self) -> None:
        self._unpack_ignored = SteadyUnpacker()

    def __call__(self, message: Message) -> Evidence:
        probability, ignored = unpack(message.probability), self._unpack_ignored(message.ignored)
        if probability is None or probability.ndim != 2:
            raise InputError("evidence holds no probability image")
        if ignored is not None and ignored.shape != probability.shape:
            raise InputError("evidence has an `ignored` image of another size than `probability`")
        rates = message.miss_rate, message.false_alarm_rate
        return Evidence(probability, message.abstains, ignored, *rates, unpack(message.colour))


def feedback_message(make: Factory, header: Message, feedback: Image) -> Message:
    """Feedback of bounded size, for a camera on another machine."""
    return make("fg3d/msg/Feedback", header=header, feedback=pack(make, feedback, _FEEDBACK_BYTES))


def blobs_message(make: Factory, header: Message, blobs: Blobs) -> Message:
    return make(
        "fg3d/msg/Blobs",
        header=header,
        width=int(blobs.width),
        height=int(blobs.height),
        boxes=make.sequence(blobs.boxes, np.int32),
        areas=make.sequence(blobs.areas, np.int32),
        row_step=int(blobs.row_step),
        runs=make.sequence(blobs.runs, np.uint16),
        labels=make.sequence(blobs.labels, np.int32),
        colours=make.sequence(blobs.colours, np.uint8),
        blind=bool(blobs.blind),
    )


def read_blobs(message: Message) -> Blobs:
    return Blobs(
        time_s=time_s(message),
        width=message.width,
        height=message.height,
        boxes=np.array(message.boxes, np.int32).reshape(-1, 4),
        areas=np.array(message.areas, np.int32),
        row_step=message.row_step,
        runs=np.array(message.runs, np.uint16).reshape(-1, 3),
        labels=np.array(message.labels, np.int32),
        colours=np.array(message.colours, np.uint8).reshape(-1, 3)
        if len(message.colours)
        else None,
        blind=message.blind,
    )
