"""A lens from views of a board, through OpenCV."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.camera import Intrinsics, LensModel
from fg_core.errors import InputError
from fg_setup.boards.patterns import Board
from fg_setup.lenses import back_project
from fg_setup.tuning import TUNING
from fg_view.pictures import drawing

BoardView = tuple[Array, Array]
"""(N, 3) points of the board and their (N, 2) pixels."""

_CELLS = 8, 6
_FOLDS = 4
_PICTURE_WIDTH = 960


@dataclass(frozen=True, eq=False)
class LensFit:
    """A calibrated lens."""

    lens: Intrinsics
    views: int
    residual_px: float
    """The root mean square reprojection error."""
    focal_error_px: float
    """By a jackknife over the views."""
    whole_image: bool
    """The model holds out to the image's corners. If not, fg3d treats those as unseen."""


class BoardViews:
    """Collects the views of a board that differ from all earlier ones."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.views: list[BoardView] = []
        self.image: Image | None = None
        """The first frame, which sets the size."""
        self._outlines: list[Array] = []

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the frames."""
        assert self.image is not None
        return self.image.shape[1], self.image.shape[0]

    def add(self, grey: Image) -> None:
        """Look for the board in one frame."""
        self.image = grey if self.image is None else self.image
        if grey.shape != self.image.shape:
            raise InputError("the images differ in size: calibrate one camera in one mode")
        if (view := self.board.find(grey)) is None:
            return
        mapping, _ = cv2.findHomography(view[0][:, :2], view[1])
        if mapping is None:
            return
        ends = self.board.points[[0, self.board.corners[0] - 1, -1]][None, :, :2]
        outline = cv2.perspectiveTransform(ends, mapping)
        least_px = TUNING.new_view_share * max(self.size)
        if all(np.abs(outline - earlier).max() > least_px for earlier in self._outlines):
            self._outlines.append(outline)
            self.views.append(view)

    def covered(self) -> Array:
        """(rows, columns) which cells of the image hold a corner of some view."""
        pixels = np.concatenate([np.zeros((0, 2)), *(pixels for _, pixels in self.views)])
        extent = [(0, side) for side in self.size[::-1]]
        return np.histogram2d(pixels[:, 1], pixels[:, 0], _CELLS[::-1], extent)[0] > 0

    def picture(self) -> Image:
        """The first frame, with the corners that were found and the uncovered cells in red."""
        assert self.image is not None
        zoom, covered = _PICTURE_WIDTH / self.size[0], self.covered()
        size = _PICTURE_WIDTH, max(1, round(zoom * self.size[1]))
        picture = drawing.resized(self.image, *size)
        bare = cv2.resize(covered.view(np.uint8), size, interpolation=cv2.INTER_NEAREST) == 0
        picture[bare] = picture[bare] // 2 + np.array(drawing.ALARM, np.uint8) // 2
        for _, pixels in self.views:
            for pixel in pixels:
                drawing.dot(picture, pixel * zoom, 1, drawing.OUTLINE)
        caption = f"{covered.mean():.0%} covered; hold the board where the image is red"
        return drawing.page("Coverage", caption, [picture])

    def fit(self, model: LensModel) -> LensFit:
        """Calibrate, or raise `InputError` if the views cannot fix the lens."""
        if not self.views:
            raise InputError(
                f"no {self.board.name} board was found. Check --board, and hold it near and sharp"
            )
        if len(self.views) < TUNING.min_board_views:
            raise InputError(
                f"the board was seen in only {len(self.views)} different place(s), and "
                f"{TUNING.min_board_views} are needed: move it about the whole image, and tilt it"
            )
        places = np.linspace(0, len(self.views) - 1, min(len(self.views), TUNING.max_board_views))
        views = [self.views[round(place)] for place in places]
        lens, residuals_px, _ = _calibrated(views, self.size, model)
        sharp = residuals_px <= TUNING.blurred_view * np.median(residuals_px)
        views = [view for view, keep in zip(views, sharp, strict=True) if keep]
        lens, residuals_px, normals = _calibrated(views, self.size, model, lens)
        folds = [[v for i, v in enumerate(views) if i % _FOLDS != fold] for fold in range(_FOLDS)]
        focals = [_calibrated(fold, self.size, model, lens)[0].K[0, 0] for fold in folds]
        error_px = float(np.std(focals) * np.sqrt(_FOLDS - 1))
        tilt_deg = np.degrees(np.arccos(np.abs(normals @ normals.T).min().clip(0, 1)))
        if tilt_deg < TUNING.min_board_tilt_deg or error_px > TUNING.min_focal_error * lens.K[0, 0]:
            raise InputError(
                "the views do not fix the focal length: bring the board nearer, and tilt it by "
                "30° or more to each side"
            )
        residual_px = float(np.sqrt(np.mean(residuals_px**2)))
        if residual_px > TUNING.max_board_residual * max(self.size):
            raise InputError(
                f"no {model} lens fits: the corners are {residual_px:.1f} px off. Keep the board "
                "flat and move it slowly; for a wide lens, try --model equidistant"
            )
        corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * np.subtract(self.size, 1)
        whole = np.abs(lens.project(back_project(lens, corners)) - corners).max() < 1
        return LensFit(lens, len(views), residual_px, error_px, bool(whole))


