"""From a mask to its blobs."""

import math

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.blobs import Blobs
from fg_core.jit import kernel, plain
from fg_planar.runs import END, REGION, START, find_runs
from fg_planar.tuning import TUNING


def find_blobs(
    mask: Image,
    image: Image | None,
    time_s: float,
    size: tuple[int, int] | None = None,
    blind: bool = False,
) -> Blobs:
    """The 8-connected regions of an (H, W) 0/255 mask; of too many, the largest.

    `image` gives them colour and may be BGR or grey, of any size. Blobs are in the pixels of `size`
    (width, height), which by default is that of the image or, without one, of the mask.
    """
    width, height = size or (mask if image is None else image).shape[1::-1]
    scale_x, scale_y = width / mask.shape[1], height / mask.shape[0]
    mask = plain(mask, np.uint8)
    plane = cv2.copyMakeBorder(mask, 0, 0, 1, 8 - (mask.shape[1] + 1) % 8, cv2.BORDER_CONSTANT)
    spans, labels, corners, areas = _measure(plane, find_runs(plane, True))

    kept = np.flatnonzero(areas >= TUNING.least_blob_share * mask.size)
    if len(kept) > TUNING.most_blobs:
        kept = np.sort(kept[np.argsort(-areas[kept], kind="stable")[: TUNING.most_blobs]])
    renumbered = np.full(len(areas), -1, np.int32)
    renumbered[kept] = np.arange(len(kept))
    corners, areas = corners[kept], areas[kept]

    step = max(1, math.ceil(math.sqrt(areas.sum() / TUNING.most_runs)))
    runs, labels = _thin(spans, renumbered[labels], corners, step, scale_x, scale_y)
    colours = None
    if image is not None:
        channels = plain(image.reshape(*image.shape[:2], -1), np.uint8)
        colours = _mean_colours(runs, channels, image.shape[1] / width, image.shape[0] / height)

    boxes = np.rint(corners * (scale_x, scale_y, scale_x, scale_y)).astype(np.int32)
    boxes[:, 2:] -= boxes[:, :2]
    areas = np.rint(areas * (scale_x * scale_y)).astype(np.int32)
    row_step = max(1, round(step * scale_y))
    return Blobs(time_s, width, height, boxes, areas, row_step, runs, labels, colours, blind)


@kernel
def _measure(plane: Array, runs: Array) -> tuple[Array, Array, Array, Array]:
    """From the runs of a mask that has one column added on its left, four int32 arrays.

    They hold the row, first column and end column of each span of foreground; the blob of each
    span; each blob's left, top, right and bottom edges; and its area.
    """
    width, pixels = plane.shape[1], plane.ravel()
    spans, labels = np.empty((len(runs), 3), np.int32), np.empty(len(runs), np.int32)
    corners, areas = np.empty((len(runs), 4), np.int32), np.zeros(len(runs), np.int32)
    blob_of = np.empty(len(runs), np.int32)
    count = blobs = 0
    for run in range(len(runs)):
        if pixels[runs[run, START]] < 128:
            continue
        y = runs[run, START] // width
        start, end = runs[run, START] - y * width - 1, runs[run, END] - y * width - 1
        if runs[run, REGION] == run:
            blob_of[run] = blobs
            corners[blobs, 0], corners[blobs, 1], corners[blobs, 2] = start, y, end
            blobs += 1
        blob = labels[count] = blob_of[runs[run, REGION]]
        spans[count, 0], spans[count, 1], spans[count, 2] = y, start, end
        count += 1
        corners[blob, 0] = min(corners[blob, 0], start)
        corners[blob, 2] = max(corners[blob, 2], end)
        corners[blob, 3] = y + 1
        areas[blob] += end - start
    return spans[:count], labels[:count], corners[:blobs], areas[:blobs]


@kernel
def _thin(
    spans: Array, labels: Array, corners: Array, step: int, scale_x: float, scale_y: float
) -> tuple[Array, Array]:
    """Every `step`-th row of each blob, cut every `step` columns, in output pixels."""
    most = 0
    for span in range(len(spans)):
        most += (spans[span, 2] - spans[span, 1]) // step + 2
    runs = np.empty((most, 3), np.uint16)
    run_labels = np.empty(most, np.int32)
    count = 0
    for span in range(len(spans)):
        y, start, end = spans[span]
        blob = labels[span]
        if blob < 0:
            continue
        # Rows are centred on the blob, so that even the flattest has one.
        left, top, _, bottom = corners[blob]
        if (y - top) % step != (bottom - top - 1) % step // 2:
            continue
        while start < end:
            stop = min(end, start + step - (start - left) % step)
            runs[count, 0] = int((y + 0.5) * scale_y)
            runs[count, 1] = int(start * scale_x)
            runs[count, 2] = max(1, int(stop * scale_x) - int(start * scale_x))
            run_labels[count] = blob
            count += 1
            start = stop
    return runs[:count].copy(), run_labels[:count].copy()


@kernel
def _mean_colours(runs: Array, image: Array, scale_x: float, scale_y: float) -> Array:
    """(R, 3) uint8 mean BGR of each run in an (H, W, C) image. The scales lead into the image."""
    colours = np.empty((len(runs), 3), np.uint8)
    height, width, channels = image.shape
    for run in range(len(runs)):
        y = min(int((runs[run, 0] + 0.5) * scale_y), height - 1)
        start = min(int(runs[run, 1] * scale_x), width - 1)
        length = max(1, min(int(runs[run, 2] * scale_x), width - start))
        for channel in range(3):
            total = 0
            for x in range(start, start + length):
                total += image[y, x, min(channel, channels - 1)]
            colours[run, channel] = total // length
    return colours
