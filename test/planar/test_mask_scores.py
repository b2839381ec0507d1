import cv2
import numpy as np
import pytest

from fg_core.errors import InputError
from fg_tools.scoring.masks import MaskScore, score_masks

TRUTH = np.array([[255, 255, 255, 0, 50, 0, 85, 170]], np.uint8)
MASK = np.array([[255, 255, 0, 255, 255, 0, 255, 255]], np.uint8)


@pytest.fixture
def sequence(tmp_path):
    (tmp_path / "groundtruth").mkdir()
    (tmp_path / "out").mkdir()
    for number in (1, 2, 3):
        cv2.imwrite(str(tmp_path / f"groundtruth/gt{number:06}.png"), TRUTH)
    (tmp_path / "groundtruth/Thumbs.db").touch()
    (tmp_path / "temporalROI.txt").write_bytes(b"\xef\xbb\xbf2 3\r\n")
    return tmp_path


def write_masks(sequence, masks, first=0, prefix=""):
    for number, mask in enumerate(masks, first):
        cv2.imwrite(str(sequence / f"out/{prefix}{number:06}.png"), mask)
    return sequence / "out"


@pytest.mark.parametrize(("first", "prefix"), [(0, ""), (1, "bin")])
def test_shadow_is_background_and_unknown_labels_and_early_frames_are_not_scored(
    sequence, first, prefix
):
    score = score_masks(write_masks(sequence, [0 * MASK, MASK, MASK], first, prefix), sequence)
    assert score == MaskScore(4, 4, 2, 2, frames=2)
    assert (score.precision, score.recall, score.f_measure) == pytest.approx((1 / 2, 2 / 3, 4 / 7))


def test_region_of_interest_limits_the_score(sequence):
    cv2.imwrite(str(sequence / "ROI.bmp"), 255 * (TRUTH == 255).astype(np.uint8))
    assert score_masks(write_masks(sequence, [MASK] * 3), sequence) == MaskScore(4, 0, 2, 0, 2)


@pytest.mark.parametrize(
    ("masks", "words"),
    [([], "no numbered images"), ([MASK] * 2, "gt000003"), ([MASK.T] * 3, "another sequence")],
)
def test_missing_or_misfitting_masks_are_named(sequence, masks, words):
    with pytest.raises(InputError, match=words):
        score_masks(write_masks(sequence, masks), sequence)