def camera_info(lens: Intrinsics, name: str) -> dict[str, Any]:
    """The contents of a calibration file as ROS's camera_calibration writes it."""

    def matrix(values: Array) -> dict[str, Any]:
        rows, columns = np.atleast_2d(values).shape
        return {"rows": rows, "cols": columns, "data": values.ravel().round(8).tolist()}

    return {
        "image_width": lens.width,
        "image_height": lens.height,
        "camera_name": name,
        "camera_matrix": matrix(lens.K),
        "distortion_model": lens.model,
        "distortion_coefficients": matrix(lens.D),
        "rectification_matrix": matrix(np.eye(3)),
        "projection_matrix": matrix(np.column_stack([lens.K, np.zeros(3)])),
    }


def _calibrated(
    views: Sequence[BoardView],
    size: tuple[int, int],
    model: LensModel,
    start: Intrinsics | None = None,
) -> tuple[Intrinsics, Array, Array]:
    """The lens, (V,) each view's root mean square error, and (V, 3) the board's normals."""
    try:
        solve = _fisheye if model == "equidistant" else _pinhole
        K, D, turns, shifts = solve(views, size, model, start)
    except cv2.error:
        raise InputError(
            f"OpenCV found no {model} lens for these views: try another --model"
        ) from None
    lens = Intrinsics(*size, K, model, D)
    rotations = np.array([cv2.Rodrigues(turn)[0] for turn in turns])
    misses = [
        lens.project(points @ rotation.T + shift.ravel()) - pixels
        for (points, pixels), rotation, shift in zip(views, rotations, shifts, strict=True)
    ]
    residuals_px = [
        np.sqrt(2 * np.mean(np.nan_to_num(each, nan=max(size)) ** 2)) for each in misses
    ]
    return lens, np.array(residuals_px), rotations[:, :, 2]


def _pinhole(
    views: Sequence[BoardView], size: tuple[int, int], model: LensModel, start: Intrinsics | None
) -> tuple[Array, Array, Any, Any]:
    rational = model == "rational_polynomial"
    flags = rational * cv2.CALIB_RATIONAL_MODEL | bool(start) * cv2.CALIB_USE_INTRINSIC_GUESS
    first: Any = (start.K.copy(), start.D.copy()) if start else (None, None)
    points, pixels = zip(*views, strict=True)
    _, K, D, turns, shifts = cv2.calibrateCamera(
        points, pixels, size, first[0], first[1], flags=flags
    )
    return K, D.ravel()[: 8 if rational else 5], turns, shifts


def _fisheye(
    views: Sequence[BoardView], size: tuple[int, int], model: LensModel, start: Intrinsics | None
) -> tuple[Array, Array, Any, Any]:
    # OpenCV 5 moved these flags out of `fisheye`, and changed their values.
    names: Any = cv2.fisheye if hasattr(cv2.fisheye, "CALIB_FIX_SKEW") else cv2
    flags = names.CALIB_RECOMPUTE_EXTRINSIC | names.CALIB_FIX_SKEW | names.CALIB_USE_INTRINSIC_GUESS
    # Left to itself it starts from a view of 180°, and fails for most lenses.
    K = start.K.copy() if start else _pinhole(views, size, "plumb_bob", None)[0]
    D = start.D.copy() if start else np.zeros(4)
    points, pixels = (
        [each[None].astype(float) for each in part] for part in zip(*views, strict=True)
    )
    _, K, D, turns, shifts = cv2.fisheye.calibrate(points, pixels, size, K, D, flags=flags)
    return K, D.ravel(), turns, shifts
