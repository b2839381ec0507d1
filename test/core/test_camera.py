import cv2
import numpy as np
import pytest

from fg_core.camera import Camera, Intrinsics, Pose
from fg_core.errors import InputError
from fg_core.grid import MAX_VOXELS, Grid

K = np.array([[490.0, 0, 321.5], [0, 495.0, 240.0], [0, 0, 1]])
RVEC, T = np.array([0.1, -0.2, 0.3]), np.array([0.2, -0.1, 4.0])
LENSES = {
    "plumb_bob": [-0.36, 0.2, 0.001, -0.002, -0.07],
    "rational_polynomial": [7.0, 21.6, -0.0003, 0.0005, 2.7, 7.4, 24.8, 11.5],
    "equidistant": [0.057, 0.039, -0.025, 0.004],
}


def camera(model):
    lens = Intrinsics(644, 486, K, model, np.array(LENSES[model]))
    return Camera("cam", lens, Pose(cv2.Rodrigues(RVEC)[0], T))


@pytest.mark.parametrize("model", LENSES)
def test_projection_matches_opencv(model):
    points = np.random.default_rng(0).uniform(-1.2, 1.2, (200, 1, 3))
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    expected = project(points, RVEC, T, K, np.array(LENSES[model]))[0]
    np.testing.assert_allclose(camera(model).project(points), expected, atol=1e-6)


def test_points_past_the_lens_fold_or_behind_are_not_seen():
    lens = camera("plumb_bob").intrinsics
    far_out = np.array([[1.65, 0.0, 1.0]])
    folded = cv2.projectPoints(far_out, np.zeros(3), np.zeros(3), K, lens.D)[0]
    assert lens.contains(folded).all()
    assert not lens.contains(lens.project(np.vstack([far_out, [[0, 0, -1.0]]]))).any()


def test_resizing_keeps_the_image_corners():
    lens = camera("plumb_bob").intrinsics
    point = np.array([0.3, -0.2, 1.0])
    half = lens.resized(322, 243).project(point)
    np.testing.assert_allclose(half + 0.5, (lens.project(point) + 0.5) / 2)


def test_grid_gains_no_voxel_from_rounding():
    assert Grid.spanning((0, 0, 0), (4, 5.25, 2.1), 0.03).shape == (134, 175, 70)


@pytest.mark.parametrize("voxel_size", [2e-5, 1e-320])
def test_huge_grid_is_refused_with_a_size_that_fits(voxel_size):
    with pytest.raises(InputError, match="voxel_size") as error:
        Grid.spanning((0, 0, 0), (4, 5.25, 2.1), voxel_size)
    suggested = float(str(error.value).split()[-3])
    assert MAX_VOXELS * 0.7 < Grid.spanning((0, 0, 0), (4, 5.25, 2.1), suggested).size <= MAX_VOXELS
