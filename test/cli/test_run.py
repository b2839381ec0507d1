import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from sites import CAMERAS, FPS, box_x, fg3d, image, mask, refusal, save, table, write_video

from fg_core.rig import load_rig

ROOT = Path(__file__).parents[2]


def summary(folder):
    return json.loads((Path(folder) / "summary.json").read_text())


def contents(folder):
    files = (
        path for path in Path(folder).rglob("*") if path.is_file() and path.name != "summary.json"
    )
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def assert_follows_the_box(rows):
    assert {row["id"] for row in rows} == {"1"} and len(rows) > 15
    for row in rows:
        assert abs(float(row["x"]) - box_x(float(row["time"]))) < 0.1 and abs(float(row["y"])) < 0.1


def test_a_run_writes_tracks_masks_volumes_meshes_events_and_video(site, tmp_path):
    site["zones"] = [{"name": "=east, end", "min": [0.2, -1, 0], "max": [1, 1, 2]}]
    saves = [f"--save-{name}" for name in ("masks", "volumes", "mesh", "video")]
    fg3d(
        "run",
        save(site, tmp_path / "rig.yaml"),
        "--out",
        "out",
        "--set",
        "tracking.max_coast_s=2",
        *saves,
    )
    out = tmp_path / "out"

    rows = table(out / "tracks.csv")
    assert_follows_the_box(rows)
    assert (rows[-1]["frame"], float(rows[-1]["time"])) == ("29", 2.9)
    assert [(e["zone"], e["id"], e["event"]) for e in table(out / "events.csv")] == [
        ("'=east, end", "1", "enter")
    ]
    assert table(out / "zones.csv")[-1]["status"] == "occupied"
    assert summary(out).items() >= {"status": "complete", "frames": 30, "tracks": 1}.items()
    assert load_rig(out / "resolved.yaml").settings.tracking.max_coast_s == 2

    assert sorted(p.name for p in (out / "masks/cam3").iterdir()) == [
        f"{n:06d}.png" for n in range(30)
    ]
    saved, true = (
        cv2.imread(str(out / "masks/cam3/000020.png"), cv2.IMREAD_UNCHANGED),
        mask(CAMERAS[2], 2),
    )
    assert set(np.unique(saved)) == {0, 255} and (saved != true).sum() < 0.2 * (true > 0).sum()

    with np.load(out / "volumes/000020.npz") as volume:
        points = (volume["indices"] + 0.5) * volume["voxel_size"] + volume["origin"]
        assert volume["origin"].tolist() == site["volume"]["min"] and volume["known"].shape == (
            48,
            48,
            40,
        )
        assert (
            volume["known"][tuple(volume["indices"].T)].all()
            and np.median(volume["rgb"][:, 0]) > 150
        )
    np.testing.assert_allclose(points.mean(0), (box_x(2), 0, 0.8), atol=0.08)

    header, body = (out / "meshes/000020.ply").read_bytes().split(b"end_header\n")
    counts = [int(line.split()[2]) for line in header.splitlines() if line.startswith(b"element")]
    vertices = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)], counts[0])
    faces = np.frombuffer(body, [("n", "u1"), ("at", "<i4", 3)], offset=vertices.nbytes)
    enclosed = np.linalg.det(vertices["xyz"][faces["at"]]).sum() / 6
    assert len(faces) == counts[1] and enclosed == pytest.approx(len(points) * 0.05**3, rel=0.15)

    video = cv2.VideoCapture(str(out / "video.mp4"))
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (30, FPS)
    blue, _, red = np.moveaxis(cv2.imread(str(out / "overview.png")).astype(int), -1, 0)
    assert (red - blue > 80)[len(red) // 2 :, :800].sum() > 3000, (
        "the red box stands in the 3D panel"
    )


def test_results_do_not_depend_on_threads(site, tmp_path):
    for option in ("--threads", "--no-threads"):
        fg3d(
            "run",
            save(site, tmp_path / "rig.yaml"),
            "--out",
            option[2:],
            option,
            "--save-masks",
            "--save-volumes",
        )
    assert contents("threads") == contents("no-threads")


