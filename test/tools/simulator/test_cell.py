"""The whole pipeline in the simulated cell: a short part of benchmarks/robots.py."""

import numpy as np
import pytest

from fg_tools.simulator import Cell
from fg_tools.simulator.cell_scores import score_cell

pytestmark = pytest.mark.slow
FOOTAGE = {"size": (448, 336), "fps": 8, "background_s": 1.5}


def test_an_arm_that_was_parked_in_training_leaves_its_zone_clear():
    scores = score_cell(Cell(seed=40, people=0, duration_s=6.5, **FOOTAGE))
    assert not scores.tracks.any() and scores.ok.all() and scores.clear.mean() >= 0.98


def test_the_distance_to_someone_who_reaches_in_errs_short():
    scores = score_cell(Cell(seed=41, duration_s=6, **FOOTAGE))
    assert scores.true_m.min() < 0.6 and scores.ok.all() and scores.tracks.max() == 1
    assert scores.error_m.max() <= 0.03 and np.median(np.abs(scores.error_m)) <= 0.1


def test_the_floor_holds_the_person_and_never_the_base_that_passes():
    scores = score_cell(Cell(seed=42, arm=False, mobile=True, duration_s=4.5, **FOOTAGE))
    assert scores.true_m.min() == pytest.approx(0.3, abs=0.01)
    assert scores.people_in_floor.all() and not scores.base_in_floor.any()
