"""Identities and kinds, from the simulator's true silhouettes through fusion and the tracker."""

from itertools import product

import numpy as np
import pytest

from fg_core.evidence import Evidence
from fg_tools.simulator import Body, Room, Scorer
from fg_tools.simulator.raycast import BLOCK
from fg_tools.simulator.walks import Stance
from fg_tracking import VolumeTracker
from fg_volumetric import Fusion

SMALL = {"size": (256, 192), "voxel_size": 0.05, "cameras": 4, "noise": 0}


def follow(room):
    fusion, tracker = Fusion(room.rig()), VolumeTracker()
    for frame in room:
        views = [Evidence(m, colour=i) for m, i in zip(frame.masks, frame.images, strict=True)]
        yield frame, tracker.update(fusion.step(views, frame.time_s).volume, frame.time_s)


def track_at(tracks, position):
    (track,) = [t for t in tracks if np.hypot(*np.subtract(t.position, position)[:2]) < 0.45]
    return track


@pytest.mark.slow
@pytest.mark.parametrize(("fps", "duration_s"), [(1.5, 30), (3, 20), (25, 10)])
def test_a_crowd_seen_from_head_height_keeps_its_identities_at_any_rate(fps, duration_s):
    layout = {"room_m": (7, 7, 3), "camera_height_m": 1.9, "colour_cast": 0.15}
    room, scorer = Room.calm(people=7, fps=fps, duration_s=duration_s, **layout, **SMALL), Scorer()
    for frame, tracks in follow(room):
        scorer.add_tracks(frame, tracks)
    assert scorer.tracks().idf1 > 0.92


def test_people_who_return_after_half_a_minute_are_known_and_a_stranger_is_not():
    leaves = [(1, 3, 30), (2, 3, 29), (3, 0, 31)]
    actions = [{"does": "leave", "person": n, "at_s": at, "for_s": span} for n, at, span in leaves]
    room = Room.calm(people=3, fps=2, duration_s=36, actions=actions, **SMALL)
    frames = list(follow(room))
    before, after = (
        {id: track_at(tracks, at).id for id, at in frame.positions.items()}
        for frame, tracks in (frames[5], frames[-1])
    )
    assert frames[40][1] == []
    assert after == before | {3: 3}


@pytest.mark.parametrize(
    ("does", "on", "height_m"), [("fall", "floor", 0.6), ("sit", "chair", 1.5), ("lie", "bed", 1)]
)
def test_a_person_who_goes_down_stays_the_same_person(does, on, height_m):
    actions = [{"does": does, "on": on, "at_s": 1.5}]
    room = Room.calm(people=1, fps=4, duration_s=12 if on == "bed" else 8, actions=actions, **SMALL)
    frames = [tracks for _, tracks in follow(room)]
    assert {(t.id, t.kind) for tracks in frames[2:] for t in tracks} == {(1, "person")}
    assert frames[-1][0].height < height_m and not frames[-1][0].coasting


THINGS = {
    "door": [(0, 0, 1, 0.45, 0.025, 1)],
    "trolley": [(0, 0, 0.5, 0.5, 0.3, 0.5)],
    "chair": [
        (0, 0, 0.42, 0.23, 0.23, 0.04),
        (-0.2, 0, 0.7, 0.03, 0.22, 0.25),
        (0, 0, 0.2, 0.05, 0.05, 0.2),
    ],
}


@pytest.mark.parametrize(("name", "height_m"), list(product(THINGS, (None, 1.9))))
def test_moved_furniture_is_one_thing_and_a_child_is_a_person(name, height_m):
    class Furnished(Room):
        def bodies(self, time_s):
            x, y = 2 + 0.2 * time_s, 4.0
            blocks = [
                (x + dx, y + dy, *rest, 0, 200, 90, 30, 0, BLOCK) for dx, dy, *rest in THINGS[name]
            ]
            thing = Body(9, "box", (x, y, 0.5), 1, 0.2, np.array(blocks, float))
            return [self.people[0].posed(Stance(2.0, 1.5 + 0.2 * time_s, 1.5, 0.2, time_s)), thing]

    room = Furnished.calm(
        people=1, children=1, fps=3, duration_s=4, camera_height_m=height_m, **SMALL
    )
    frame, tracks = list(follow(room))[-1]
    assert len(tracks) == 2
    assert [track_at(tracks, at).kind for at in frame.positions.values()] == ["person", "thing"]
