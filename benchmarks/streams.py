"""How late a network camera's frames are, and how wrong their stamps."""

import time
from collections.abc import Iterator
from itertools import islice
from statistics import median
from typing import Any

import cv2
from streams import number_of, stream_server

from benchmarks.common import print_table, start
from fg_tools.sources import read_frames

FRAMES = 75
SKIPPED = 40
"""OpenCV first works off what it buffered while it probed the stream."""


def with_opencv(url: str, threads: int) -> Iterator[tuple[float, Any]]:
    """What a user would write instead, on a machine with this many cores."""
    capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, threads])
    while (image := capture.read()[1]) is not None:
        yield time.time(), image


def main() -> None:
    """Print the table."""
    start(__doc__)
    readers = {"fg3d": read_frames}
    for threads in (2, 16) if hasattr(cv2, "CAP_PROP_N_THREADS") else ():
        readers[f"OpenCV, {threads} threads"] = lambda url, n=threads: with_opencv(url, n)
    rows = []
    with stream_server() as server:
        for index, (name, read) in enumerate(readers.items()):
            delays_s, errors_s = [], []
            for stamp_s, image in islice(read(f"{server.rtsp_url}/{index}"), SKIPPED, FRAMES):
                sent_s = server.sent_s[f"/{index}", number_of(image)]
                delays_s.append(time.time() - sent_s)
                errors_s.append(stamp_s - sent_s)
            rows.append([name, round(1000 * median(delays_s)), round(1000 * median(errors_s))])
    print_table("H.264 over RTSP at 25 fps", ["", "delay, ms", "stamp error, ms"], rows)


if __name__ == "__main__":
    main()
