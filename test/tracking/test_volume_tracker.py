from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tracking.scenes import BLUE, GRID, RED, SEEN, Body, ids, random_volume, times, volume_of

from fg_core.bodies import STANDING_BODY
from fg_core.errors import InputError
from fg_core.grid import Grid
from fg_core.settings import TrackingSettings
from fg_tracking import VolumeTracker
from fg_tracking.volumes.columns import pool
from fg_tracking.volumes.records import Bounds


def follow(scene, stamps, tracker=None, **options):
    tracker = tracker or VolumeTracker()
    return [tracker.update(volume_of(scene(t), t, **options), t) for t in stamps]


def id_at(tracks, x, y=2.0):
    (track,) = [t for t in tracks if np.hypot(t.position[0] - x, t.position[1] - y) < 0.15]
    return track.id


@pytest.mark.parametrize("fps", [5, 25, 60])
def test_a_walker_is_measured_alike_at_any_rate(fps):
    stamps = times(2, fps)
    frames = follow(lambda t: [Body(1 + 1.2 * t, 1 + 0.5 * t)], stamps)
    (track,), end = frames[-1], stamps[-1]
    assert track.position == pytest.approx((1 + 1.2 * end, 1 + 0.5 * end, 0.86), abs=0.03)
    assert track.velocity == pytest.approx((1.2, 0.5, 0), abs=0.08)
    assert track.extent == pytest.approx((0.44, 0.44, 1.72), abs=0.05)
    assert track.height == pytest.approx(1.72, abs=0.03)
    assert (track.id, track.age_s, track.still_s) == (1, pytest.approx(end, abs=1e-3), 0)
    assert not frames[0] and all(frames[round(0.6 * fps) :])


def test_dropped_frames_cost_no_identity():
    stamps = [t for t in times(6, 25) if not (1 < t < 1.8 or 3 < t < 3.5)][::2]
    frames = follow(lambda t: [Body(3 + 1.5 * np.cos(t), 2 + 1.5 * np.sin(t)), Body(3)], stamps)
    assert ids(frames) == {1, 2}
    assert not any(track.coasting for tracks in frames for track in tracks)


@pytest.mark.parametrize("voxel_size", [0.0005, 0.1])
def test_the_scale_of_the_grid_does_not_matter(voxel_size):
    grid = Grid((0.0, 0.0, 0.0), GRID.shape, voxel_size)
    frames = follow(lambda t: [Body(1 + t), Body(5 - t, 2.6)], times(4), grid=grid)
    assert ids(frames) == {1, 2}
    assert frames[-1][0].position[0] / voxel_size == pytest.approx(4.9 / GRID.voxel_size, abs=1)


def test_someone_who_stops_is_kept_and_timed():
    frames = follow(lambda t: [Body(1 + min(t, 2) + max(t - 30, 0))], times(31, 5))
    assert ids(frames) == {1}
    assert frames[149][0].still_s == pytest.approx(27.8, abs=0.6)
    assert frames[-1][0].still_s == 0


def test_someone_who_sits_down_is_the_same_and_shorter():
    frames = follow(lambda t: [Body(2, height=np.interp(t, [1, 2], [1.8, 1.2]))], times(3.5))
    assert ids(frames) == {1}
    assert frames[-1][0].height == pytest.approx(1.2, abs=0.04)


@pytest.mark.parametrize("assignment", ["optimal", "lowest_first"])
@pytest.mark.parametrize("coloured", [True, False])
def test_people_who_walk_pressed_together_stay_two(assignment, coloured):
    def half_gap(t):
        return np.interp(t, [0, 1.5, 7, 8.5], [0.9, 0.14, 0.14, 0.9])

    def scene(t):
        x = 0.6 + 0.5 * t
        return [Body(x, 2 - half_gap(t), colour=RED), Body(x, 2 + half_gap(t), colour=BLUE)]

    tracker = VolumeTracker(TrackingSettings(assignment=assignment))
    frames = follow(scene, times(9), tracker, coloured=coloured)
    assert ids(frames) == {1, 2}
    for t, tracks in list(zip(times(9), frames, strict=True))[8:]:
        assert [id_at(tracks, body.x, body.y) for body in scene(t)] == [1, 2]


@pytest.mark.parametrize("turn_back", [True, False])
def test_identities_come_back_after_a_complete_merge(turn_back):
    def scene(t):
        away = np.interp(t, [0, 2, 3.5, 5.5], [1.5, 0, 0, 1.5 if turn_back else -1.5])
        return [Body(3 - away, colour=RED), Body(3 + away, colour=BLUE)]

    frames = follow(scene, times(6))
    assert ids(frames) == {1, 2}
    assert [id_at(frames[-1], body.x) for body in scene(6)] == [1, 2]


def test_two_who_arrive_as_one_become_two():
    def scene(t):
        away = np.interp(t, [2, 3], [0.12, 0.8])
        return [Body(1 + t / 2, 2 - away), Body(1 + t / 2, 2 + away)]

    frames = follow(scene, times(5))
    assert ids(frames) == {id_at(frames[-1], body.x, body.y) for body in scene(4.9)} == {1, 2}


