"""The kernels that scale and combine images, beside OpenCV and NumPy."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fg_core.evidence import NO_OPINION, OCCLUDED, PROTECT
from fg_planar.feedback import final_levels
from fg_planar.images import fit, look_up, thumbnail
from fg_planar.pooling import pool
from fg_planar.tuning import TUNING

sides, colours = st.integers(1, 40), st.sampled_from([1, 3])


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


@given(sides, sides, colours, st.booleans())
def test_halving_averages_four_pixels(height, width, channels, cropped):
    image = noise(2 * height, 2 * width + cropped, channels)[:, : 2 * width]
    sums = image.reshape(height, 2, width, 2, channels).sum(axis=(1, 3))
    assert (fit(image, (height, width, channels)) == (sums + 2) // 4).all()
    assert image.flags.writeable


@given(sides, sides)
def test_looking_up_is_indexing(height, width):
    image = noise(height, width) * (noise(height, 1) < 80)
    table = np.arange(256, dtype=np.uint8) * 7
    assert (look_up(image, table) == table[image]).all()


@given(sides, sides, colours, st.integers(1, 4))
def test_thumbnail_takes_every_so_many_pixels_in_colour(height, width, channels, step):
    image = noise(height * step, width * step, channels)
    assert (thumbnail(image, step) == image[::step, ::step]).all()
    assert thumbnail(image[:1], step).shape == (1, width, 3)


def test_final_levels_add_the_feedback_between_its_extremes():
    own, feedback = np.indices((256, 256), np.uint8)
    expected = (own.astype(int) + feedback - NO_OPINION).clip(0, 255)
    expected[feedback <= OCCLUDED], expected[feedback == PROTECT] = 0, 255
    assert (final_levels(own, feedback) == expected).all()


@given(sides, sides, st.sampled_from([2, 4]))
def test_pooling_is_four_box_filters(rows, columns, channels):
    values = noise(rows, columns, channels).astype(np.float32)
    near_box, far_box = (TUNING.near_tiles,) * 2, (TUNING.far_tiles,) * 2
    near = cv2.blur(cv2.blur(values, near_box), near_box)
    expected = near + 0.5 * cv2.blur(cv2.blur(near, far_box), far_box)
    assert pool(values, 0.5) == pytest.approx(expected, rel=1e-4)
