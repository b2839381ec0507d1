"""Settings of the whole process, which every fg3d program makes before it imports libraries."""

import atexit
import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGEST_POOLED_BYTES = 32 << 20
"""glibc's limit, which a 4K frame fits."""


def tune_process() -> None:
    """Quieten FFmpeg and OpenCV, and keep BLAS, malloc and the garbage collector out of the way."""
    # FFmpeg and OpenCV would print their own lines around each of ours.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    # The matrices are small: idle BLAS threads would only spin on the cores that decode video.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing numba makes many objects that live for good. Searching them for cycles, at the
    # start and again at the exit, would take a tenth of a short run.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
    # glibc would hand each large frame's memory back, and the kernel would clear it for the next.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_POOLED_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_POOLED_BYTES)