def test_videos_of_unequal_rate_size_and_length_are_fused_by_time(site, tmp_path, caplog):
    write_video(tmp_path / "cam2.avi", (image(CAMERAS[1], i / 7) for i in range(21)), fps=7)
    write_video(
        tmp_path / "cam3.avi",
        (cv2.resize(image(CAMERAS[2], i / FPS), (320, 240)) for i in range(30)),
    )
    write_video(tmp_path / "cam4.avi", (image(CAMERAS[3], i / FPS) for i in range(12)))
    fg3d("run", save(site, tmp_path / "rig.yaml"), "--out", "out", "--save-masks")
    assert_follows_the_box(table(tmp_path / "out/tracks.csv"))
    assert [len(list(Path("out/masks", c.name).iterdir())) for c in CAMERAS] == [30, 21, 30, 12]
    assert cv2.imread("out/masks/cam3/000029.png").shape == (240, 320, 3)
    last = table(tmp_path / "out/frames.csv")[-1]
    assert (last["frame_cam1"], last["frame_cam2"], last["frame_cam4"]) == ("29", "20", "")
    assert "cam4 ended 1.8 s before" in caplog.text


def test_space_that_too_few_cameras_see_is_saved_as_unknown(site, tmp_path):
    for camera in CAMERAS[1:]:
        write_video(tmp_path / f"{camera.name}.avi", (image(camera, i / FPS) for i in range(5)))
    fg3d("run", save(site, tmp_path / "rig.yaml"), "--out", "out", "--save-volumes")
    assert np.load("out/volumes/000002.npz")["known"].mean() > 0.8
    assert not np.load("out/volumes/000029.npz")["known"].any()


@pytest.mark.parametrize("starts_empty", [False, True])
def test_a_run_with_no_background_says_once_what_to_do(site, tmp_path, caplog, starts_empty):
    for camera in site["cameras"]:
        del camera["background"]
    rig = save(site | {"starts_empty": starts_empty}, tmp_path / "rig.yaml")
    fg3d("run", rig, "--out", "out", "--duration", 0.5)
    assert ["starts_empty: true" in text for text in caplog.messages] == [True] * (not starts_empty)
    assert (summary("out")["known_fraction"] > 0.5) == starts_empty


def test_a_cropped_video_is_refused(site, tmp_path):
    write_video(tmp_path / "cam2.avi", [image(CAMERAS[1])[:90]] * 3)
    assert "cam2 has 160×90 images" in refusal(
        "run", save(site, tmp_path / "rig.yaml"), "--out", "out"
    )
    assert not Path("out").exists()


def test_earlier_results_are_neither_mixed_in_nor_destroyed_unasked(site, tmp_path):
    rig, short = save(site, tmp_path / "rig.yaml"), ("--duration", 0.3)
    Path("out").mkdir()
    fg3d("run", rig, "--out", "out", "--save-masks", *short)
    Path("out/notes.txt").write_text("mine")
    earlier = contents("out")

    assert "--overwrite" in refusal("run", rig, "--out", "out")
    assert "is an input" in refusal("segment", "out/masks/cam1", "--out", "out", "--overwrite")
    (tmp_path / "bad.png").write_text("no image")
    assert "bad.png" in refusal(
        "run", rig, "--out", "out", "--overwrite", "--set", "cameras.cam1.background=bad.png"
    )
    assert contents("out") == earlier

    fg3d("run", rig, "--out", "out", "--overwrite", *short)
    assert not Path("out/masks").exists() and Path("out/notes.txt").read_text() == "mine"


def test_a_users_own_files_are_not_replaced_even_when_asked(site, tmp_path):
    Path("masks").mkdir()
    run = ["run", save(site, tmp_path / "rig.yaml"), "--out", ".", "--overwrite", "--duration", 0.2]
    fg3d(*run)
    assert "masks is in the way" in refusal(*run, "--save-masks")
    fg3d(*run)
    assert Path("masks").exists()


