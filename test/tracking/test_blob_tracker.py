import numpy as np
import pytest
from tracking.scenes import BLUE, GREY, RED, blobs_of, ids, times

from fg_planar.blobs import find_blobs
from fg_tracking import BlobTracker


def follow(scene, stamps, tracker=None, **options):
    tracker = tracker or BlobTracker()
    return [tracker.update(blobs_of(scene(t), t, **options), t) for t in stamps]


def centres(tracks):
    return np.array([np.add(track.box[:2], np.divide(track.box[2:], 2)) for track in tracks])


@pytest.mark.parametrize("fps", [5, 25, 60])
def test_a_walker_gets_its_box_and_velocity(fps):
    stamps = times(2, fps)
    (track,), end = follow(lambda t: [(100 + 70 * t, 100 + 20 * t, RED)], stamps)[-1], stamps[-1]
    assert track.box == pytest.approx((85 + 70 * end, 60 + 20 * end, 31, 81), abs=2)
    assert track.velocity == pytest.approx((70, 20), abs=4)
    assert (track.id, track.coasting) == (1, False)


@pytest.mark.parametrize("colours", [(RED, BLUE), (GREY, GREY)])
def test_people_who_cross_keep_their_ids_and_boxes(colours):
    def scene(t):
        return [(200 + 40 * t, 170, colours[0]), (440 - 40 * t, 180, colours[1])]

    frames = follow(scene, times(6))
    assert ids(frames) == {1, 2}
    for t, tracks in list(zip(times(6), frames, strict=True))[5:]:
        assert np.abs(centres(tracks) - [figure[:2] for figure in scene(t)]).max() < 10


@pytest.mark.parametrize("turn_back", [True, False])
def test_identities_come_back_after_one_hides_the_other(turn_back):
    def scene(t):
        away = np.interp(t, [0, 2, 3.5, 5.5], [100, 0, 0, 100 if turn_back else -100])
        return [(320 - away, 180, RED), (320 + away, 180, BLUE)]

    frames = follow(scene, times(6))
    assert ids(frames) == {1, 2}
    assert centres(frames[-1])[:, 0] == pytest.approx([figure[0] for figure in scene(6)], abs=5)


def test_people_who_arrive_touching_are_two():
    (one, other) = follow(lambda t: [(x + 40 * t, 180, GREY) for x in (100, 129)], times(2))[-1]
    assert abs(one.box[0] - other.box[0]) == pytest.approx(29, abs=4)


@pytest.mark.parametrize("width", [8, 60])
def test_walking_behind_a_pillar_is_one_track(width):
    frames = follow(lambda t: [(200 + 50 * t, 180, RED)], times(5), pillar=(300, 300 + width))
    assert ids(frames) == {1}
    assert centres(frames[-1])[0] == pytest.approx((445, 180), abs=3)


def test_head_and_legs_that_join_up_become_one_track():
    tracker = BlobTracker()
    for t in times(4):
        mask, x = np.zeros((360, 640), np.uint8), round(100 + 30 * t)
        mask[100:200, x : x + 30] = 255
        mask[135:165] *= t > 1
        tracks = tracker.update(find_blobs(mask, None, t), t)
    assert [track.box for track in tracks] == [pytest.approx((x, 100, 30, 100), abs=5)]


def test_leaving_the_image_ends_a_track_and_the_next_to_come_is_new():
    frames = follow(lambda t: [(760 - 70 * abs(t - 3), 180, RED)], times(6))
    assert not any(frames[17:43])
    assert (ids(frames[:17]), ids(frames[43:])) == ({1}, {2})


def test_a_blinded_camera_costs_no_identity():
    tracker = BlobTracker()
    follow(lambda t: [(300, 180, RED)], times(1), tracker)
    assert follow(lambda t: [], times(30)[10:], tracker, blind=True)[-1] == []
    assert ids(follow(lambda t: [(500, 200, RED)], times(31)[300:], tracker)) == {1}


def test_a_new_image_size_leaves_no_track_in_the_old_pixels():
    tracker = BlobTracker()
    follow(lambda t: [(100, 100, RED)], times(1), tracker)
    assert tracker.update(find_blobs(np.zeros((180, 320), np.uint8), None, 1.0), 1.0) == []


def test_something_that_crosses_the_image_in_a_second_is_followed():
    frames = follow(lambda t: [(50 + 100 * t, -40 + 400 * t, RED)], times(0.8, 25))
    assert ids(frames) == {1}
    assert centres(frames[-1])[0] == pytest.approx((126, 264), abs=5)


def test_a_queue_that_draws_apart_gets_a_track_each():
    def scene(t):
        return [(300, 60 + 10 * t, RED), (300, 120 + 35 * t, RED)]

    last = centres(follow(scene, times(5))[-1])
    assert sorted(last[:, 1]) == pytest.approx([109, 291], abs=20)
