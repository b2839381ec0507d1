"""Rigs whose cameras are files, through the commands that users type."""

import json
import subprocess
import sys

import numpy as np
import psutil
import pytest
from ros.site import LIVE, Site, rig_with_topics, write_rig
from sites import write_video

from fg_core import messages
from fg_core.rig import load_rig
from fg_ros.demo import play
from fg_tools import Pipeline
from fg_tools.simulator import Room
from fg_tools.sources import read_frames

TRACKS = "fg3d/msg/Tracks3D"


@pytest.fixture(scope="module")
def room():
    return Room.calm(cameras=3, people=1, size=(256, 192), voxel_size=0.06, fps=10, duration_s=3)


@pytest.fixture(scope="module")
def rig_path(room, tmp_path_factory):
    return room.write(tmp_path_factory.mktemp("room"), truth=False)


def test_live_plays_files_once_in_a_namespace_with_a_remapping_and_ends(room, rig_path):
    with Site() as site:
        tracks = site.listen("/lab/east/people", TRACKS)
        remapping = ["--ros-args", "-r", "tracks:=people"]
        live = site.start(*LIVE, rig_path, "--once", "--namespace", "lab/east", *remapping)
        assert live.wait(900) == 0
    [track] = messages.read_tracks_3d([m for m in tracks if m.known_fraction][-1])
    [truth] = room.frame(len(room) - 1).positions.values()
    np.testing.assert_allclose(track.position[:2], truth[:2], atol=0.3)


def test_live_loops_files_and_leaves_no_orphans_if_it_is_killed(room, rig_path):
    with Site() as site:
        tracks = site.listen("/fg3d/tracks", TRACKS)
        live = site.start(*LIVE, rig_path)
        site.wait(lambda: sum(bool(m.tracks) for m in tracks) > 1.5 * len(room), 900)
        stamps = [messages.stamp_ns(m) for m in tracks if m.tracks]
        assert stamps == sorted(stamps)
        nodes = list(site.node_processes().values())
        live.kill()
        _, alive = psutil.wait_procs(nodes, 15)
        assert len(nodes) == 6
        assert all(node.status() == psutil.STATUS_ZOMBIE for node in alive)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--set", "cameras.cam2.source=gone.avi"], "gone.avi"),
        (["--set", "fusion.min_view=2"], "min_views"),
        (["--host", "attic"], "attic"),
        (["--only", "fuson"], "Did you mean fusion?"),
        (["--namespace", "my room"], "my room"),
    ],
)
def test_bad_input_is_refused_in_one_line_before_any_node_starts(rig_path, options, named):
    ended = subprocess.run([*LIVE, rig_path, *options], capture_output=True, text=True, timeout=60)
    [line] = ended.stderr.splitlines()
    assert ended.returncode == 1
    assert named in line


def test_a_node_that_cannot_start_stops_the_graph_and_says_why(rig_path, tmp_path):
    (tmp_path / "model.npz").write_text("not a model")
    with Site() as site:
        setting = f"--set=cameras.cam2.model={tmp_path / 'model.npz'}"
        live = site.start(*LIVE, rig_path, setting, stderr=subprocess.PIPE, text=True)
        said = live.communicate(timeout=900)[1]
    [line] = [line for line in said.splitlines() if line.startswith("Error")]
    assert live.returncode == 1
    assert "model.npz" in line
    assert "Traceback" not in said


@pytest.mark.slow
def test_starts_empty_vouches_for_offset_recordings_but_not_for_a_restarted_node(room, tmp_path):
    """cam2's video starts 1 s before the others. Later, a video goes missing while it loops."""
    rig = rig_with_topics(room, tmp_path) | {"starts_empty": True}
    for index, camera in enumerate(rig["cameras"]):
        early = 10 * (index == 1)
        images = (room.frame(number).images[index] for number in range(-5 - early, len(room)))
        camera["source"] = str(write_video(tmp_path / f"{index}.avi", images, room.scenario.fps))
        camera["time_offset_s"] = -early / room.scenario.fps
        del camera["topic"], camera["background"]
    with Site() as site, (tmp_path / "log").open("wb") as log:
        tracks = site.listen("/fg3d/tracks", TRACKS)
        evidence = site.listen("/fg3d/cam2/full_evidence", "fg3d/msg/FullEvidence")
        live = site.start(*LIVE, write_rig(rig, tmp_path), stderr=log)
        site.wait(
            lambda: sum(m.known_fraction > 0.5 and len(m.tracks) == 1 for m in tracks) > 9, 900
        )
        assert all(message.vouched for message in evidence)

        old = site.node_processes()["cam2"]
        old.kill()
        site.wait(lambda: site.node_processes().get("cam2", old) != old, step_s=0.1)
        since = len(evidence)
        site.wait(lambda: len(evidence) > since + 5)
        assert not any(message.vouched for message in evidence[since:])

        (tmp_path / "0.avi").rename(tmp_path / "away.avi")
        site.wait(lambda: "player ended with exit code 1" in (tmp_path / "log").read_text())
        (tmp_path / "away.avi").rename(tmp_path / "0.avi")
        since = len(tracks)
        site.wait(lambda: sum(len(m.tracks) for m in tracks[since:]) > 25)
        assert live.poll() is None
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_the_demo_scores_the_room_through_the_nodes(tmp_path):
    command = [sys.executable, "-m", "fg_cli", "demo", "--ros", "--duration=2", "--out", tmp_path]
    subprocess.run(command, check=True, timeout=900)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["frames"] == 50
    assert summary["scores"]["mask_f"] > 0.9
    assert summary["scores"]["idf1"] > 0.9


def test_a_player_in_lock_step_that_is_killed_leaves_no_nodes(rig_path):
    script = "import sys, fg_ros.demo as d; p = d.play(sys.argv[1]); next(p); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-u", "-c", script, rig_path], **pipes) as player:
        player.stdout.readline()
        nodes = psutil.Process(player.pid).children(recursive=True)
        player.kill()
    _, alive = psutil.wait_procs(nodes, 30)
    assert len(nodes) == 6
    assert all(node.status() == psutil.STATUS_ZOMBIE for node in alive)


@pytest.mark.slow
def test_the_chair_gives_the_same_track_through_the_nodes_as_offline(data):
    path = data / "multi" / "chair" / "rig.yaml"
    pipeline = Pipeline.from_file(path)
    videos = zip(*(read_frames(camera.source) for camera in load_rig(path).cameras), strict=False)
    ids = []
    for played, frames in zip(play(path), videos, strict=False):
        offline = pipeline.step([image for _, image in frames], round(frames[0][0], 9))
        assert [track.id for track in played.tracks] == [track.id for track in offline.tracks]
        for live, expected in zip(played.tracks, offline.tracks, strict=True):
            np.testing.assert_allclose(live.position, expected.position, atol=1e-6)
        ids.append(tuple(track.id for track in played.tracks))
    assert len(ids) > 400
    [only] = set(ids[50:])
    assert len(only) == 1