def test_without_out_each_run_gets_a_new_folder(site, tmp_path):
    for number in (1, 2):
        assert f"results/run-{number}" in fg3d(
            "run", save(site, tmp_path / "rig.yaml"), "--duration", 0.2
        )
        assert summary(f"results/run-{number}")["frames"] == 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_an_interrupted_run_keeps_what_it_had_written(site, tmp_path, stop):
    for camera in CAMERAS:
        write_video(
            tmp_path / f"{camera.name}.avi",
            [image(camera, i / FPS) for i in range(30)] * 30,
            codec="MJPG",
        )
    command = [
        "-m",
        "fg_cli",
        "run",
        save(site, tmp_path / "rig.yaml"),
        "--out",
        "out",
        "--save-masks",
        "--save-video",
    ]
    with subprocess.Popen(
        [sys.executable, *command], env=os.environ | {"PYTHONPATH": str(ROOT)}
    ) as process:
        while not Path("out/masks/cam4/000020.png").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(stop)
    assert int(table(tmp_path / "out/tracks.csv")[-1]["frame"]) >= 20
    assert all(cv2.imread(str(path)) is not None for path in Path("out/masks").rglob("0*.png"))
    if stop == signal.SIGKILL:
        assert summary("out")["status"] == "running"
    else:
        assert (process.returncode, summary("out")["status"]) == (130, "interrupted")
        frames = cv2.VideoCapture("out/video.mp4").get(cv2.CAP_PROP_FRAME_COUNT)
        assert frames == summary("out")["frames"] < 900 and Path("out/overview.png").exists()


def test_segment_writes_motchallenge_boxes_and_a_mask_for_each_frame(site):
    fg3d(
        "segment",
        "cam1.avi",
        "--background",
        "cam1_empty.png",
        "--out",
        "out",
        "--save-masks",
        "--save-video",
    )
    frame, track, left, top, width, height = np.loadtxt("out/tracks.txt", delimiter=",")[-1, :6]
    assert (frame, track) == (30, 1)
    np.testing.assert_allclose(
        [left - 1, top - 1, width, height], cv2.boundingRect(mask(CAMERAS[0], 2.9)), atol=3
    )
    assert sorted(path.name for path in Path("out/masks").iterdir()) == [
        f"{n:06d}.png" for n in range(30)
    ]
    assert cv2.imread("out/overview.png").shape[1] > 1000


def test_the_demo_scores_itself_and_leaves_a_room_that_runs():
    output = fg3d(
        "demo", "--out", "out", "--duration", 2, "--set", "fps=10", "--people", 1, "--save-room"
    )
    assert summary("out")["scores"]["mask_f"] > 0.8 and "Mask F" in output and "IDF1" in output
    fg3d("run", "out/room/rig.yaml", "--out", "again")
    assert summary("again")["tracks"] == summary("out")["tracks"] == 1


def test_help_imports_nothing_heavy():
    script = "import sys, fg_cli.main as m; m.cli(['run', '-h'], standalone_mode=False)"
    script += "; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert "--save-masks" in modules and not {"numpy", "cv2", "pydantic", "numba"} & set(modules)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "gone.yaml"], "gone.yaml: No such file"),
        (["run", "cam1.avi"], "cam1.avi"),
        (["segment", "gone.avi"], "gone.avi: no such file"),
        (["segment", "cam1.avi", "--set", "camera.scale"], "key=value"),
        (["segment", "cam1.avi", "--set", "camera.scael=1"], "Did you mean scale"),
        (["segment", "cam1.avi", "--out", "cam2.avi"], "is a file"),
        (["segment", "cam1.avi", "--out", "cam2.avi/out"], "Not a directory"),
        (["demo", "--set", "fusion.min_views=0"], "fusion.min_views"),
    ],
)
def test_bad_input_gives_one_line(site, arguments, message):
    assert message in refusal(*arguments)
