import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fg_core.sync import SECOND, Synchroniser, synchronise

MS = SECOND // 1000


def stream(camera, frames=range(100), period=40, skew=0, lag=0, clock=0, loop=None):
    """One camera's (camera, stamp, frame number, arrival); times in milliseconds."""
    for i in frames:
        shown = i % loop if loop else i
        stamp = round((10**6 + shown * period + skew + clock) * MS)
        yield camera, stamp, i, (i * period + skew + lag) / 1000 + camera * 1e-5


def run(*streams, cameras=None):
    """The sets, the time at which each closed, and the synchroniser."""
    sync = Synchroniser(cameras or len(streams))
    frames = sorted((frame for s in streams for frame in s), key=lambda frame: frame[3])
    sets, closed = [], []
    for camera, stamp, item, now in frames:
        while (deadline := sync.deadline_s) is not None and deadline < now:
            sets += (new := sync.poll(deadline))
            closed += [deadline] * len(new)
        sets += (new := sync.add(camera, stamp, item, now))
        closed += [now] * len(new)
    return sets + sync.flush(), closed, sync


def fresh(frame_set):
    return [
        item if new else None for item, new in zip(frame_set.items, frame_set.fresh, strict=True)
    ]


@pytest.mark.parametrize("period", [16.7, 40, 200, 3000])
def test_cameras_in_step_give_one_full_set_a_frame_without_waiting(period):
    sets, closed, _ = run(*(stream(c, period=period) for c in range(5)))
    assert [s.items for s in sets] == [[i] * 5 for i in range(100)]
    assert max(t - i * period / 1000 for i, t in enumerate(closed)) < 0.001


@pytest.mark.parametrize("skews", [(0, 5, 10, 15, 20), (12, 0, 7, 3, 9), (0, 8, 16, 24, 32)])
def test_skewed_cameras_are_grouped_under_the_earliest_stamp(skews):
    sets, _, sync = run(*(stream(c, skew=skew) for c, skew in enumerate(skews)))
    assert [s.items for s in sets] == [[i] * 5 for i in range(100)]
    assert [s.stamp_ns for s in sets] == [(10**6 + 40 * i) * MS for i in range(100)]
    assert sync.timing(4, 4.0).skew_s == pytest.approx(skews[4] / 1000)


def test_a_lost_frame_does_not_shift_skewed_cameras_out_of_phase():
    frames = [i for i in range(100) if i not in (0, 30)]
    sets, _, _ = run(stream(0, frames), *(stream(c, skew=5 * c) for c in range(1, 5)))
    assert [s.items for s in sets[31:]] == [[i] * 5 for i in range(31, 100)]
    assert sets[30].items == [29, 30, 30, 30, 30]


