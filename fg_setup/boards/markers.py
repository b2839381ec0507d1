"""ArUco markers and ChArUco boards. OpenCV changed this API in 4.7, and both forms are here."""

from typing import Any

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.errors import InputError

TAG_DICTIONARY, TAG_ID = "4X4_50", 0
"""The coarsest code, which is read from farthest away."""
MARKER_SHARE = 0.75
"""Of the side of a ChArUco board's square."""
_SMALL_WIDTH = 1400
"""Narrower images are doubled, since OpenCV drops markers with few pixels to a cell."""


def dictionary(name: str) -> Any:
    """One of OpenCV's, by a name such as 5X5_100."""
    code = getattr(_aruco(), f"DICT_{name.upper()}", None)
    if code is None:
        raise InputError(f"OpenCV has no marker dictionary {name}; examples are 4X4_50 and 5X5_100")
    return _aruco().getPredefinedDictionary(code)


def tag_image(side_px: int) -> Image:
    """The tag's black square."""
    draw = _aruco().generateImageMarker if _is_new() else _aruco().drawMarker
    return draw(dictionary(TAG_DICTIONARY), TAG_ID, side_px)


def find_tag(image: Image) -> Array | None:
    """(4, 2) the tag's corners in a BGR or grey image: its top left as printed, then clockwise."""
    zoom = 2 if image.shape[1] < _SMALL_WIDTH else 1
    image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    corners, ids = _markers(image, dictionary(TAG_DICTIONARY))
    found = [
        each.reshape(4, 2) for each, number in zip(corners, ids, strict=True) if number == TAG_ID
    ]
    return (max(found, key=cv2.contourArea) + 0.5) / zoom - 0.5 if found else None


class Charuco:
    """A board of `squares` across and down, with sides of 1."""

    def __init__(self, squares: tuple[int, int], dictionary_name: str) -> None:
        aruco, self._dictionary = _aruco(), dictionary(dictionary_name)
        if squares[0] * squares[1] // 2 > len(self._dictionary.bytesList):
            raise InputError(f"{dictionary_name} has too few markers for a board of that size")
        if _is_new():
            self._board = aruco.CharucoBoard(squares, 1.0, MARKER_SHARE, self._dictionary)
        else:
            self._board = aruco.CharucoBoard_create(*squares, 1.0, MARKER_SHARE, self._dictionary)

    def image(self, size: tuple[int, int]) -> Image:
        """The board, with no margin."""
        return self._board.generateImage(size) if _is_new() else self._board.draw(size)

    def find(self, grey: Image) -> tuple[Array, Array]:
        """(N,) the numbers of the inner corners that are seen, row by row, and (N, 2) pixels."""
        if _is_new():
            pixels, numbers, _, _ = _aruco().CharucoDetector(self._board).detectBoard(grey)
        else:
            corners, ids = _markers(grey, self._dictionary)
            numbers = None
            if len(ids):
                interpolate = _aruco().interpolateCornersCharuco
                _, pixels, numbers = interpolate(corners, ids[:, None], grey, self._board)
        if numbers is None:
            return np.zeros(0, int), np.zeros((0, 2), np.float32)
        return numbers.ravel(), pixels.reshape(-1, 2)


def _markers(image: Image, codes: Any) -> tuple[Any, Array]:
    aruco = _aruco()
    parameters = aruco.DetectorParameters() if _is_new() else aruco.DetectorParameters_create()
    parameters.cornerRefinementMethod = aruco.CORNER_REFINE_SUBPIX
    if _is_new():
        corners, ids, _ = aruco.ArucoDetector(codes, parameters).detectMarkers(image)
    else:
        corners, ids, _ = aruco.detectMarkers(image, codes, parameters=parameters)
    return corners, np.zeros(0, np.int32) if ids is None else ids.ravel()


def _aruco() -> Any:
    if not hasattr(cv2, "aruco"):
        raise InputError(
            f"this OpenCV ({cv2.__version__}) was built without ArUco markers: install 4.7 or "
            "later, or use a chessboard for lenses and --mark for the origin"
        )
    return cv2.aruco


def _is_new() -> bool:
    return hasattr(_aruco(), "ArucoDetector")
