"""The boards: how they are named, printed and found in an image."""

import re
from functools import cached_property

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.errors import InputError
from fg_setup.boards.markers import Charuco, tag_image
from fg_setup.tuning import TUNING

PAGE_PX = 3508, 2480
"""A4 on its side at 300 dpi."""
_MARGIN_PX = 200
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class Board:
    """`charuco:9x7[:5X5_100]` counts squares, and `chessboard:8x6` inner corners, as ROS does."""

    def __init__(self, name: str) -> None:
        parts = re.fullmatch(
            r"(charuco|chessboard):(\d+)[x×](\d+)(?::(\w+))?", name.strip().lower()
        )
        if not parts or not all(3 <= int(parts[i]) <= 40 for i in (2, 3)):
            raise InputError(
                f"{name!r} is no board. Give its squares, as in charuco:9x7 or "
                "charuco:11x8:4X4_50, or its inner corners, as in chessboard:8x6"
            )
        self.name, coded = parts[0], parts[1] == "charuco"
        self.corners = int(parts[2]) - coded, int(parts[3]) - coded
        """Inner corners across and down."""
        self._squares = self.corners[0] + 1, self.corners[1] + 1
        self._charuco = Charuco(self._squares, parts[4] or "5X5_100") if coded else None

    @cached_property
    def points(self) -> Array:
        """(N, 3) the inner corners, row by row, in squares, whose size does not matter."""
        columns, rows = np.meshgrid(*map(np.arange, self.corners))
        return np.stack([columns, rows, 0 * rows], axis=-1).reshape(-1, 3).astype(np.float32)

    def image(self, square_px: int) -> Image:
        """The pattern, with no margin."""
        size = self._squares[0] * square_px, self._squares[1] * square_px
        if self._charuco:
            return self._charuco.image(size)
        white = np.indices(self._squares[::-1]).sum(axis=0) % 2
        return cv2.resize(255 * white.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)

    def page(self) -> Image:
        """To print at any size, with its name below it."""
        square_px = int(min(np.subtract(PAGE_PX, 2 * _MARGIN_PX) // self._squares))
        return _on_page(self.image(square_px), f"fg3d lens VIDEO --board {self.name}")

    def find(self, grey: Image) -> tuple[Array, Array] | None:
        """(N, 3) points of the board and their (N, 2) pixels, if enough of it is seen."""
        if self._charuco:
            numbers, pixels = self._charuco.find(grey)
        else:
            flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK
            found, pixels = cv2.findChessboardCorners(grey, self.corners, flags=flags)
            numbers = np.arange(len(self.points) * found)
        points = self.points[numbers]
        if len(points) < TUNING.min_board_corners or min(np.ptp(points, axis=0)[:2]) < 2:
            return None
        # One refinement for both kinds, in a window that keeps clear of the markers.
        pixels = np.ascontiguousarray(pixels.reshape(-1, 1, 2), np.float32)
        square_px = np.median(np.linalg.norm(np.diff(pixels[:, 0], axis=0), axis=1))
        reach = int(np.clip(square_px / (8 if self._charuco else 4), 2, 11))
        until = cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 30, 0.01
        return points, cv2.cornerSubPix(grey, pixels, (reach, reach), (-1, -1), until).reshape(
            -1, 2
        )


def tag_page() -> Image:
    """The tag to print at any size, with arrows for x and y."""
    side = PAGE_PX[1] - 3 * _MARGIN_PX
    page = _on_page(tag_image(side), "The origin is the centre of the square. Lay it flat.")
    x, y = (PAGE_PX[0] + side) // 2 + 2 * _MARGIN_PX, PAGE_PX[1] // 2
    for name, tip in (("x", (x + 250, y)), ("y", (x, y - 250))):
        cv2.arrowedLine(page, (x, y), tip, (0,), 10, cv2.LINE_AA, tipLength=0.2)
        cv2.putText(page, name, (tip[0] + 20, tip[1] + 20), _FONT, 3, (0,), 6, cv2.LINE_AA)
    return page


def _on_page(pattern: Image, caption: str) -> Image:
    page = np.full(PAGE_PX[::-1], 255, np.uint8)
    top, left = np.subtract(page.shape, pattern.shape) // 2
    page[top : top + pattern.shape[0], left : left + pattern.shape[1]] = pattern
    cv2.putText(page, caption, (_MARGIN_PX, PAGE_PX[1] - 70), _FONT, 1.5, (120,), 3, cv2.LINE_AA)
    return page
