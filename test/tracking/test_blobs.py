import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fg_planar.blobs import find_blobs
from fg_planar.tuning import TUNING


def random_mask(seed, density, shape=(24, 31)):
    return (np.random.default_rng(seed).random(shape) < density).astype(np.uint8) * 255


@given(st.integers(0, 1000), st.floats(0, 1))
def test_blobs_are_opencvs_connected_components(seed, density):
    mask = random_mask(seed, density)
    blobs = find_blobs(mask, None, 0.0)
    stats = cv2.connectedComponentsWithStats(mask, connectivity=8)[2][1:]
    assert sorted(np.c_[blobs.boxes, blobs.areas].tolist()) == sorted(stats.tolist())


@given(st.integers(0, 1000), st.floats(0, 1))
def test_runs_of_a_small_mask_repaint_it_in_its_colours(seed, density):
    mask = random_mask(seed, density)
    image = np.random.default_rng(seed).integers(1, 256, (*mask.shape, 3), np.uint8)
    blobs = find_blobs(mask, image, 0.0)
    painted = np.zeros_like(image)
    for (row, first, length), colour in zip(blobs.runs, blobs.colours, strict=True):
        painted[row, first : first + length] = colour
    assert np.array_equal(painted, image * (mask[..., None] > 0))
    assert np.array_equal(np.bincount(blobs.labels), blobs.areas)


def test_a_full_view_stays_a_small_message_and_a_flat_blob_keeps_a_run():
    mask = np.full((1080, 1920), 255, np.uint8)
    mask[1000:] = 0
    mask[1050, 100:600] = 255
    blobs = find_blobs(mask, None, 0.0)
    assert len(blobs.runs) < 1.1 * TUNING.most_runs
    assert set(blobs.labels.tolist()) == {0, 1}
    assert blobs.runs[:, 2].sum() * blobs.row_step == pytest.approx(blobs.areas.sum(), rel=0.05)


def test_a_half_size_mask_gives_blobs_in_input_pixels():
    mask, grey = np.zeros((50, 60), np.uint8), np.zeros((100, 120), np.uint8)
    mask[10:30, 5:15], grey[20:60, 10:30] = 255, 90
    blobs = find_blobs(mask, grey, 1.5)
    assert (blobs.width, blobs.height, blobs.time_s) == (120, 100, 1.5)
    assert blobs.boxes.tolist() == [[10, 20, 20, 40]]
    assert blobs.areas.tolist() == [800]
    assert (blobs.colours == 90).all()


def test_specks_are_dropped_and_the_largest_blobs_are_kept():
    mask = np.zeros((400, 400), np.uint8)
    mask[::2, ::2] = 255
    assert len(find_blobs(mask, None, 0.0)) == 0
    mask = np.kron(mask[:80, :80], np.ones((5, 5), np.uint8))
    mask[380:, 380:] = 255
    blobs = find_blobs(mask, None, 0.0)
    assert len(blobs) == TUNING.most_blobs
    assert blobs.areas.max() == 400
