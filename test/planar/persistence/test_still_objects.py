"""Things left behind are found, with their outlines and ages, and nothing else is."""

import json
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from fg_cli.main import cli
from fg_core.errors import InputError
from fg_core.settings.persistence import PersistenceSettings
from fg_planar.persistence import PersistenceRecord, analyse, layers
from fg_tools.simulator import Room

BAG, CASE = (20, 30, 24, 18), (44, 30, 20, 18)
RED, BLUE, GREEN = (40, 40, 200), (200, 80, 30), (40, 200, 40)
FLOOR = cv2.resize(np.random.default_rng(0).uniform(110, 170, (9, 12, 3)), (120, 90))


def view(time_s, things=(), gain=1.0):
    """`things` are (box, colour, from, until), the nearest last."""
    image = FLOOR.copy()
    for (left, top, width, height), colour, start_s, end_s in things:
        if start_s <= time_s < end_s:
            image[top : top + height, left : left + width] = colour
    noise = np.random.default_rng(round(abs(time_s) * 100)).normal(0, 2, image.shape)
    return np.clip(image * gain + noise, 0, 255).astype(np.uint8)


def watch(render, until_s, fps=5, roi=None, **settings):
    record = PersistenceRecord(PersistenceSettings(**settings), roi)
    for n in range(round(until_s * fps) + 1):
        record.update(render(n / fps), n / fps)
    return record


def found(record):
    return [(each.box, each.age_s) for each in analyse(record.snapshot()).objects]


def aged(seconds):
    return pytest.approx(seconds, abs=0.21)


@pytest.mark.parametrize(
    ("alpha", "record", "frames"), [(0.002, 0.2879, 169.6), (0.005, 0.4423, 116.5)]
)
def test_the_thesis_s_worked_ages(alpha, record, frames):
    assert layers.seconds_for(record, -1 / np.log(1 - alpha)) == pytest.approx(frames, abs=0.05)


def test_the_map_without_hidden_time_is_equation_5_3():
    things = [(BAG, RED, 3, 99), ((0, 0, 70, 90), GREEN, 7, 8.4)]
    record = watch(lambda t: view(t, things), 12, old_after_s=20, count_hidden=False)
    alpha, expected = 1 - np.exp(-0.2 / 20), 0.0
    for n in range(15, 61):
        expected += alpha * ((not 35 <= n < 42) - expected)
    assert analyse(record.snapshot()).persistence[38, 30] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("fps", [2, 5, 30])
@pytest.mark.parametrize("grey", [False, True])
def test_an_object_has_its_outline_and_age(fps, grey):
    def render(time_s):
        image = view(time_s, [(BAG, (30, 30, 90), 3.7, 99)])
        return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if grey else image

    scene = analyse(watch(render, 12, fps).snapshot())
    (bag,) = scene.objects
    assert (bag.box, bag.area, len(bag.outline), bag.age_s) == (BAG, 24 * 18, 4, aged(8.3))
    assert scene.recent.sum() == 24 * 18
    assert (scene.tree.paint(scene.nodes[0]) > 0).tolist() == scene.recent.tolist()


def test_touching_objects_are_told_apart_by_age():
    things = [(BAG, RED, 2, 99), (CASE, BLUE, 8, 99)]
    assert found(watch(lambda t: view(t, things), 14)) == [(BAG, aged(12)), (CASE, aged(6))]


def test_an_object_of_two_colours_is_one():
    things = [(BAG, RED, 2, 99), (CASE, BLUE, 2, 99)]
    assert found(watch(lambda t: view(t, things), 8)) == [((20, 30, 44, 18), aged(6))]


def test_age_runs_on_while_someone_stands_in_front():
    things = [(BAG, RED, 2, 99), ((10, 10, 40, 70), GREEN, 5, 15)]
    (bag,) = analyse(watch(lambda t: view(t, things), 20).snapshot()).objects
    assert (bag.box, bag.age_s, bag.seen_s) == (BAG, aged(18), aged(8.1))


def test_an_object_is_reported_while_someone_passes_in_front():
    things = [(BAG, RED, 2, 99), ((10, 10, 40, 70), GREEN, 7.5, 99)]
    assert found(watch(lambda t: view(t, things), 8)) == [(BAG, aged(6))]


def test_an_earlier_passer_by_of_the_same_colour_adds_no_age():
    things = [(BAG, RED, 2, 2.5), (BAG, RED, 6, 99)]
    assert found(watch(lambda t: view(t, things), 10)) == [(BAG, aged(4))]


@pytest.mark.parametrize("start_s", [0, 2])
def test_what_was_taken_away_leaves_no_object(start_s):
    assert found(watch(lambda t: view(t, [(BAG, RED, start_s, 6)]), 10)) == []


def test_an_object_beside_uncovered_floor_is_found_alone():
    things = [((44, 10, 50, 70), GREEN, 0, 3), (BAG, RED, 6, 99)]
    assert found(watch(lambda t: view(t, things), 12)) == [(BAG, aged(6))]


def test_someone_who_paused_and_moves_on_is_no_object():
    things = [(BAG, RED, 2, 5.5), ((10, 10, 40, 70), GREEN, 5.5, 99)]
    assert found(watch(lambda t: view(t, things), 6)) == []


def test_a_grey_object_is_found_and_a_soft_shadow_is_not():
    shade = np.ones((90, 120, 1))
    shade[50:80, 70:110] = 0.65
    shade = cv2.GaussianBlur(shade, (0, 0), 2.5)[..., None]
    shade[30:48, 20:44] = 0.65
    assert found(watch(lambda t: view(t, gain=shade if t >= 2 else 1), 6)) == [(BAG, aged(4))]


