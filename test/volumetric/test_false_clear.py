"""The quick part of the sweep: from images to zones, nobody is ever in a clear zone."""

import numpy as np
import pytest
from real_rooms import score_real

from fg_core.zone import Zone, ZoneState
from fg_tools.scoring.zones import ZoneScore
from fg_tools.simulator import Room
from fg_tools.simulator.sweep import Case, draw_case, score_simulated
from fg_tools.simulator.troubles import Trouble

SMALL = {"size": (320, 240), "fps": 4, "voxel_size": 0.05, "background_s": 3}
CASES = {
    "dim": Case(1, 5, (Trouble("dim", 0.5, 2.5, 0.07),)),
    "haze and dusk": Case(2, 4, (Trouble("haze", 0, 2, 0.1), Trouble("dusk", 0, 2.5, 0.05))),
    "1 of 3 frozen": Case(3, 3, (Trouble("freeze", 0, 2.5, cameras=(0,)),)),
    "2 of 4 frozen": Case(4, 4, (Trouble("freeze", 0, 2.5, cameras=(0, 2)),), exhibit="panel"),
    "2 of 4 covered": Case(5, 4, (Trouble("cover", 0, 2.5, 0.67, (1, 3)),)),
    "sleeper": Case(6, 5, restart="fusion", restart_s=3, exhibit="sleeper"),
    "box at the side": Case(7, 4, exhibit="box at the side"),
}


def test_score_counts_both_errors():
    zones = [Zone(name=str(x), min=(x, 0, 0), max=(x + 1, 1, 2)) for x in range(4)]
    statuses = "clear", "clear", "unknown", "clear"
    states = [ZoneState(str(x), status, 0, 1, ()) for x, status in enumerate(statuses)]
    score = ZoneScore(zones)
    score.add(states, 7.0, np.array([[0.9, 0.5, 1]] * 2), 2, np.ones(4, bool))
    assert (score.occupied, score.falsely_clear) == (1, [(7.0, "0")])
    assert (score.vacant, score.rightly_clear) == (2, 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_zones_are_not_falsely_clear_and_are_clear_again_afterwards(name):
    score = score_simulated(CASES[name], duration_s=7, slide=None, **SMALL)
    assert score.occupied > 50 and score.falsely_clear == []
    assert score.rightly_clear >= 0.8 * score.vacant > 0


@pytest.mark.slow
@pytest.mark.parametrize("restart", ["no background", "camera"])
def test_nobody_hides_in_a_background_that_was_taken_with_them_in_it(restart):
    case = Case(8, 2, restart=restart, restart_s=1)
    score = score_simulated(case, duration_s=4, people=1, stand=0, together=None, **SMALL)
    assert score.occupied > 10 and score.falsely_clear == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40, 44))
def test_drawn_troubles_leave_no_zone_falsely_clear(seed):
    score = score_simulated(draw_case(seed, 6), duration_s=6, vary_layout=True, **SMALL)
    assert score.occupied > 50 and score.falsely_clear == []


@pytest.mark.slow
@pytest.mark.parametrize("noise", [2, 0])
def test_vacant_zones_are_clear_despite_shadows_slide_and_light_switch(noise):
    options = {"size": (384, 288), "fps": 4, "voxel_size": 0.04, "slide": 2, "light_switch": 6}
    score = score_simulated(Case(9, 5), duration_s=10, noise=noise, **options)
    assert score.falsely_clear == [] and score.rightly_clear >= 0.95 * score.vacant > 200


@pytest.mark.slow
@pytest.mark.parametrize(
    "trouble",
    [
        Trouble("dim", 2, 10, 0.07),
        Trouble("freeze", 0, 10, cameras=(0, 2)),
        Trouble("cover", 0, 10, 0.67, (0, 2)),
    ],
    ids=lambda trouble: trouble.kind,
)
def test_real_seated_person_is_never_in_a_clear_zone(data, trouble):
    score = score_real(data, "chair", Case(0, 4, (trouble,)))
    assert score.occupied > 80 and score.falsely_clear == []


@pytest.mark.slow
def test_child_who_lies_on_the_floor_is_not_worn_away_as_a_shadow():
    falls = [{"does": "fall", "at_s": 4, "person": 2}]
    options = {"size": (384, 288), "fps": 5, "voxel_size": 0.04, "table": True, "shadows": 0.45}
    room = Room.calm(seed=2, vary_layout=True, children=2, actions=falls, **options)
    pipeline, down = room.pipeline(), round(room.episodes[0].down_s * 5) + 2
    for index in range(down, down + 80):
        volume = pipeline.step(room.frame(index).images, index / 5).volume
    child = room.frame(down).bodies[1]
    assert child.height_m < 0.25
    near = np.linalg.norm(volume.points - child.position, axis=1) < 0.5
    assert np.count_nonzero(near & (volume.points[:, 2] < 0.25)) > 250
