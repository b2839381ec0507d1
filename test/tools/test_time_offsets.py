from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from sites import (
    CAMERAS,
    FPS,
    bag_messages,
    box_x,
    fg3d,
    image,
    rig_data,
    save,
    table,
    write_bag,
    write_video,
)

from fg_core.rig import load_rig
from fg_tools.sources.sets import open_footage


def frame_numbers(data, offsets_s, bag=None):
    for camera, offset_s in zip(data["cameras"], offsets_s, strict=True):
        camera["time_offset_s"] = offset_s
    with closing(open_footage(load_rig(save(data, Path("rig.yaml"))), bag).sets) as sets:
        return [[shot and shot.number for shot in shots.items] for shots in sets]


@pytest.mark.parametrize("first_s", [0, -2.5])
def test_videos_that_start_seconds_apart_are_matched(site, first_s, caplog):
    numbers = frame_numbers(site, [first_s + each for each in (0, 2.5, 0.32, 1.3)])
    assert numbers[0] == [0, None, None, None]
    assert numbers[25:30] == [[n, n - 25, n - 3, n - 13] for n in range(25, 30)]
    for camera in zip(*numbers, strict=True):
        assert set(camera) - {None} == set(range(30))
    assert numbers[-1] == [None, 29, None, None] and not caplog.text


@pytest.mark.parametrize(
    ("clock_s", "latency_s"), [(60, 0), (-1.5, 0), (0.3, 0), (0.3, 0.3), (2, 2), (62, 2)]
)
def test_offset_corrects_a_clock_or_a_latency_in_a_bag(clock_s, latency_s):
    messages = bag_messages(skew_s=lambda camera: clock_s * (camera == 2))
    late = [(t, ns + round(latency_s * 1e9) * ("cam3" in t), m) for t, ns, m in messages]
    bag = write_bag("bag", sorted(late, key=lambda each: each[1]))
    numbers = frame_numbers(rig_data(topic="/{}/image_raw"), [0, 0, -clock_s, 0], bag)
    assert numbers == [[n] * 4 for n in range(30)]


@pytest.mark.slow
def test_late_videos_give_true_tracks_and_a_bag_that_reruns_exactly(site):
    for index in (1, 3):
        frames = (image(CAMERAS[index], i / FPS) for i in range(10, 30))
        write_video(Path(site["cameras"][index]["source"]), frames)
    for index in (0, 2):
        site["cameras"][index]["time_offset_s"] = -1
    fg3d("run", rig := save(site, Path("rig.yaml")), "--out", "first", "--save-bag", "all")
    rows = table(Path("first/tracks.csv"))
    times_s, x = np.array([[row["time"], row["x"]] for row in rows[-15:]], float).T
    np.testing.assert_allclose(x, box_x(times_s + 1), atol=0.1)
    fg3d("run", rig, "--bag", "first/bag", "--out", "again")
    assert table(Path("again/tracks.csv")) == rows