def test_a_person_in_pieces_is_one_track():
    frames = follow(lambda t: [Body(1 + t / 2, gap=(0.5, 1.1))], times(3))
    assert ids(frames) == {1}
    assert frames[-1][0].height == pytest.approx(1.72, abs=0.03)


def test_halves_that_turn_out_to_be_one_body_become_one_track():
    def scene(t):
        halves = [Body(1.85, radius=0.11), Body(2.15, radius=0.11)]
        return halves if t < 1 else [Body(1 + t)]

    assert len(follow(scene, times(4))[-1]) == 1


def test_a_ghost_that_flickers_is_never_reported():
    rng = np.random.default_rng(0)

    def scene(t):
        ghost = Body(3 + rng.normal(0, 0.1), 3, rng.uniform(0.4, 1.5), rng.uniform(0.06, 0.18))
        return [Body(2), Body(4), *[ghost] * (t > 1 and t % 2 < 1.2)]

    assert ids(follow(scene, times(12))) == {1, 2}


def test_a_quick_small_robot_and_a_parcel_are_tracked_beside_a_person():
    def scene(t):
        robot = Body(3 + 1.5 * np.cos(0.7 * t), 2 + 1.5 * np.sin(0.7 * t), 0.25, 0.15)
        return [Body(3), robot, Body(0.5, 0.5, 0.16, 0.12)]

    frames = follow(scene, times(8, 5))
    assert ids(frames) == {id_at(frames[-1], body.x, body.y) for body in scene(7.8)} == {1, 2, 3}
    assert all(len(tracks) == 3 for tracks in frames[10:])


def test_a_parcel_keeps_its_track_and_place_while_someone_steps_over_it():
    frames = follow(lambda t: [Body(0.5 + t / 2), Body(3, 2.1, 0.3, 0.18)], times(9))
    assert ids(frames) == {1, 2}
    assert all(id_at(tracks, 3, 2.1) == 2 for tracks in frames[20:40] + frames[60:])


def test_a_lost_track_coasts_with_growing_doubt_then_ends_then_gets_its_id_back():
    frames = follow(lambda t: [] if 2 <= t < 5 else [Body(1 + min(t, 2) / 2)], times(7))
    coasting = [track for tracks in frames[20:29] for track in tracks]
    assert [track.coasting for track in coasting] == [True] * 9
    assert (np.diff([track.covariance[0, 0] for track in coasting]) > 0).all()
    assert not any(frames[32:50])
    assert (frames[-1][0].id, frames[-1][0].age_s) == (1, pytest.approx(6.9))


@pytest.mark.parametrize(("x", "id"), [(4.8, 1), (5.8, 2)])
def test_a_far_new_track_is_the_lost_one_unless_it_came_in_from_a_side(x, id):
    frames = follow(lambda t: [Body(1)] if t < 2 else [Body(x)] if t > 2.5 else [], times(5))
    assert [track.id for track in frames[-1]] == [id]


def test_someone_else_does_not_inherit_a_lost_id():
    def scene(t):
        return [Body(2, colour=RED)] if t < 2 else [Body(2, colour=BLUE)] if t > 4 else []

    assert follow(scene, times(6))[-1][0].id == 2


def test_blind_cameras_leave_nothing_stale_on_show_and_cost_no_identity():
    tracker, blind = VolumeTracker(), ~SEEN
    follow(lambda t: [Body(1 + t), Body(5, 1)], times(1), tracker, coloured=False)
    dark = follow(lambda t: [], times(40)[10:], tracker, known=blind)
    assert all([track.coasting for track in tracks] == [True, True] for tracks in dark[:9])
    assert not any(dark[11:])
    after = follow(lambda t: [Body(0.5, 3.5), Body(5, 1)], times(41)[400:], tracker, coloured=False)
    assert (id_at(after[-1], 0.5, 3.5), id_at(after[-1], 5, 1)) == (1, 2)


@pytest.mark.parametrize("jump_s", [-100, 1e6])
def test_a_jump_in_time_keeps_who_has_not_moved_and_drops_the_rest(jump_s):
    tracker = VolumeTracker()
    follow(lambda t: [Body(1), Body(3 + t)], times(2), tracker)
    after = follow(lambda t: [Body(1)], [jump_s + t for t in times(1.5)], tracker)
    assert all([track.id for track in tracks if not track.coasting] == [1] for tracks in after)
    assert [track.id for track in after[-1 if jump_s < 0 else 0]] == [1]
    assert after[-1][0].age_s > 0


def test_a_repeated_stamp_is_harmless_and_a_missing_one_is_refused():
    tracker = VolumeTracker()
    (track,) = follow(lambda t: [Body(1 + t)], sorted([*times(2), 0.5, 0.5]), tracker)[-1]
    assert (track.id, track.velocity[0]) == (1, pytest.approx(1, abs=0.1))
    with pytest.raises(InputError, match="finite"):
        follow(lambda t: [], [float("nan")], tracker)


