"""False-pixel suppression (§5.4) and the four-step shadow removal (§5.4.1)."""

import cv2
import numpy as np
import pytest
from planar.staged import Camera, box, f_measure
from scipy import ndimage

from fg_planar import shadows
from fg_planar.tuning import TUNING


def test_pixel_is_dropped_when_more_than_five_neighbours_models_explain_it():
    random = np.random.default_rng(0)
    background, image = (random.random((2, 12, 14, 1)) < 0.3).astype(np.uint8)
    probability = np.full((12, 14), 200, np.uint8)
    found = shadows.suppress_by_neighbours(probability, image, lambda x: (x == background)[..., 0])
    for y, x in np.ndindex(10, 12):
        agree = background[y : y + 3, x : x + 3] == image[y + 1, x + 1]
        assert found[y + 1, x + 1] == (0 if agree.sum() - agree[1, 1, 0] > 5 else 200)
    assert 0 < np.count_nonzero(found) < found.size


def test_four_steps_match_their_definition():
    camera, random = Camera(), np.random.default_rng(0)
    light = cv2.resize(random.uniform(0.3, 1.4, (4, 5)), (200, 144))[..., None]
    image, reference = camera.image(box(), light=light), camera.image()
    probability = np.where(box(10, 10, 170, 120), 222, 60).astype(np.uint8)

    seen, known = image.astype(float), reference.astype(float)
    length = np.linalg.norm(known, axis=2)
    brightness = (seen * known).sum(2) / length**2
    distortion = np.linalg.norm(seen - brightness[..., None] * known, axis=2) / length
    by_colour = (brightness < TUNING.darkest_shadow) | (brightness > TUNING.brightest_highlight)
    by_colour |= distortion > TUNING.colour_distortion
    greys = [cv2.cvtColor(x, cv2.COLOR_BGR2GRAY).astype(float) for x in (image, reference)]
    across, down = (ndimage.sobel(greys[0], a) - ndimage.sobel(greys[1], a) for a in (0, 1))
    by_texture = ndimage.uniform_filter(np.hypot(across, down), 3) >= TUNING.same_texture_levels
    marker = (probability > 127) & by_colour & by_texture
    marker &= ndimage.binary_dilation(marker, [[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    expected = (probability > 127) & ndimage.binary_dilation(marker, np.ones((9, 9)))
    assert (shadows.remove_shadows(probability, image, reference) == 222 * expected).all()
    assert 0.1 < expected.mean() < 0.6


def test_isolated_marker_pixel_rebuilds_nothing():
    assert not shadows.reconstruct(box(90, 60, 1, 1), box()).any()
    assert (shadows.reconstruct(box(90, 60, 2, 1), box()) == box(86, 56, 10, 9)).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"shadows": "thesis"},
        {"method": "gaussian"},
        {"method": "gaussian", "neighbour_suppression": True},
    ],
)
def test_shadow_goes_and_the_person_stays(settings):
    shade = 1 - 0.3 * box(110, 80, 60, 30)[..., None] / 255
    assert f_measure(Camera(**settings).film(0, box(), light=shade).mask, box()) > 0.95


@pytest.mark.parametrize("keep_insides", [False, True])
def test_plain_object_on_a_plain_wall_is_hollow_unless_insides_are_kept(keep_insides):
    wall = np.full((144, 200, 1), 200, np.uint8)
    found = shadows.remove_shadows(box(), wall - box()[..., None] // 3 * 2, wall, keep_insides)
    assert found[41, 81] == 255
    assert found[75, 95] == 255 * keep_insides
