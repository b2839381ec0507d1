"""Accuracy with default settings, on real footage and in the simulated room."""

import pytest
from tracking.terrace import score_terrace

from fg_core.settings import CameraSettings
from fg_planar import CameraStage
from fg_tools import Pipeline
from fg_tools.scoring.track_files import read_tracks
from fg_tools.scoring.tracks import score_boxes, score_positions
from fg_tools.simulator import Room
from fg_tools.sources import read_frames
from fg_tracking import BlobTracker


@pytest.mark.parametrize(
    "order",
    [range(136), range(135, -1, -1), range(30, 136), [n for n in range(136) if n % 5 != 3]],
    ids=["forwards", "backwards", "from a huddle", "dropped frames"],
)
def test_four_people_are_four_tracks(data, order):
    pipeline = Pipeline.from_file(data / "multi/four_people/rig.yaml")
    masks = [[m for _, m in read_frames(c.masks, grey=True)] for c in pipeline.rig.cameras]
    frames = [
        pipeline.step([view[n] for view in masks], abs(n - order[0]) / 5).tracks for n in order
    ]
    assert sum(len(tracks) == 4 for tracks in frames[5:]) >= 0.98 * len(frames[5:])
    assert len({track.id for tracks in frames for track in tracks}) == 4


@pytest.mark.slow
def test_a_real_crowd_is_found_and_keeps_its_identities(data):
    score = score_terrace(data / "multi/terrace")
    assert score.moda >= 0.93 and score.idf1 >= 0.92
    assert score.on_free_space <= 0.005
    assert score.person_share > 0.98


def test_a_seated_person_who_never_moves_is_one_track(data):
    pipeline = Pipeline.from_file(data / "multi/chair/rig.yaml")
    sets = zip(*(read_frames(camera.source) for camera in pipeline.rig.cameras), strict=False)
    frames = [pipeline.step([image for _, image in views], views[0][0]).tracks for views in sets]
    assert {tuple(track.id for track in tracks) for tracks in frames[50:]} == {(1,)}
    assert frames[-1][0].kind == "person"
    assert frames[-1][0].still_s > 0.9 * frames[-1][0].age_s


def test_pets_keeps_its_identities(data):
    folder, stage, tracker = (
        data / "single/pets09_s2l1",
        CameraStage(CameraSettings()),
        BlobTracker(),
    )
    found = {}
    for number, (time_s, image) in enumerate(read_frames(str(folder / "vtest.avi")), 1):
        blobs = stage.finish(stage.classify(image, time_s), None).blobs
        found[number] = {track.id: track.box for track in tracker.update(blobs, time_s)}
    assert score_boxes(found, read_tracks(folder / "gt.txt").frames).idf1 >= 0.85


@pytest.mark.parametrize(("people", "idf1"), [(3, 0.97), (5, 0.95)])
def test_a_troubled_room_keeps_its_identities(people, idf1):
    room = Room(seed=people, people=people, vary_layout=True, fps=10, size=(384, 288))
    pipeline, found, truth = room.pipeline(), {}, {}
    for frame in room:
        tracks = pipeline.step(frame.images, frame.time_s).tracks
        found[frame.index] = {track.id: track.position for track in tracks}
        truth[frame.index] = frame.positions
    assert score_positions(found, truth).idf1 >= idf1
