"""Blobs as samples, one for each run of pixels, and their division into detections."""

import numpy as np

from fg_core.arrays import Array
from fg_core.blobs import Blobs
from fg_core.jit import kernel, plain
from fg_core.watershed import watershed

SAMPLE = np.dtype(
    [
        ("centre", "f4", 2),  # x and y in pixels
        ("low", "f4", 2),
        ("high", "f4", 2),
        ("colour", "f4", 3),  # BGR
        ("mass", "f4"),  # pixels
        ("thickness", "f4"),  # the mass of the runs that are centred near the same x
    ],
    align=True,
)

_NO_COLOURS = np.empty((0, 3), np.uint8)


def sample_blobs(blobs: Blobs) -> tuple[Array, Array, int]:
    """A SAMPLE for each run, the detection of each, and the number of detections.

    Each blob is cut by a watershed along x, so that people side by side are separate detections.
    """
    return _sample(
        plain(blobs.runs, np.uint16),
        plain(blobs.labels, np.int32),
        _NO_COLOURS if blobs.colours is None else plain(blobs.colours, np.uint8),
        plain(blobs.boxes, np.int32),
        int(blobs.row_step),
    )


@kernel
def _sample(
    runs: Array, labels: Array, colours: Array, boxes: Array, step: int
) -> tuple[Array, Array, int]:
    # The watershed's floor map is one strip, on which each blob has a stretch of its own.
    starts, length = np.empty(len(boxes), np.int64), 2
    for blob in range(len(boxes)):
        starts[blob] = length
        length += boxes[blob, 2] // step + 4
    samples: Array = np.empty(len(runs), SAMPLE)
    places = np.empty(len(runs), np.int32)
    columns = np.empty((3, len(runs)), np.float32)
    for run, sample in enumerate(samples):
        row, first, count = runs[run]
        left, top, width, height = boxes[labels[run]]
        sample.low[0], sample.high[0] = first, first + count
        sample.low[1] = max(row + (1 - step) / 2, top)
        sample.high[1] = min(row + (1 + step) / 2, top + height)
        for axis in range(2):
            sample.centre[axis] = (sample.low[axis] + sample.high[axis]) / 2
        for channel in range(3):
            sample.colour[channel] = colours[run, channel] if len(colours) else 0
        sample.mass = count * max(sample.high[1] - sample.low[1], 1)
        across = min(max(sample.centre[0] - left, 0), width)
        places[run] = (starts[labels[run]] + int(across / step)) * 3 + 1
        columns[0, run], columns[1, run], columns[2, run] = (
            sample.mass,
            sample.low[1],
            sample.high[1],
        )
    groups, found, thickness = watershed(places, columns[0], columns[1], columns[2], (length, 3))
    for run, sample in enumerate(samples):
        sample.thickness = thickness[run]
    return samples, groups, found