def test_a_light_switch_makes_nothing_new_not_even_a_screen():
    def render(time_s):
        uneven = np.linspace(0.5, 0.7, 120)[:, None]
        image = view(time_s, [(BAG, RED, 2, 99)], uneven if time_s >= 6 else 1)
        image[60:80, 80:110] = (220, 200, 180)
        return image

    assert found(watch(render, 12)) == [(BAG, aged(10))]


def test_age_runs_on_through_darkness():
    def render(time_s):
        return view(time_s, [(BAG, RED, 2, 99)], 0.02 if 6 <= time_s < 30 else 1)

    assert found(watch(render, 31)) == [(BAG, aged(29))]


def test_recent_background_becomes_old():
    def render(time_s):
        return view(time_s, [(BAG, RED, 2, 99), ((80, 50, 20, 20), BLUE, 12, 99)])

    assert found(watch(render, 16, old_after_s=10)) == [((80, 50, 20, 20), aged(4))]


def test_nothing_is_reported_outside_the_region_of_interest():
    roi = np.zeros((9, 12), np.uint8)
    roi[:, 6:] = 255
    assert found(watch(lambda t: view(t, [(BAG, RED, 2, 99)]), 6, roi=roi)) == []


def test_the_record_outlasts_jumps_in_time_and_a_new_resolution():
    things = [(BAG, RED, 2, 99)]
    record = watch(lambda t: view(t, things), 6)
    for time_s in (0, 1, 2):
        record.update(view(9, things), time_s)
    # The step back counts as the step before it.
    assert found(record) == [(BAG, aged(6.2))]
    passer_by = ((80, 10, 20, 60), GREEN, 0, 99)
    record.update(cv2.resize(view(9, [*things, passer_by]), (240, 180)), 3602)
    assert found(record) == [((40, 60, 48, 36), aged(3606.2))]
    record.update(np.zeros((50, 50), np.uint8), 3603)
    assert found(record) == []


def test_a_snapshot_is_analysed_while_the_record_goes_on():
    record = watch(lambda t: view(t, [(BAG, RED, 2, 99)]), 6)
    snapshot = record.snapshot()
    for n in range(30):
        record.update(view(n, gain=0.7), 6 + n / 5)
    with ThreadPoolExecutor(1) as pool:
        (bag,) = pool.submit(analyse, snapshot).result().objects
    assert (bag.box, bag.age_s) == (BAG, aged(4))


def test_bad_input_is_named():
    with pytest.raises(InputError, match="no record"):
        PersistenceRecord().snapshot()
    with pytest.raises(InputError, match="empty"):
        PersistenceRecord(roi=np.zeros((4, 4), np.uint8))
    with pytest.raises(InputError, match="seconds"):
        PersistenceRecord().update(view(0), float("nan"))


@pytest.mark.parametrize("shape", [(1, 1), (2, 50, 3), (40, 3, 4)])
def test_tiny_images_have_no_objects(shape):
    assert found(watch(lambda t: np.full(shape, 100, np.uint8), 3)) == []


@pytest.mark.parametrize(("seed", "camera"), [(0, 0), (1, 2), (4, 3)])
@pytest.mark.slow
def test_a_box_among_people_has_its_age_within_five_per_cent(seed, camera):
    room = Room(seed=seed, people=5, box=5.05, fps=5, size=(384, 288), jpeg=85)
    record = watch(lambda t: room.frame(round(5 * t)).image(camera), 22)
    middle = room.cameras[camera].project(np.add(room.box.min, room.box.max) / 2)
    objects = analyse(record.snapshot()).objects
    (box,) = (each for each in objects if cv2.pointPolygonTest(each.outline, middle, False) > 0)
    assert box.age_s == pytest.approx(22 - 5.05, rel=0.05)


def test_the_case_in_hall_and_monitor_is_found(data, tmp_path):
    source = data / "single/hallAndMonitor/input"
    result = CliRunner().invoke(cli, ["still", str(source), "--out", str(tmp_path)])
    assert result.exit_code == 0, result.output
    (case,) = json.loads((tmp_path / "summary.json").read_text())["objects"]
    assert case["box"] == pytest.approx([109, 133, 19, 7], abs=3)
    # It is set down between frames 110 and 125.
    assert 110 / 25 <= case["arrived_s"] <= 125 / 25


def test_the_command_reports_and_draws_what_it_finds(tmp_path):
    for n in range(40):
        cv2.imwrite(
            str(tmp_path / f"{n}.png"), view(n / 5, [(BAG, RED, 1.9, 99), (CASE, BLUE, 5, 99)])
        )
    arguments = ["still", str(tmp_path), "--fps", "5", "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(cli, [*arguments, "--duration", "6"])
    assert "1 still object(s)" in result.output
    assert "24×18 pixels at (20, 30)" in result.output
    assert "since 1.9 s" in result.output
    assert cv2.imread(str(tmp_path / "out/overview.png")).shape[1] > 1000
    assert "--overwrite" in CliRunner().invoke(cli, arguments).output
    assert "2 still object(s)" in CliRunner().invoke(cli, [*arguments, "--overwrite"]).output


def test_the_light_is_measured_against_the_strongest_layer_in_use():
    rng = np.random.default_rng(0)
    stacks = np.zeros((layers.DEPTH, 20, 31), layers.LAYER)
    for field in ("blue", "green", "red", "record"):
        stacks[field] = rng.random(stacks.shape)
    counts = rng.integers(1, layers.DEPTH + 1, stacks.shape[1:], np.int8)
    in_use = np.arange(layers.DEPTH)[:, None, None] < counts
    strongest = np.take_along_axis(stacks, np.argmax(stacks["record"] * in_use, 0)[None], 0)[0]
    expected = layers.colours(strongest)[1::3, 1::3]
    np.testing.assert_array_equal(layers.strongest_colours(stacks, counts, 3), expected)
