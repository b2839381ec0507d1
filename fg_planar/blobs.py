"""From a mask to its blobs."""

import math

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.blobs import Blobs
from fg_core.jit import kernel, plain
from fg_core.union_find import root_of

MIN_AREA = 1e-4
"""Smaller blobs, as a share of the image, are noise."""
MAX_BLOBS = 512
RUN_BUDGET = 1500
"""Runs are thinned to about this many, so that a message stays small whatever is in view."""


def find_blobs(
    mask: Image,
    image: Image | None,
    time_s: float,
    size: tuple[int, int] | None = None,
    blind: bool = False,
) -> Blobs:
    """The 8-connected regions of a mask's non-zero pixels, the largest `MAX_BLOBS` at most.

    `image` gives them colour and may be BGR or grey, of any size. Blobs are in the pixels of `size`
    (width, height), which by default is that of the image or, without one, of the mask.
    """
    width, height = size or (mask if image is None else image).shape[1::-1]
    scale_x, scale_y = width / mask.shape[1], height / mask.shape[0]
    spans = _spans(plain(mask, np.uint8))
    labels, corners, areas = _connect(spans)

    kept = np.flatnonzero(areas >= MIN_AREA * mask.size)
    if len(kept) > MAX_BLOBS:
        kept = np.sort(kept[np.argsort(-areas[kept], kind="stable")[:MAX_BLOBS]])
    renumbered = np.full(len(areas), -1, np.int32)
    renumbered[kept] = np.arange(len(kept))
    corners, areas = corners[kept], areas[kept]

    step = max(1, math.ceil(math.sqrt(areas.sum() / RUN_BUDGET)))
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
def _spans(mask: Array) -> Array:
    """(S, 3) row, first column and end column of each stretch of foreground, in reading order."""
    height, width = mask.shape
    edges = np.zeros(height, np.int32)
    for y in range(height):
        row = mask[y]
        count = np.int32(row[0] != 0)
        for x in range(1, width):
            count += np.int32((row[x] != 0) & (row[x - 1] == 0))
        edges[y] = count
    spans = np.empty((edges.sum(), 3), np.int32)
    found = 0
    for y in range(height):
        x = 0
        for _ in range(edges[y]):
            while mask[y, x] == 0:
                x += 1
            spans[found, 0], spans[found, 1] = y, x
            while x < width and mask[y, x] != 0:
                x += 1
            spans[found, 2] = x
            found += 1
    return spans


@kernel
def _connect(spans: Array) -> tuple[Array, Array, Array]:
    """The blob of each span; each blob's left, top, right and bottom edges; and its area."""
    parents = np.arange(len(spans))
    first_above = 0
    for span in range(len(spans)):
        y, start, end = spans[span]
        while spans[first_above, 0] < y - 1 or (
            spans[first_above, 0] == y - 1 and spans[first_above, 2] < start
        ):
            first_above += 1
        above = first_above
        while spans[above, 0] == y - 1 and spans[above, 1] <= end:
            one, other = root_of(parents, span), root_of(parents, above)
            parents[max(one, other)] = min(one, other)
            above += 1

    labels = np.empty(len(spans), np.int32)
    corners = np.empty((len(spans), 4), np.int32)
    areas = np.zeros(len(spans), np.int32)
    count = 0
    for span in range(len(spans)):
        y, start, end = spans[span]
        root = root_of(parents, span)
        if root == span:
            labels[span] = count
            corners[count, 0], corners[count, 1], corners[count, 2] = start, y, end
            count += 1
        blob = labels[span] = labels[root]
        corners[blob, 0] = min(corners[blob, 0], start)
        corners[blob, 2] = max(corners[blob, 2], end)
        corners[blob, 3] = y + 1
        areas[blob] += end - start
    return labels, corners[:count], areas[:count]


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
