from dataclasses import replace

import numpy as np
import pytest
from tracking.events.support import GRID, person, volume

from fg_core.zone import Zone
from fg_tools.simulator import Room
from fg_tracking import RoomMonitor

FALL = [(0, 1.7), (2, 1.7), (2.7, 0.4)]


def watch(heights, fps=10, bottom=0.0, hidden=(0, 0), length=1.6, **fields):
    """The falls of a track whose height follows (time, height) points, and `fallen_ids` at 8 s."""
    monitor, falls = RoomMonitor(GRID, [Zone(name="hall", min=(1, 1, 0), max=(2, 2, 2))]), []
    for time_s in np.arange(0, 8, 1 / fps):
        coasting = hidden[0] <= time_s < hidden[1]
        height = np.interp(hidden[0] if coasting else time_s, *zip(*heights, strict=True))
        column = [(15, 15, z) for z in range(round(bottom * 10), round(height * 10))]
        track = person(1.5, height=height, coasting=coasting, **fields)
        tracks = [replace(track, extent=(length if height < 1 else 0.4, 0.4, height))]
        room, events = monitor.update(volume(column, time_s=time_s), tracks)
        falls += [event for event in events if event.kind == "fall"]
    return falls, room.fallen_ids


@pytest.mark.parametrize("fps", [2, 5, 25])
def test_a_fall_is_reported_once_and_within_three_seconds(fps):
    (event,), fallen_ids = watch(FALL, fps)
    assert (event.zone, event.track_id, fallen_ids) == ("hall", 7, (7,))
    assert 3.5 <= event.time_s <= 5


@pytest.mark.parametrize(
    "case",
    [
        {"heights": [(2, 1.7), (2.6, 1.25)]},
        {"heights": [(2, 1.7), (2.6, 0.9)]},
        {"heights": [(2, 1.2), (2.6, 0.65)]},
        {"heights": [(1, 1.7), (3, 1.0), (4.5, 0.4)]},
        {"heights": [(2, 1.7), (2.7, 0.7)], "bottom": 0.4},
        {"heights": [*FALL, (3.1, 0.4), (3.9, 1.7)]},
        {"heights": [(0, 0.4)]},
        {"heights": FALL, "kind": "thing", "may_be_person": False},
        {"heights": FALL, "length": 0.5},
    ],
    ids=[
        "sits",
        "crouches",
        "a child crouches",
        "lies down",
        "drops on a bed",
        "gets up",
        "found lying",
        "a thing",
        "a bag is left",
    ],
)
def test_nothing_else_is_a_fall(case):
    assert watch(**case) == ([], ())


def test_a_person_is_fallen_until_they_stand_up():
    sits_up, stands_up = (watch([*FALL, (5, 0.4), (6, height)]) for height in (0.9, 1.7))
    assert [(len(falls), ids) for falls, ids in (sits_up, stands_up)] == [(1, (7,)), (1, ())]


def test_a_fall_is_reported_though_the_track_is_lost_on_the_floor():
    assert watch(FALL, hidden=(3, 8))[1] == (7,)


def test_a_fall_during_which_the_track_coasts_is_reported():
    assert watch(FALL, hidden=(2, 4))[1] == (7,)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("does", "on", "expected"),
    [("fall", "floor", 1), ("sit", "floor", 0), ("bend", "floor", 0), ("lie", "bed", 0)],
)
def test_from_images_only_a_fall_is_reported(does, on, expected):
    actions = [{"does": does, "on": on, "at_s": 2}]
    footage = {"size": (256, 192), "fps": 6, "voxel_size": 0.05, "seed": 5}
    room = Room.calm(people=2, shadows=0.45, actions=actions, **footage)
    (episode,), pipeline, falls_s = room.episodes, room.pipeline(), []
    for frame in map(room.frame, range(round(6 * (episode.down_s + 3)))):
        events = pipeline.step(frame.images, frame.time_s).events
        falls_s += [event.time_s - episode.begins_s for event in events if event.kind == "fall"]
    assert [0 < delay_s <= 3 for delay_s in falls_s] == [True] * expected
