"""Run folders as `fg3d view` reads them."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from fg_cli.main import cli
from fg_core.errors import InputError
from fg_core.zone import Line, Zone
from fg_tools.offline.demo import room_footage
from fg_tools.offline.loop import Saves, record
from fg_tools.offline.run import RunRecorder, pipeline_steps
from fg_tools.offline.separation import SeparationRecorder
from fg_tools.simulator import Cell, Room
from fg_tools.writers.folder import Folder
from fg_view.web.saved_run import SavedRun

V1 = Path(__file__).parents[2] / "fixtures/v1/folders"
ZONE = Zone(name='=all, "of\r\nit"', min=(0, 0, 0), max=(4, 5.2, 2))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A person crosses a line and falls. The folder, and the pipeline's results."""
    fall = {"does": "fall", "at_s": 2.5}
    small = {"size": (200, 150), "voxel_size": 0.06, "fps": 5, "background_s": 2, "cameras": 4}
    room = Room.calm(people=1, actions=[fall], duration_s=6, **small)
    before, at, after = (room.frame(i).positions[1][:2] for i in (4, 6, 8))
    across = (after - before)[::-1] * (1, -1) * 2
    line = Line(name="-door", start=tuple(at - across), to=tuple(at + across))
    pipeline = room.pipeline(zones=[ZONE], lines=[line])
    steps = list(pipeline_steps(pipeline, room_footage(room, pipeline.rig, threads=False)))
    folder = Folder(tmp_path_factory.mktemp("run"), "run", volumes=True, masks=True)
    recorder = RunRecorder(pipeline.rig, Saves(volumes=True, masks=True))
    record((step for step in steps), [recorder], folder, len(steps), threads=False)
    return folder.path, [step.result for step in steps]


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run[0], tmp_path / "run")


def test_the_tables_hold_the_crossing_the_fall_and_the_stay(run):
    def table(name):
        with (run[0] / name).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    events = [(row["zone"], row["event"]) for row in table("events.csv")]
    zone = f"'{ZONE.name}"
    assert events == [(zone, "enter"), ("'-door", "right_to_left"), (zone, "fall")]
    assert {row["kind"] for row in table("tracks.csv")} == {"person"}
    assert table("lines.csv")[-1]["right_to_left"] == table("frames.csv")[-1]["fallen_ids"] == "1"
    last = table("zones.csv")[-1]
    assert (last["people"], float(last["dwell_s"])) == ("1", pytest.approx(5.5, abs=0.4))
    summary = json.loads((run[0] / "summary.json").read_text())
    assert (summary["falls"], summary["lines"][0]["right_to_left"]) == (1, 1)


def test_each_frame_is_read_back_as_the_pipeline_gave_it(run):
    saved, events = SavedRun(run[0]), []
    for index, result in enumerate(run[1]):
        snapshot = saved.snapshot(index)
        events += [(event.zone, event.kind) for event in result.events]
        assert not snapshot.problems
        assert [(event.zone, event.kind) for _, event in snapshot.events] == events
        for field in ("lines", "person_ids", "fallen_ids"):
            assert getattr(snapshot.room, field) == getattr(result.room, field)
        ((zone,), (expected,)) = snapshot.room.zones, result.zones
        assert (zone.name, zone.status) == (expected.name, expected.status)
        assert zone.dwell_s == pytest.approx(expected.dwell_s, abs=0.01)
        np.testing.assert_array_equal(snapshot.volume.indices, result.volume.indices)
        np.testing.assert_array_equal(snapshot.volume.colours, result.volume.colours)
        np.testing.assert_array_equal(snapshot.cameras["cam2"].mask, result.masks[1])
        for track in result.tracks:
            assert snapshot.paths[track.id][-1] == pytest.approx(track.position, abs=1e-4)


@pytest.mark.slow
def test_robots_and_their_separation_are_read_back(tmp_path):
    cell = Cell(size=(200, 150), voxel_size=0.06, fps=5, duration_s=1)
    pipeline = cell.pipeline()
    steps = list(pipeline_steps(pipeline, room_footage(cell, pipeline.rig, threads=False)))
    recorders = [RunRecorder(pipeline.rig, Saves(volumes=True)), SeparationRecorder()]
    record((step for step in steps), recorders, Folder(tmp_path, "run", volumes=True), len(steps))
    snapshot, result = SavedRun(tmp_path).snapshot(4), steps[4].result
    ((read,), (expected,)) = snapshot.separations, result.separations
    assert (read.robot, read.status, read.nearest) == ("arm", "ok", expected.nearest)
    assert read.distance_m == pytest.approx(expected.distance_m, abs=1e-3)
    assert read.nearest_point == pytest.approx(expected.nearest_point, abs=1e-3)
    np.testing.assert_allclose(snapshot.robot_spheres, result.robot_spheres, atol=1e-5)


@pytest.mark.parametrize(("name", "has_volumes"), [("run", True), ("demo", False)])
def test_folders_of_the_first_release_open(name, has_volumes):
    saved = SavedRun(V1 / name)
    snapshot = saved.snapshot(len(saved.times_s) - 1)
    assert (snapshot.volume is not None) == has_volumes
    assert any("--save-volumes" in problem for problem in snapshot.problems) != has_volumes
    assert [zone.name for zone in snapshot.room.zones] == [zone.name for zone in saved.rig.zones]
    assert all(camera.calibrated() for camera in saved.rig.cameras)


def test_a_run_that_was_killed_or_saved_by_a_spreadsheet_still_opens(copy):
    tracks = (copy / "tracks.csv").read_bytes()
    (copy / "tracks.csv").write_bytes(b"\xef\xbb\xbf" + tracks.replace(b"\n", b"\r\n")[:-40])
    (copy / "volumes/000028.npz").write_bytes(b"PK\x03\x04")
    saved = SavedRun(copy)
    assert [len(saved.snapshot(index).tracks) for index in (28, 29)] == [1, 0]
    assert saved.snapshot(28).problems == ["volumes/000028.npz is missing or damaged."]


def test_a_changed_cell_makes_its_frame_unknown(copy):
    (copy / "zones.csv").write_bytes((copy / "zones.csv").read_bytes().replace(b"occupied,", b"x,"))
    snapshot = SavedRun(copy).snapshot(20)
    assert (snapshot.room, "'x' is none of" in snapshot.problems[0]) == (None, True)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("tracks.csv", lambda data: data.replace(b",", b";"), "no comma-separated column"),
        ("tracks.csv", lambda data: data.decode().encode("utf-16"), "not UTF-8"),
        ("frames.csv", lambda data: data + data.split(b"\n")[1] + b"\n", "line 32: .* not sorted"),
        ("frames.csv", lambda data: data.split(b"\n")[0], "holds no frame"),
        ("resolved.yaml", lambda data: b"cameras: 3", "not as `fg3d run` writes it"),
    ],
)
def test_a_damaged_folder_is_refused_with_the_cause(copy, name, change, message):
    (copy / name).write_bytes(change((copy / name).read_bytes()))
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        SavedRun(copy)


def test_view_names_what_a_wrong_folder_lacks(tmp_path):
    result = CliRunner().invoke(cli, ["view", str(tmp_path)])
    assert (result.exit_code, "has no resolved.yaml" in result.output) == (1, True)
