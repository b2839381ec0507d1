import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tracking.events.support import GRID, SEEN, person, thing, volume

from fg_core.errors import InputError
from fg_core.regions import Box
from fg_core.validation import validate
from fg_core.zone import Zone
from fg_tracking import Zones

CELL = Zone(name="cell", min=(1, 1, 0), max=(2, 2, 2))
PEOPLE_ONLY = CELL.model_copy(update={"people_only": True})


def state_of(zone, *args, **kwargs):
    return Zones([zone], GRID).update(volume(*args, **kwargs), [])[0][0]


def events_of(zone, frames):
    zones = Zones([zone], GRID)
    return [
        (event.time_s, event.kind)
        for time_s, tracks in enumerate(frames)
        for event in zones.update(volume(time_s=time_s), tracks)[1]
    ]


def test_an_empty_zone_in_view_is_clear():
    state = state_of(CELL, [(9, 15, 5), (20, 15, 5)])
    assert (state.status, state.occupied_m3, state.seen_fraction) == ("clear", 0, 1)


def test_voxels_occupy_a_zone_without_any_track():
    state = state_of(CELL, [(10, 15, 5), (19, 15, 5), (30, 30, 5)])
    assert (state.status, state.track_ids) == ("occupied", ())
    assert state.occupied_m3 == pytest.approx(0.002)


@given(st.lists(st.tuples(st.integers(0, 39), st.integers(0, 39)), min_size=3, max_size=7))
def test_a_polygon_holds_the_voxels_that_opencv_puts_in_it(corners):
    outline = np.array(corners, np.float32) / 10 + np.float32([0.013, 0.027])
    depths = [
        cv2.pointPolygonTest(outline, (x, y), True) for x in GRID.axis(0) for y in GRID.axis(1)
    ]
    surely, perhaps = (int(np.sum(np.array(depths) > limit)) for limit in (1e-5, -1e-5))
    if surely:
        floor = np.argwhere(np.ones((40, 40, 1)))
        state = state_of(Zone(name="a", polygon=outline.tolist()), floor)
        assert surely <= round(state.occupied_m3 * 1000) <= perhaps


def test_a_zone_thinner_than_a_voxel_still_sees_what_crosses_it():
    curtain = Zone(name="curtain", min=(1.0, 0, 0), max=(1.01, 4, 2))
    assert state_of(curtain, [(10, 5, 5)]).status == "occupied"


def test_a_zone_is_unknown_while_any_of_it_is_unseen():
    zones, partly = Zones([CELL], GRID), SEEN.copy()
    partly[10:15, :, :2] = False
    states = [
        zones.update(volume(coverage=known), [])[0][0] for known in (SEEN, partly, ~SEEN, SEEN)
    ]
    assert [state.status for state in states] == ["clear", "unknown", "unknown", "clear"]
    assert [state.seen_fraction for state in states] == [1, 0.95, 0, 1]


def test_a_machine_in_a_zone_does_not_keep_it_unknown():
    machine, known = Box(min=(0.5, 1.2, 0), max=(1.4, 1.6, 1)), SEEN.copy()
    known[5:14, 12:16, :10] = False
    for occluders, status in (([], "unknown"), ([machine], "clear")):
        (state,), _ = Zones([CELL], GRID, occluders).update(volume(coverage=known), [])
        assert state.status == status


def test_a_zone_can_be_told_to_do_with_less_than_a_full_view():
    known = SEEN.copy()
    known[:, :, 19] = False
    for min_seen, status in ((0.9, "clear"), (0.99, "unknown")):
        zone = CELL.model_copy(update={"min_seen": min_seen})
        assert state_of(zone, coverage=known).status == status


def test_one_unresolved_voxel_keeps_even_a_lenient_zone_from_being_clear():
    zones = Zones([CELL.model_copy(update={"min_seen": 0.1})], GRID)
    frames = [[(15, 15, 5), (30, 30, 5)], [(30, 30, 5)]]
    states = [zones.update(volume(unresolved=voxels), [])[0][0] for voxels in frames]
    assert [(s.status, s.seen_fraction) for s in states] == [("unknown", 0.9995), ("clear", 1)]


def test_a_zone_that_reaches_past_the_volume_is_never_clear():
    state = state_of(Zone(name="door", min=(3, 1, 0), max=(5, 2, 2)))
    assert (state.status, state.seen_fraction) == ("unknown", pytest.approx(0.5))


def test_walking_through_gives_one_enter_and_one_leave():
    frames = [[person(x)] for x in (0.5, 0.9, 1.1, 1.5, 1.9, 2.3, 2.7)]
    assert events_of(CELL, frames) == [(2, "enter"), (5, "leave")]


def test_swaying_on_the_line_enters_once():
    assert events_of(CELL, [[person(x)] for x in (0.96, 1.04) * 5]) == [(1, "enter")]


