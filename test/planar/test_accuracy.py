"""Gates on real footage, a little below the measured figures."""

from itertools import islice

import cv2
import pytest

from fg_planar import Segmenter
from fg_tools.scoring.masks import MaskScore, numbered_images, score_frame, scored_frames
from fg_tools.sources import read_frames


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("highway", 0.94),
        ("office", 0.93),
        ("canoe", 0.83),
        ("hallAndMonitor", 0.92),
        ("highwayI", 0.82),
        ("pets2001_light", 0.70),
        ("candela", 0.93),
    ],
)
def test_default_keeps_its_f_measure(data, name, least):
    sequence, segmenter, score = data / "single" / name, Segmenter(), MaskScore()
    truths, (first, last) = numbered_images(sequence / "groundtruth"), scored_frames(sequence)
    for number, path in numbered_images(sequence / "input").items():
        mask = segmenter.apply(cv2.imread(str(path)))
        if first <= number <= last:
            score += score_frame(mask, cv2.imread(str(truths[number]), cv2.IMREAD_GRAYSCALE))
    assert score.f_measure >= least


def test_lamps_that_come_back_on_are_background_within_three_seconds(data):
    segmenter, images = Segmenter(), numbered_images(data / "single/lobby/input")
    masks = {n: segmenter.apply(cv2.imread(str(images[n]))) for n in range(1000, 1200)}
    # The lamps are in the top rows, the wall that they light is at the right, and nobody is there.
    lit = [n for n, mask in masks.items() if mask[:12].any() or mask[:40, -15:].any()]
    assert not lit or lit[-1] - lit[0] < 3 * 25 + 15  # They flicker on over 15 frames.
    assert not masks[1199].any()


def test_people_who_are_in_view_from_the_first_frame_are_found_when_they_walk(data):
    sequence, segmenter, score = data / "single/hallAndMonitor", Segmenter(), MaskScore()
    images, truths = (numbered_images(sequence / name) for name in ("input", "groundtruth"))
    for number in range(149, 297):
        mask = segmenter.apply(cv2.imread(str(images[number])))
        if number >= 169:
            score += score_frame(mask, cv2.imread(str(truths[number]), cv2.IMREAD_GRAYSCALE))
    assert score.f_measure >= 0.8


def test_first_frame_after_training_outlines_four_people(data):
    folder, score = data / "multi/four_people", MaskScore()
    for camera in ("cam1", "cam2", "cam3", "cam4"):
        empty = [x for _, x in islice(read_frames(str(folder / camera / "background.avi")), 30)]
        for still in (folder / "stills").iterdir():
            segmenter = Segmenter()
            segmenter.stage.train(empty)
            mask = segmenter.apply(cv2.imread(str(still / f"{camera}.png")))
            score += score_frame(mask, cv2.imread(str(still / f"{camera}_manual_mask.png"), 0))
    assert score.f_measure >= 0.95
