"""The offline pipeline: stand-in frames, and vouching."""

import numpy as np
import pytest
import sites

from fg_core.sync import SECOND, FrameSet
from fg_planar import CameraStage
from fg_tools import Pipeline
from fg_tools.camera_loop import MAX_WAITING, CameraLoop
from fg_tools.sources.footage import Shot

STEP_NS = SECOND // sites.FPS


def pipeline_of(tmp_path, source="{}.avi", **keys):
    return Pipeline.from_file(
        sites.save(sites.rig_data(source=source) | keys, tmp_path / "rig.yaml")
    )


def watch(pipeline, empty_frames=3):
    """The result for a box that comes into the empty room."""
    for number in range(empty_frames + 12):
        time_s = number / sites.FPS
        shown = time_s if number >= empty_frames else None
        result = pipeline.step([sites.image(camera, shown) for camera in sites.CAMERAS], time_s)
    return result


def test_an_unvouched_room_has_tracks_no_free_space_and_one_warning(tmp_path, caplog):
    result = watch(pipeline_of(tmp_path))
    assert (len(result.tracks), result.volume.known_fraction) == (1, 0)
    [warning] = caplog.messages
    assert "cam1, cam2, cam3, cam4" in warning
    assert "starts_empty" in warning


def test_starts_empty_vouches_for_a_recording(tmp_path, caplog):
    result = watch(pipeline_of(tmp_path, starts_empty=True))
    assert len(result.tracks) == 1
    assert result.volume.known_fraction > 0.5
    assert not caplog.messages


def test_a_live_source_is_vouched_for_only_by_the_user(tmp_path, caplog):
    pipeline = pipeline_of(tmp_path, "/dev/video0", starts_empty=True)
    empty = [sites.image(camera) for camera in sites.CAMERAS]
    assert pipeline.step(empty, -0.1).volume.known_fraction == 0
    assert "starts_empty" not in caplog.text
    pipeline.vouch()
    assert watch(pipeline).volume.known_fraction > 0.5


@pytest.mark.parametrize("threads", [False, True])
def test_a_frame_is_classified_once_and_learned_only_while_fresh(tmp_path, monkeypatch, threads):
    """cam1's frame 0 stands in for its frame 1. Its frame 2 comes late, and stands in for 3."""
    pipeline, calls = pipeline_of(tmp_path, starts_empty=True), []
    stage = pipeline.stages[0]
    classify, finish = stage.classify, stage.finish
    monkeypatch.setattr(
        stage, "classify", lambda i, t: calls.append(("classify", t)) or classify(i, t)
    )
    monkeypatch.setattr(
        stage, "finish", lambda f, b: calls.append(("learn", f.time_s)) or finish(f, b)
    )

    def shots(number, first):
        numbers = [first, number, number, number]
        items = [
            Shot(n, n * STEP_NS, sites.image(c))
            for n, c in zip(numbers, sites.CAMERAS, strict=True)
        ]
        return FrameSet(number * STEP_NS, items, [n == number for n in numbers])

    sets = [shots(0, 0), shots(1, 0), shots(3, 2), shots(4, 4)]
    results = list(pipeline.run_sets(sets) if threads else map(pipeline.step_set, sets))
    assert calls == [
        ("classify", 0),
        ("learn", 0),
        ("classify", 0.2),
        ("classify", 0.4),
        ("learn", 0.4),
    ]
    assert results[1].evidence[0] is results[0].evidence[0]


def test_frames_that_get_no_feedback_do_not_pile_up():
    loop, image = CameraLoop(CameraStage()), np.zeros((12, 16, 3), np.uint8)
    for number in range(MAX_WAITING + 10):
        loop.classify(image, number, number / 25, number)
    assert loop.waiting(0) is None
    assert [context for _, context in loop.finish_overdue(lambda _: False)] == [9]
    assert [context for _, context in loop.finish_overdue(lambda n: n < 12)] == [10, 11]