def test_a_patch_of_light_on_a_wall_is_no_track_but_a_parcel_on_a_table_is():
    slide, parcel = Body(3, 3.98, 2.0, 0.3, gap=(0, 1.1)), Body(4, 1, 1.0, 0.25, gap=(0, 0.75))
    frames = follow(lambda t: [Body(1), *[slide, parcel] * (t > 1)], times(12, 5))
    assert ids(frames) == {id_at(frames[-1], 1), id_at(frames[-1], 4, 1)}


def test_someone_who_walks_in_on_others_is_reported_within_a_second_and_a_half():
    frames = follow(lambda t: [Body(4), Body(t - 2)], times(4))
    assert all(len(tracks) == 2 for tracks in frames[35:])


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_any_volumes_give_finite_tracks_with_distinct_ids_and_are_left_untouched(seed):
    tracker, rng = VolumeTracker(TrackingSettings(confirm_s=0)), np.random.default_rng(seed)
    for time_s in np.cumsum(rng.choice([0, 0.04, 0.2, 0.2, 0.2, 5, -2], 20)):
        volume = random_volume(seed + int(rng.random() < 0.3), time_s)
        before = volume.indices.copy(), volume.bodies.copy()
        tracks = tracker.update(volume, time_s)
        assert np.array_equal(volume.indices, before[0]) and (volume.bodies == before[1]).all()
        assert [track.id for track in tracks] == sorted({track.id for track in tracks}) != []
        for track in tracks:
            assert np.isfinite([track.position, track.velocity, track.extent]).all()
            assert (np.diag(track.covariance) > 0).all() and track.still_s >= 0


def test_a_lost_walker_coasts_less_than_a_metre_and_never_out_of_the_volume():
    for start in (1.0, 3.0):
        frames = follow(lambda t, x=start: [Body(x + 1.4 * t)] * (t < 2), times(4))
        places = [track.position[0] for tracks in frames[19:] for track in tracks]
        assert len(places) > 1 and max(places) < min(places[0] + 1, GRID.end[0])


def with_body(x, others, time_s):
    """A person with a head, whom fusion has fitted, at (x, 2)."""
    body = np.zeros(1, STANDING_BODY)
    body["position"], body["stature_m"], body["support"] = (x, 2), 1.72, 1
    parts = [Body(x, height=1.4), Body(x, radius=0.1), *others]
    return replace(volume_of(parts, time_s), bodies=body)


def test_a_standing_person_who_turns_round_is_not_carried_past_the_turn():
    tracker, places = VolumeTracker(), []
    for t in times(4):
        tracks = tracker.update(with_body(4 - 1.4 * abs(t - 2), [], t), t)
        places += [track.position[0] for track in tracks]
    assert max(places) == pytest.approx(4, abs=0.02)


def test_someone_who_lies_at_a_persons_feet_is_not_their_limb():
    tracker = VolumeTracker()
    lying = [Body(x, height=0.3) for x in np.arange(2.2, 3.9, 0.05)]
    for t in times(4, 5):
        tracks = tracker.update(with_body(2, lying, t), t)
    assert sorted(track.height for track in tracks) == pytest.approx([0.3, 1.72], abs=0.05)


@pytest.mark.parametrize("in_runs", [True, False])
def test_columns_hold_the_voxels_over_them_in_any_order(in_runs):
    volume = random_volume(3)
    order = np.lexsort(volume.indices.T[::-1]) if in_runs else np.arange(len(volume.indices))
    indices, colours = volume.indices[order], volume.colours[order]
    columns, _ = pool(indices.view(np.uint16), colours, GRID.shape, Bounds.of(GRID))
    points, squares = GRID.centres(indices), indices[:, :2] // 2
    assert len(columns) == len(np.unique(squares, axis=0))
    for column in columns:
        own = (squares == column["centre"] // (2 * GRID.voxel_size)).all(axis=1)
        assert column["volume_m3"] == pytest.approx(own.sum() * GRID.voxel_size**3)
        assert column["centre"] == pytest.approx(points[own, :2].mean(axis=0))
        assert column["colour"] == pytest.approx(colours[own].mean(axis=0))
        assert column["low"] == pytest.approx(points[own].min(axis=0) - 0.02, abs=1e-5)
        assert column["high"] == pytest.approx(points[own].max(axis=0) + 0.02, abs=1e-5)


def test_someone_who_falls_into_two_pieces_stays_one_track():
    tracker = VolumeTracker()
    pieces = [Body(x, height=0.35, radius=0.18) for x in (2, 2.15, 2.3, 2.95, 3.1, 3.25)]
    for t in times(5):
        tracks = tracker.update(with_body(2, [], t) if t < 2 else volume_of(pieces, t), t)
    assert [(track.id, track.extent[0]) for track in tracks] == [(1, pytest.approx(1.6, abs=0.1))]