def test_a_slower_camera_is_held_and_not_waited_for():
    sets, closed, _ = run(stream(0), stream(1), stream(2, range(50), period=80))
    assert [s.items for s in sets] == [[i, i, i // 2] for i in range(100)]
    assert [s.fresh[2] for s in sets] == [i % 2 == 0 for i in range(100)]
    assert max(t - i * 0.04 for i, t in enumerate(closed) if i > 2) < 0.001


def test_unrelated_rates_use_every_frame_once():
    periods = (33.3, 40, 66.7, 100)
    sets, _, _ = run(*(stream(c, range(int(4000 / p)), p, 3 * c) for c, p in enumerate(periods)))
    for camera, period in enumerate(periods):
        used = [s.items[camera] for s in sets if s.fresh[camera]]
        assert len(used) >= int(4000 / period) - 1
    assert len(sets) <= 125
    assert all(None not in s.items for s in sets[3:-3])


def test_fast_cameras_that_drop_different_frames_still_meet():
    rng = random.Random(0)
    kept = [[i for i in range(1000) if rng.random() < 0.5] for _ in range(4)]
    sets, _, _ = run(*(stream(c, frames, period=5) for c, frames in enumerate(kept)))
    assert sum(None not in s.items for s in sets) > 0.97 * len(sets)


def test_a_dead_camera_delays_few_sets_and_rejoins():
    frames = [*range(20), *range(70, 100)]
    sets, closed, _ = run(stream(0, frames), *(stream(c) for c in range(1, 5)))
    assert [s.items[1:] for s in sets] == [[i] * 4 for i in range(100)]
    assert [s.items[0] for s in sets[21:70]] == [None] * 49
    assert [s.items[0] for s in sets[71:]] == list(range(71, 100))
    assert sum(t - i * 0.04 > 0.001 for i, t in enumerate(closed)) <= 3


def test_the_last_camera_goes_on_alone():
    sets, _, sync = run(stream(0), stream(1, range(10)), cameras=4)
    assert [s.items[0] for s in sets] == list(range(100))
    assert [sync.timing(c, 4.0).state for c in range(3)] == ["on time", "silent", "silent"]


def test_a_camera_a_little_late_is_waited_for():
    sets, _, _ = run(stream(0), stream(1), stream(2, range(10, 100), lag=60))
    assert [s.items for s in sets[14:]] == [[i] * 3 for i in range(14, 100)]


def test_one_of_two_cameras_is_waited_for_however_it_lags():
    sets, _, _ = run(stream(0), stream(1, range(30, 100), lag=300))
    assert [s.items for s in sets[45:]] == [[i] * 2 for i in range(45, 100)]


@pytest.mark.parametrize("camera", [0, 4])
@pytest.mark.parametrize(
    ("fault", "state"),
    [
        ({"lag": 400}, "behind"),
        ({"clock": -5000}, "behind"),
        ({"clock": 400}, "ahead"),
        ({"clock": 3_600_000}, "ahead"),
    ],
)
def test_a_camera_out_of_time_costs_only_its_view_and_is_named(camera, fault, state):
    frames = [f for c in range(5) for f in stream(c, **(fault if c == camera else {}))]
    sets, closed, sync = run([f for f in frames if f[3] < 4], cameras=5)
    assert [s.items[1:4] for s in sets[:100]] == [[i] * 3 for i in range(100)]
    assert max(t - i * 0.04 for i, t in enumerate(closed[:100]) if i > 20) < 0.001
    assert [sync.timing(c, 4.0).state for c in (camera, 2)] == [state, "on time"]
    if "clock" in fault:
        assert sync.timing(camera, 4.0).offset_s == pytest.approx(fault["clock"] / 1000, abs=0.05)


@pytest.mark.parametrize("cameras", [1, 2, 5])
@pytest.mark.parametrize("loop", [10, 60])
def test_no_set_is_lost_when_a_bag_loops(cameras, loop):
    sets, _, _ = run(*(stream(c, range(200), skew=2 * c, loop=loop) for c in range(cameras)))
    assert [s.items for s in sets] == [[i] * cameras for i in range(200)]


def test_no_set_is_lost_on_a_seek_forward_or_a_pause():
    def seek(c):
        yield from stream(c, range(30))
        yield from stream(c, range(30, 60), clock=60_000)
        yield from stream(c, range(60, 90), clock=60_000, lag=20_000)

    sets, _, _ = run(*map(seek, range(4)))
    assert [s.items for s in sets] == [[i] * 4 for i in range(90)]


def test_a_camera_that_jumps_while_the_others_die_takes_over():
    def jump():
        yield from stream(0, range(30))
        yield from stream(0, range(30, 100), clock=-60_000)

    sets, _, _ = run(jump(), stream(1, range(30)), stream(2, range(30)))
    assert [s.items[0] for s in sets[-50:]] == list(range(50, 100))


def test_jitter_and_losses_never_mix_instants():
    rng = random.Random(0)
    frames = [
        (c, stamp + rng.randint(-3 * MS, 3 * MS), i, arrival + rng.uniform(0, 0.02))
        for camera in range(5)
        for c, stamp, i, arrival in stream(camera, range(500))
        if rng.random() > 0.05
    ]
    sets, _, _ = run(frames, cameras=5)
    assert [set(fresh(s)) - {None} for s in sets] == [{i} for i in range(500)]
    assert sum(sum(s.fresh) for s in sets) >= 0.99 * len(frames)


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 5000), st.floats(0, 0.3))))
def test_any_stamps_use_no_frame_twice_and_recover(events):
    frames, now = [], 0.0
    for number, (camera, stamp, pause) in enumerate(events):
        frames.append((camera, stamp * MS, -1 - number, now := now + pause))
    sound = (frame for c in range(3) for frame in stream(c, lag=1000 * now + 1))
    frames += sorted(sound, key=lambda frame: frame[3])
    sets = list(synchronise(frames, Synchroniser(3)))
    used = [(c, item) for s in sets for c, item in enumerate(fresh(s)) if item is not None]
    assert len(used) == len(set(used))
    assert [s.items for s in sets[-80:]] == [[i] * 3 for i in range(20, 100)]
