"""The cooperative loop, with default settings, in simulated rooms and on real recordings."""

import numpy as np
import pytest
from scipy import ndimage

from fg_core.errors import InputError
from fg_tools import Pipeline
from fg_tools.simulator import Room, Scorer
from fg_tools.sources import read_frames, read_image

from .scenes import dense

SMALL = {"size": (384, 288), "fps": 5}


def play(room, from_s=0.0, pipeline=None):
    """Scores from `from_s` on, and the last result."""
    pipeline, scorer = pipeline or room.pipeline(), Scorer()
    for frame in room:
        result = pipeline.step(frame.images, frame.time_s)
        if frame.time_s >= from_s:
            scorer.add_masks(frame, result.masks)
            scorer.add_voxels(frame, result.volume.indices)
    return scorer, result


def sets(pipeline):
    rig = pipeline.rig
    sources = [read_frames(c.source or c.masks, rig.fps, grey=bool(c.masks)) for c in rig.cameras]
    return (([image for _, image in each], each[0][0]) for each in zip(*sources, strict=False))


def first_result(path):
    pipeline = Pipeline.from_file(path)
    return pipeline.step(*next(sets(pipeline)))


def f_measure(masks, paths):
    found, true = np.array(masks) > 0, np.array([read_image(p, grey=True) for p in paths]) > 127
    return 2 * (found & true).sum() / (found.sum() + true.sum())


@pytest.mark.slow
def test_room_with_every_trouble_is_reconstructed():
    scorer, _ = play(Room(seed=5, vary_layout=True, fps=5, jpeg=85))
    assert scorer.masks.f >= 0.92
    assert scorer.voxels.f >= 0.68  # True masks give 0.79 in this room.


@pytest.mark.slow
def test_person_who_stands_for_ten_minutes_stays_whole():
    room = Room.calm(people=1, stand=2, shadows=0.45, duration_s=602, **SMALL)
    pipeline, takes = room.pipeline(), [room.frame(50 + take).images for take in range(7)]
    recalls = []
    for step in range(1500):
        result = pipeline.step(takes[step % 7], step * 0.4)
        if step in (2, 1499):
            recalls.append(dense(result.volume)[tuple(room.frame(50).voxels.T)].mean())
    assert recalls[1] > max(0.85, recalls[0] - 0.05)
    assert [track.id for track in result.tracks] == [1]


@pytest.mark.parametrize(
    "trouble", [{"slide": 1, "slide_every_s": 99}, {"patch": 1}, {"light_switch": 1}], ids=str
)
@pytest.mark.slow
def test_change_that_is_no_body_fades_within_seconds(trouble):
    _, result = play(Room.calm(people=0, duration_s=5, **trouble, **SMALL))
    assert not len(result.volume.indices) and not result.tracks
    assert all(np.mean(view.probability >= 128) < 0.001 for view in result.evidence)


@pytest.mark.slow
def test_start_up_ghost_fades():
    scorer, result = play(Room.calm(people=1, ghosts=1, duration_s=9, **SMALL), from_s=7)
    assert scorer.masks.precision > 0.85 and len(result.tracks) == 1


def test_light_switch_keeps_the_people_and_does_not_fill_the_room():
    scorer, result = play(Room.calm(light_switch=2, duration_s=4, **SMALL), from_s=2)
    assert scorer.voxels.recall > 0.8 and scorer.voxels.precision > 0.5
    assert len(result.tracks) == 3


@pytest.mark.parametrize("fault", ["bumped", "covered", "blinded"])
@pytest.mark.slow
def test_faulty_camera_is_reported_and_costs_only_its_view(fault):
    scorer, result = play(Room.calm(duration_s=10, **{fault: 1}, **SMALL), from_s=8)
    assert [report.state == "voting" for report in result.reports] == [False, *[True] * 4]
    assert scorer.voxels.recall > 0.85


