import numpy as np
import pytest
from view import rooms

from fg_core.zone import ZoneEvent
from fg_view.pictures.history import RunHistory
from fg_view.pictures.plan import LINE_COLOUR, ZONE_COLOURS, Plan

RIG = rooms.rig()


def test_the_heat_map_is_hottest_where_a_person_stayed_and_leaves_things_out():
    history, plan = RunHistory(RIG), Plan(RIG, (500, 500))
    others = [rooms.track(2, 3.5, 4.5, "thing"), rooms.track(3, 0.5, 0.5, coasting=True)]
    for frame in range(101):
        walker = rooms.track(1, 1.51, 1.51) if frame > 20 else rooms.track(1, 2.5, 3 + frame / 20)
        history.add(frame / 10, [walker, rooms.track(4, -1, 9), *others], rooms.room_state(), [])
    seconds = history.heat_map.seconds
    assert (seconds[30, 30], seconds.sum()) == (pytest.approx(8), pytest.approx(10, abs=0.1))
    brightness = history.heat_map.draw(plan).sum(axis=2)
    places = plan(np.array([(1.5, 1.5, 0), (2.5, 3.5, 0), (3.5, 4.5, 0)])).astype(int)
    stayed, passed, never = brightness[places[:, 1], places[:, 0]]
    assert stayed > passed > never + 50


def test_a_visit_of_one_frame_shows_at_its_time_in_a_long_run():
    history = RunHistory(RIG)
    for frame in range(8000):
        room = rooms.room_state("occupied" if frame == 2000 else "clear", int(frame >= 6000))
        events = [ZoneEvent(0, "door", 1, "left_to_right")] * (frame == 6000)
        history.add(1.7e9 + frame * 5, [], room, events)
    # Without the legend, which has every colour.
    panel = history.timeline.draw(620, 500)[:-30, 10:-10]
    for colour, x in ((ZONE_COLOURS["occupied"], 150), (LINE_COLOUR, 450)):
        columns = np.flatnonzero((panel == colour).all(axis=2).any(axis=0))
        assert 1 <= len(columns) <= 2
        assert abs(columns[0] - x) <= 1
