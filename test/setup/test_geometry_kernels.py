"""Back-projection and the coherence kernels, against their definitions."""

import cv2
import numpy as np
import pytest
from sites import CAMERAS, mask

from fg_core.camera import Intrinsics
from fg_setup.coherence.distance_maps import DistanceMaps
from fg_setup.coherence.kernels import Targets, best_depths, point_misses
from fg_setup.coherence.rays import lens_table
from fg_setup.lenses import back_project, simple_lens
from fg_setup.silhouettes import Clip, outlines_of
from fg_setup.tuning import TUNING

K = np.array([[490.0, 0.5, 330], [0, 495, 230], [0, 0, 1]])


@pytest.mark.parametrize(
    ("model", "D"),
    [
        ("plumb_bob", [-0.36, 0.2, 0.002, -0.001, -0.04]),
        ("rational_polynomial", [0.5, 0.1, 0.001, 0, 0, 0.8, 0.2, 0.01]),
        ("equidistant", [-0.02, 0.01, 0.003, -0.001]),
    ],
)
def test_back_projection_inverts_the_lens(model, D):
    lens = Intrinsics(640, 480, K, model, np.array(D))
    pixels = np.random.default_rng(0).uniform(0, (640, 480), (200, 2))
    np.testing.assert_allclose(lens.project(back_project(lens, pixels)), pixels, atol=0.02)


def test_the_simple_lens_reaches_a_pinhole():
    pixel = simple_lens((641, 481), 500, 1 / 3).project(np.array([0.6, -0.3, 1]))
    np.testing.assert_allclose(pixel, (320 + 300, 240 - 150), atol=0.05)


def test_outlines_give_back_the_mask_with_its_holes():
    ring = cv2.circle(np.zeros((60, 80), np.uint8), (70, 30), 20, 255, 9)
    assert np.array_equal(Clip((80, 60), np.zeros(1), [outlines_of(ring)]).mask(0), ring)


@pytest.fixture(scope="module")
def targets():
    clips = [Clip((160, 120), np.zeros(1), [outlines_of(mask(c, 1))]) for c in CAMERAS]
    maps, tables = DistanceMaps(clips), [lens_table(c.intrinsics, 160, 120) for c in CAMERAS]
    slots = np.array([[maps.slots(camera, np.zeros(2, int)) for camera in range(4)]])
    return Targets(
        np.array([camera.pose.R for camera in CAMERAS]),
        np.array([camera.pose.position for camera in CAMERAS]),
        np.concatenate([table for table, _ in tables]),
        np.array([reach for _, reach in tables]),
        *(maps.sizes, maps.stack, slots, np.zeros((1, 4))),
    )


def defined_misses(points):
    """(N, C) the distance from each projection to the nearest foreground pixel's edge."""
    misses = []
    for camera in CAMERAS:
        pixels, inside = camera.project(points), np.argwhere(mask(camera, 1))[:, ::-1]
        gaps = np.maximum(np.abs(pixels[:, None] - inside) - 0.5, 0)
        seen = ((pixels >= 0) & (pixels < (159, 119))).all(axis=1)
        misses.append(np.where(seen, np.hypot(*gaps.T).min(axis=0).clip(0, 127 / 3), -1))
    return np.transpose(misses)


def test_point_misses_are_distances_from_the_silhouettes(targets):
    points = np.random.default_rng(1).uniform((-2, -2, 0), (2, 2, 3), (150, 3))
    points[:30] *= 0.1
    found = point_misses(0 * points, points, np.ones(150), np.zeros(150, int), targets)
    expected = defined_misses(points)
    assert (expected == 0).any() and (expected == -1).any()
    np.testing.assert_allclose(found, expected, atol=0.5, rtol=0.03)


def test_best_depths_reach_the_least_loss_along_each_ray(targets):
    def losses(points):
        misses = defined_misses(points)
        return np.where(misses < 0, TUNING.unseen_loss, misses**2 / (misses**2 + 36)).sum(axis=1)

    origins = np.random.default_rng(2).uniform((-2, -0.5, 0.2), (-2, 0.5, 1.9), (6, 3))
    rays, spans = np.tile([1.0, 0, 0], (6, 1)), np.tile([1.0, 3.0], (6, 1))
    depths = best_depths(origins, rays, spans, np.zeros(6, int), targets, 6.0)
    least = [losses(each + np.linspace(1, 3, 100)[:, None] * rays[0]).min() for each in origins]
    assert min(least) == 0 and max(least) > 0.3
    np.testing.assert_allclose(losses(origins + depths[:, None] * rays), least, atol=0.05)
