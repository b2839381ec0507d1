"""Simulated people sit, lie down and fall when and where they are told to."""

import numpy as np
import pytest

from fg_core.errors import InputError
from fg_tools.simulator import Room


def lowest(body):
    return (body.solids[:, [2, 5]].min(axis=1) - body.solids[:, 6]).min()


@pytest.mark.parametrize(
    ("does", "on", "top_m", "bottom_m"),
    [
        ("fall", "floor", (0.2, 0.55), (0, 0)),
        ("lie", "floor", (0.2, 0.45), (0, 0)),
        ("lie", "bed", (0.7, 0.9), (0.4, 0.55)),
        ("lie", "table", (0.95, 1.15), (0.66, 0.8)),
        ("sit", "chair", (1.15, 1.5), (0, 0.15)),
        ("sit", "floor", (0.8, 1.15), (0, 0)),
        ("bend", "floor", (0.85, 1.5), (0, 0)),
        ("crouch", "floor", (0.8, 1.3), (0, 0)),
    ],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_an_action_reaches_its_posture_smoothly_and_ends(does, on, top_m, bottom_m, seed):
    action = {"does": does, "on": on, "at_s": 3, "for_s": 2}
    room = Room.calm(seed=seed, people=1, table=True, duration_s=12, actions=[action])
    (episode,) = room.episodes
    assert episode.begins_s >= 3 if on != "floor" else episode.begins_s == pytest.approx(3)
    assert episode.rises_s - episode.down_s == pytest.approx(2)
    (down,) = room.bodies(episode.down_s + 1)
    assert (down.does, down.posture) == (does, "down")
    assert top_m[0] < down.height_m < top_m[1]
    assert bottom_m[0] - 1e-9 <= lowest(down) <= bottom_m[1] + 0.02
    if on != "floor":
        top, hips = room.furniture[on][0], down.solids[0, :2]
        assert (hips > top.min[:2]).all() and (hips < top.max[:2]).all()
    times = np.arange(episode.begins_s - 0.2, episode.ends_s + 0.2, 0.05)
    bodies = [room.bodies(time_s)[0] for time_s in times]
    assert np.abs(np.diff([body.position for body in bodies], axis=0)).max() < 0.3
    assert (bodies[-1].does, bodies[-1].height_m) == (None, bodies[0].height_m)


def test_others_walk_round_someone_who_has_fallen():
    room = Room.calm(people=3, fps=2, actions=[{"does": "fall", "at_s": 1}])
    for frame in list(room)[6:]:
        fallen, *others = (position[:2] for position in frame.positions.values())
        assert np.linalg.norm(others - fallen, axis=1).min() > 0.4


def test_someone_who_leaves_comes_back():
    room = Room.calm(people=2, actions=[{"does": "leave", "at_s": 1, "for_s": 2}])
    assert [len(room.bodies(time_s)) for time_s in (0.9, 1.1, 2.9, 3.1)] == [2, 1, 1, 2]


def test_cameras_can_be_low_and_rolled():
    level = Room(cameras=4, camera_height_m=1.8).cameras
    rolled = Room(cameras=4, camera_height_m=1.8, roll_deg=(0, 90)).cameras
    assert [camera.pose.position[2] for camera in rolled] == pytest.approx([1.8] * 4)
    np.testing.assert_allclose(rolled[1].pose.R[2], level[1].pose.R[2], atol=1e-12)
    np.testing.assert_allclose(rolled[1].pose.R[1], level[1].pose.R[0], atol=1e-12)


def test_each_camera_has_its_own_colour_cast():
    plain, cast = (Room(size=(64, 48), colour_cast=each).frame(0) for each in (0, 0.15))
    gains = [cast.image(n).mean(axis=(0, 1)) / plain.image(n).mean(axis=(0, 1)) for n in (0, 1)]
    assert np.abs(np.subtract(gains, 1)).max() < 0.16
    assert np.abs(gains[0] - gains[1]).max() > 0.03


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ({"does": "fall", "on": "bed"}, "bed"),
        ({"does": "lie", "on": "table"}, "table=True"),
        ({"does": "sit", "person": 4}, "person 4"),
    ],
)
def test_impossible_actions_are_named(action, cause):
    with pytest.raises(InputError, match=cause):
        Room.calm(actions=[{"at_s": 1} | action])
