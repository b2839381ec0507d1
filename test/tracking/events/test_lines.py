import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tracking.events.support import GRID, person, thing

from fg_core.errors import InputError
from fg_core.validation import validate
from fg_core.zone import Line, LineCount
from fg_tools.simulator import Room
from fg_tracking.events.lines import Lines

# Walking along +x, the left is +y.
DOOR = validate(Line, {"name": "door", "from": [1, 2], "to": [3, 2]})


def crossings(frames, line=DOOR):
    lines = Lines([line], GRID)
    return [e.kind for time_s, tracks in enumerate(frames) for e in lines.update(tracks, time_s)[1]]


def walk(*points):
    return [[person(x, y)] for x, y in points]


def test_crossings_are_named_and_counted_by_direction():
    lines = Lines([DOOR], GRID)
    for time_s, y in enumerate((3, 1, 3, 1)):
        counts, (*events,) = lines.update([person(2, y)], time_s)
    assert counts == [LineCount("door", left_to_right=2, right_to_left=1)]
    assert [(e.time_s, e.zone, e.track_id, e.kind) for e in events] == [
        (3, "door", 7, "left_to_right")
    ]


@pytest.mark.parametrize(("leaves_at", "expected"), [(1, []), (3, ["right_to_left"])])
def test_swaying_on_the_line_counts_nothing(leaves_at, expected):
    sways = [(2, 2.15), (2, 1.85)] * 5
    assert crossings(walk((2, 1), *sways)) == []
    assert crossings(walk((2, 1), *sways, (2, leaves_at))) == expected


def test_walking_round_the_end_is_no_crossing():
    assert crossings(walk((2, 1), (3.5, 1.9), (3.5, 2.1), (2, 3))) == []
    assert crossings(walk((2, 1), (2.9, 2.1), (3.5, 2.1), (3.5, 1.9), (2, 1))) == []


@given(
    st.lists(st.tuples(st.floats(0, 4), st.floats(0.25, 2), st.booleans()), min_size=2),
    st.floats(0, 6.3),
)
def test_counts_equal_the_intersections_of_a_path_that_never_lingers(steps, turn):
    path = np.array([(x, 2 + off if left else 2 - off) for x, off, left in steps])
    expected = []
    for a, b in itertools.pairwise(path):
        if (a[1] > 2) != (b[1] > 2):
            (x0, y0), (x1, y1) = sorted([a, b], key=lambda point: point[1])
            x = np.interp(2, [y0, y1], [x0, x1])
            if min(abs(x - 1), abs(x - 3)) < 1e-6:
                return
            expected += ["left_to_right" if a[1] > 2 else "right_to_left"] * int(1 < x < 3)
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    start, to, *turned = (np.array([DOOR.start, DOOR.to, *path]) - 2) @ rotation + 2
    assert crossings(walk(*turned), Line(name="door", start=tuple(start), to=tuple(to))) == expected


def test_a_prediction_does_not_cross_but_a_track_found_on_the_other_side_has():
    hidden = [[person(2, 1)], [person(2, 3, coasting=True)], []]
    assert crossings([*hidden, [person(2, 1)]]) == []
    assert crossings([*hidden, [person(2, 3)]]) == ["right_to_left"]
    assert crossings([*hidden, *[[]] * 12, [person(2, 3)]]) == []


@pytest.mark.parametrize(("speed", "expected"), [(1, ["right_to_left"]), (0.1, []), (-1, [])])
def test_a_track_that_ends_just_past_the_line_counts_if_it_was_walking_on(speed, expected):
    frames = [[person(2, 1)], [person(2, 2.1, velocity=(0, speed, 0))], [], []]
    assert crossings(frames) == expected


def test_a_line_for_people_does_not_count_things():
    frames = [[thing(2, 1), person(1.5, 3)], [thing(2, 3), person(1.5, 1)]]
    assert crossings(frames) == ["right_to_left", "left_to_right"]
    assert crossings(frames, DOOR.model_copy(update={"people_only": True})) == ["left_to_right"]


@pytest.mark.parametrize(
    ("ends", "message"),
    [(([1, 1], [1, 1]), "same point"), (([1000, 0], [1000, 4000]), "Is it in metres")],
)
def test_a_bad_line_is_refused_by_name(ends, message):
    with pytest.raises(InputError, match=f"'gate'.*{message}"):
        Lines([validate(Line, {"name": "gate", "from": ends[0], "to": ends[1]})], GRID)


@pytest.mark.slow
def test_from_images_five_people_are_counted_exactly():
    room = Room(seed=3, people=5, size=(320, 240), fps=8, voxel_size=0.05, duration_s=10)
    pipeline = room.pipeline(lines=[Line(name="middle", start=(0, 2.6), to=(4, 2.6))])
    (count,) = [pipeline.step(frame.images, frame.time_s) for frame in room][-1].lines
    changes = []
    for person_id in range(1, 6):
        left_m = np.array([frame.positions[person_id][1] for frame in room]) - 2.6
        changes += np.diff(np.sign([left_m[0], *left_m[abs(left_m) > 0.2]])).tolist()
    assert (count.left_to_right, count.right_to_left) == (changes.count(-2), changes.count(2))
    assert count.left_to_right + count.right_to_left >= 5
