"""Messages of one camera: images, evidence, feedback and blobs."""

from collections.abc import Sequence
from functools import partial
from typing import get_args

import cv2
import numpy as np

from fg_core.arrays import Image
from fg_core.blobs import Blobs
from fg_core.errors import InputError
from fg_core.evidence import Condition, Evidence
from fg_core.messages.factory import Factory, Message, rows, time_s
from fg_core.messages.packing import (
    CachedPacker,
    CachedUnpacker,
    pack,
    pack_jpeg,
    pack_lower_bound,
    unpack,
)

# What crosses a network for each frame. With the colour image and the protocols' own headers,
# these keep a camera at 25 fps under 5 Mbit/s whatever it sees.
_PROBABILITY_BYTES = 10_000
_FEEDBACK_BYTES = 5_000
_DETECTABILITY_BYTES = 1_500
_COLOUR_PIXELS = 96 * 72

MAX_PIXELS = 4096 * 2160
"""The most pixels that an image in a camera's messages may have, at the processing scale."""
_MAX_SIDE = 2**16
"""Blobs hold their runs as uint16."""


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
    """One camera's FullEvidence messages: exact, or of bounded size if they cross a `network`."""

    def __init__(self, make: Factory, network: bool = False) -> None:
        self._make, self._network = make, network
        self._pack_ignored = CachedPacker(partial(pack, make))
        # Rounded down, since a higher value would vote for free space that nobody saw.
        limit = _DETECTABILITY_BYTES if network else None
        self._pack_detectability = CachedPacker(partial(pack_lower_bound, make, max_bytes=limit))

    def __call__(self, header: Message, evidence: Evidence, size: Sequence[int]) -> Message:
        """`size` is the width and height of the camera's image."""
        limit = _PROBABILITY_BYTES if self._network else None
        inner = self._make(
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
        return self._make(
            "fg3d/msg/FullEvidence",
            header=header,
            evidence=inner,
            detectability=self._pack_detectability(evidence.detectability),
            vouched=bool(evidence.vouched),
            condition=evidence.condition,
        )

    def _pack_colour(self, colour: Image | None) -> Message:
        if colour is None or not self._network:
            return pack(self._make, colour)
        scale = min(1.0, (_COLOUR_PIXELS / colour[..., 0].size) ** 0.5)
        small = cv2.resize(colour, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return pack_jpeg(self._make, small)


class EvidenceReader:
    """One camera's Evidence, from its FullEvidence or Evidence messages.

    An Evidence message does not say whether its background is vouched for: `plain_is_vouched` does.
    """

    def __init__(self, plain_is_vouched: bool = False) -> None:
        self.plain_is_vouched = plain_is_vouched
        self._unpack_ignored, self._unpack_detectability = CachedUnpacker(), CachedUnpacker()

    def __call__(self, message: Message) -> Evidence:
        """A message that is damaged, or has more than `MAX_PIXELS`, raises `InputError`."""
        plain: Message = getattr(message, "evidence", message)
        width, height = plain.probability.width, plain.probability.height
        if width * height > MAX_PIXELS:
            raise InputError(
                f"its evidence has {width}×{height} pixels, and fusion takes at most "
                f"{MAX_PIXELS:,}: lower camera.scale"
            )
        probability = unpack(plain.probability, width * height)
        if probability is None:
            raise InputError("its evidence holds no probability image")
        rates = plain.miss_rate, plain.false_alarm_rate
        if not all(0 <= rate <= 1 for rate in rates):
            raise InputError(f"its evidence has the error rates {rates}, which must be 0 to 1")
        ignored = self._unpack_ignored(plain.ignored, probability.size)
        colour = unpack(plain.colour, 3 * MAX_PIXELS)
        fields = (probability, plain.abstains, ignored, *rates, colour)
        if plain is message:
            return Evidence(*fields, vouched=self.plain_is_vouched)
        detectability = self._unpack_detectability(message.detectability, MAX_PIXELS)
        if detectability is not None and detectability.ndim != 2:
            raise InputError("its evidence has a detectability of more than one channel")
        if message.condition not in get_args(Condition):
            raise InputError(f"its evidence has the unknown condition {message.condition[:40]!r}")
        return Evidence(*fields, detectability, message.vouched, message.condition)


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
    """Raises `InputError` if the message's arrays do not fit each other or the image."""
    boxes, areas = rows(message.boxes, np.int32, 4), np.array(message.areas, np.int32)
    runs, labels = rows(message.runs, np.uint16, 3), np.array(message.labels, np.int32)
    colours = rows(message.colours, np.uint8, 3)
    width, height = message.width, message.height
    if not (
        0 < width <= _MAX_SIDE
        and 0 < height <= _MAX_SIDE
        and len(areas) == len(boxes)
        and len(labels) == len(runs)
        and len(colours) in (0, len(runs))
        and np.all((labels >= 0) & (labels < len(boxes)))
        and np.all((runs[:, 0] < height) & (runs[:, 1:].sum(axis=1) <= width))
    ):
        raise InputError("the arrays of a Blobs message do not fit each other or its image")
    return Blobs(
        time_s=time_s(message),
        width=width,
        height=height,
        boxes=boxes,
        areas=areas,
        row_step=message.row_step,
        runs=runs,
        labels=labels,
        colours=colours if len(colours) else None,
        blind=message.blind,
    )