def test_a_prediction_neither_enters_nor_leaves():
    frames = [[person(1.5, coasting=True)], [person(1.5)], [person(3, coasting=True)], []]
    assert events_of(CELL, frames) == [(1, "enter"), (3, "lost")]


def test_a_raised_zone_holds_a_person_but_not_a_robot_under_it():
    shelf = Zone(name="shelf", min=(1, 1, 1.2), max=(2, 2, 2))
    assert events_of(shelf, [[person(1.5, height=0.4)], [person(1.5)]]) == [(1, "enter")]


def test_blind_cameras_make_nobody_leave():
    zones = Zones([CELL], GRID)
    zones.update(volume(), [person(1.5)])
    (state,), events = zones.update(volume(coverage=~SEEN), [person(1.5, coasting=True)])
    assert (state.status, state.track_ids, events) == ("unknown", (7,), [])


def test_people_are_counted_with_their_dwell_times_and_things_are_not():
    zones = Zones([CELL], GRID)
    for time_s in range(6):
        tracks = [person(1.2), thing(1.5), person(1.8 if time_s >= 3 else 3, id=9)]
        (state,), _ = zones.update(volume(time_s=time_s), tracks)
    assert (state.people, state.track_ids) == (2, (7, 8, 9))
    assert dict(zip(state.person_ids, state.dwell_s, strict=True)) == {7: 5, 9: 2}


@pytest.mark.parametrize(
    ("away", "dwell_s"),
    [([[]] * 3, 5), ([[]] * 12, 0), ([[person(3)]] * 3, 0), ([[], [person(3)]], 0)],
    ids=["briefly lost", "long lost", "left", "lost, then seen outside"],
)
def test_a_stay_outlasts_only_a_brief_loss_of_the_track(away, dwell_s):
    zones = Zones([CELL], GRID)
    for time_s, tracks in enumerate([[person(1.5)]] * 2 + away + [[person(1.5)]]):
        (state,), _ = zones.update(volume(time_s=time_s), tracks)
    assert state.dwell_s == (dwell_s,)


def test_a_stay_goes_on_when_a_bag_loops():
    zones = Zones([CELL], GRID)
    for time_s in (100, 101, 102, 0, 1):
        (state,), _ = zones.update(volume(time_s=time_s), [person(1.5)])
    assert state.dwell_s == (4,)


BOX = [(x, y, z) for x in range(13, 17) for y in range(13, 17) for z in range(4)]


@pytest.mark.parametrize(
    ("voxels", "tracks", "status"),
    [
        (BOX, [thing(1.5)], "clear"),
        (BOX, [], "occupied"),
        (BOX, [thing(1.5, may_be_person=True)], "occupied"),
        (BOX, [thing(1.5, coasting=True)], "occupied"),
        ([*BOX, (15, 15, 9)], [thing(1.5)], "occupied"),
        (BOX, [thing(1.5), thing(1.9, id=9, may_be_person=True, coasting=True)], "occupied"),
    ],
    ids=["a box", "no track yet", "undecided", "predicted", "a hand above it", "someone beside it"],
)
def test_a_zone_for_people_ignores_only_what_is_surely_a_thing(voxels, tracks, status):
    (state,), events = Zones([PEOPLE_ONLY], GRID).update(volume(voxels), tracks)
    assert (state.status, state.track_ids, events) == (status, (), [])
    assert Zones([CELL], GRID).update(volume(voxels), tracks)[0][0].status == "occupied"


def test_a_track_enters_a_zone_for_people_when_it_proves_to_be_one():
    frames = [[thing(1.5, id=7)], [person(1.5)], [person(3)]]
    assert events_of(PEOPLE_ONLY, frames) == [(1, "enter"), (2, "leave")]


@pytest.mark.parametrize(
    ("zone", "message"),
    [
        ({}, "needs min and max, or a polygon"),
        ({"min": [0, 0, 0]}, "needs min and max"),
        ({"min": [1, 0, 0], "max": [0, 1, 1]}, "must exceed"),
        ({"polygon": [[0, 0], [1, 1], [0, 0]]}, "3 or more"),
        ({"polygon": [[0, 0], [1, 1], [1, 0]], "max": [1, 1, 1]}, "keep one"),
        ({"min": [1000, 1000, 0], "max": [2000, 2000, 2000]}, "Is it in metres"),
    ],
)
def test_a_bad_zone_is_refused_by_name(zone, message):
    with pytest.raises(InputError, match=message) as refusal:
        Zones([validate(Zone, {"name": "bay", **zone})], GRID)
    assert "bay" in str(refusal.value)


def test_two_zones_cannot_share_a_name():
    with pytest.raises(InputError, match="two zones are named 'cell'"):
        Zones([CELL, CELL], GRID)
