"""Video files."""

from pathlib import Path

import cv2

from fg_core.arrays import Image


class VideoFile:
    """An MP4 that takes its size from the first picture."""

    def __init__(self, path: Path, fps: float) -> None:
        # MPEG-4 takes rates as fractions of 16 bits.
        self._path, self._fps = path, round(fps) if fps > 60 else max(round(fps, 2), 0.1)
        self._writer: cv2.VideoWriter | None = None
        self._size = (0, 0)

    def add(self, picture: Image) -> None:
        """Append a BGR picture."""
        height, width = picture.shape[:2]
        if self._writer is None:
            self._size = (width + width % 2, height + height % 2)
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            self._writer = cv2.VideoWriter(str(self._path.absolute()), codec, self._fps, self._size)
            if not self._writer.isOpened():
                raise OSError(f"{self._path}: OpenCV cannot write an MP4 file here")
        fits = (width, height) == self._size
        self._writer.write(picture if fits else cv2.resize(picture, self._size))

    def close(self) -> None:
        """Finish the file, which cannot be played before."""
        if self._writer is not None:
            self._writer.release()