@pytest.mark.slow
def test_unix_times_give_the_same_volumes_as_times_from_zero():
    room = Room.calm(people=1, table=True, duration_s=2, size=(384, 288))
    pipelines = {0.0: room.pipeline(), 1_798_000_000.123: room.pipeline()}
    for frame in room:
        a, b = (p.step(frame.images, start + frame.time_s) for start, p in pipelines.items())
        np.testing.assert_array_equal(a.volume.indices, b.volume.indices)
    assert a.tracks[0].position == pytest.approx(b.tracks[0].position)


def test_thesis_loop_runs_with_its_own_model_and_rules():
    room = Room.calm(people=1, duration_s=1, **SMALL)
    thesis = {
        "camera.method": "gaussian",
        "camera.feedback_rule": "thesis",
        "fusion.feedback": "thesis",
        "fusion.recovery": "sfis",
    }
    scorer, _ = play(room, pipeline=room.pipeline(thesis))
    assert scorer.voxels.f > 0.5


@pytest.mark.parametrize(
    ("images", "time_s", "message"),
    [
        ([None], 0, "1 images for 2 cameras"),
        ([None, None], float("nan"), "time_s"),
        ([None, np.zeros((384, 288, 3), np.uint8)], 0, "cam2's image is 288×384"),
        ([np.zeros((288, 384, 3)), None], 0, "cam1"),
    ],
)
def test_unusable_set_is_refused_by_name(images, time_s, message):
    with pytest.raises(InputError, match=message):
        Pipeline(Room.calm(cameras=2, **SMALL).rig()).step(images, time_s)


def test_run_gives_what_step_gives_and_keeps_what_came_before_bad_input():
    room = Room(size=(256, 192), voxel_size=0.06, duration_s=1.2, light_switch=0.6)
    inputs = [(frame.images, frame.time_s) for frame in room]
    inputs[7][0][1] = None
    stepped, found = room.pipeline(), []
    with pytest.raises(InputError, match="1 images for 5 cameras"):
        found.extend(room.pipeline().run([*inputs, ([None], 2.0)]))
    for result, (images, time_s) in zip(found, inputs, strict=True):
        expected = stepped.step(images, time_s)
        np.testing.assert_array_equal(result.volume.indices, expected.volume.indices)
        np.testing.assert_array_equal(result.masks[0], expected.masks[0])
        assert [t.position for t in result.tracks] == [t.position for t in expected.tracks]
    assert len(found[-1].tracks) == 3


def test_seated_person_is_one_track_with_sharp_masks(data):
    folder = data / "multi/chair"
    pipeline, identities = Pipeline.from_file(folder / "rig.yaml"), set()
    for frame, (images, time_s) in enumerate(sets(pipeline)):
        result = pipeline.step(images, time_s)
        if frame >= 50:
            identities.add(tuple(track.id for track in result.tracks))
        if frame in (10, 400):
            assert f_measure(result.masks, sorted(folder.glob("cam?/manual_mask.png"))) >= 0.9
    assert identities == {(1,)}


def test_real_instants_match_the_drawn_masks(data):
    scores = [
        f_measure(first_result(folder / "rig.yaml").masks, sorted(folder.glob("*_mask.png")))
        for folder in (data / "multi/four_people/stills").iterdir()
    ]
    assert np.mean(scores) >= 0.95


def test_dino_matches_its_published_box(data):
    volume = first_result(data / "multi/dino/rig.yaml").volume
    half = volume.grid.voxel_size / 2
    np.testing.assert_allclose(volume.points.min(axis=0)[:2] - half, [-0.0619, -0.0155], atol=0.002)
    np.testing.assert_allclose(
        volume.points.max(axis=0) + half, [0.0109, 0.0578, 0.0871], atol=0.002
    )


def test_bunny_is_enclosed_to_within_a_voxel(data):
    volume = first_result(data / "multi/bunny/rig.yaml").volume
    x, y, z = np.loadtxt(data / "multi/bunny/GT.ply", skiprows=9, max_rows=15258).T / 1000
    vertices = np.stack([x, z, 0.150542 - y], axis=1)
    indices = ((vertices - volume.grid.origin) // volume.grid.voxel_size).astype(int)
    grown = ndimage.binary_dilation(dense(volume), np.ones((3, 3, 3)))
    assert grown[tuple(indices.T)].mean() > 0.999
