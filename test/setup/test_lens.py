"""`fg3d board` and `fg3d lens`."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from sites import fg3d, refusal, save

from fg_core.camera import Intrinsics
from fg_core.rig import load_draft
from fg_setup.lenses import back_project

K = np.array([[420.0, 0, 326], [0, 420, 236], [0, 0, 1]])
LENSES = {
    "plumb_bob": [-0.2, 0.05, 0.001, 0, 0],
    "rational_polynomial": [0.3, 0, 0, 0, 0, 0.55, 0.02, 0],
    "equidistant": [-0.03, 0, 0, 0],
}
PIXELS = np.moveaxis(np.indices((480, 640))[::-1], 0, -1)
needs_aruco = pytest.mark.skipif(not hasattr(cv2, "aruco"), reason="this OpenCV has no ArUco")


def photograph(board, model, tilt=0.5, right=0.36):
    """Print the board and hold it up in twelve places. Returns the true lens."""
    fg3d("board", "--board", board)
    page = cv2.resize(cv2.imread("board.png", 0), (438, 310), interpolation=cv2.INTER_AREA)
    lens = Intrinsics(640, 480, K, model, np.array(LENSES[model], float))
    rays, random = back_project(lens, PIXELS).astype(np.float32), np.random.default_rng(0)
    Path("views").mkdir()
    for index, (x, y) in enumerate(np.ndindex(4, 3)):
        R = cv2.Rodrigues(random.uniform(-1, 1, 3) * (tilt, tilt, 0.2))[0]
        centre = np.array([np.interp(x, (0, 3), (-0.36, right)), 0.22 * (y - 1), 1]) * 1.25
        u, v, w = cv2.split(cv2.transform(rays, np.linalg.inv(np.column_stack([R[:, :2], centre]))))
        image = cv2.remap(
            page, u / w * 438 + 219, v / w * 438 + 155, cv2.INTER_LINEAR, borderValue=170
        )
        cv2.imwrite(f"views/{index}.png", cv2.GaussianBlur(image, (0, 0), 0.6))
    return lens


@pytest.mark.parametrize(
    ("board", "model"),
    [
        ("chessboard:8x6", "rational_polynomial"),
        ("chessboard:8x6", "equidistant"),
        pytest.param("charuco:9x7", "plumb_bob", marks=needs_aruco),
    ],
)
def test_a_printed_board_gives_a_lens_that_a_rig_reads(board, model):
    truth = photograph(board, model)
    fg3d("lens", "views", "--board", board, "--model", model, "--out", "lens")
    rig = {"cameras": [{"name": "door", "source": "views", "intrinsics": "lens/lens.yaml"}]}
    lens = load_draft(save(rig, Path("rig.yaml"))).cameras[0].intrinsics
    pixels = PIXELS[60:420:20, 80:560:20]
    assert lens.model == model
    assert np.abs(lens.project(back_project(truth, pixels)) - pixels).max() < 1.5


def test_the_uncovered_part_of_the_image_is_red():
    photograph("chessboard:8x6", "plumb_bob", right=-0.05)
    assert "Note: the lens is a guess" in fg3d(
        "lens", "views", "--board", "chessboard:8x6", "--out", "o"
    )
    picture = cv2.imread("o/coverage.png").astype(int)
    redness = picture[..., 2] - picture[..., 0]
    assert redness[400, 900] > 60 and np.median(redness[300:500, 200:400]) == 0
    assert 0.3 < json.loads(Path("o/summary.json").read_text())["covered"] < 0.7


def test_a_board_that_is_never_tilted_is_refused():
    photograph("chessboard:8x6", "plumb_bob", tilt=0)
    assert "tilt it" in fg3d("lens", "views", "--board", "chessboard:8x6", "--out", "o", status=1)
    assert Path("o/coverage.png").exists() and not Path("o/lens.yaml").exists()


def test_a_real_board_that_lies_still_is_refused(data):
    video = data / "multi/chair/cam3/checkerboard.avi"
    output = fg3d("lens", video, "--board", "chessboard:8x6", "--duration", 0.05, status=1)
    assert "only 1 different place" in output


def test_a_page_is_never_replaced_unasked_and_a_wrong_board_is_explained():
    Path("board.png").write_text("mine")
    assert "exists" in refusal("board") and Path("board.png").read_text() == "mine"
    assert "charuco:9x7" in refusal("board", "--board", "9x7", "--overwrite")
