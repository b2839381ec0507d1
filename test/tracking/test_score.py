import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from fg_cli.main import cli
from fg_tools.scoring.tracks import score_boxes, score_positions

TABLE = "frame,time,id,x,y,z\n0,0,1,1,1,0\n1,0.04,1,1.1,1,0\n"
BOXES = "1,4,10,10,20,40,1,-1,-1,-1\n2,4,12,10,20,40,1,-1,-1,-1\n"


def score(tmp_path, result, truth, *options):
    for name, content in (("result", result), ("truth", truth)):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    paths = [str(tmp_path / name) for name in ("result", "truth")]
    return CliRunner().invoke(cli, ["score", *paths, "--json", *options])


def test_a_switch_a_miss_and_a_false_track_are_counted_as_defined():
    truth = {frame: {"a": (frame, 0, 0.9)} for frame in range(10)}
    found = {frame: {1 if frame < 6 else 2: (frame, 0.3, 0)} for frame in range(9)}
    found[20] = {3: (5, 5, 0)}
    result = score_positions(found, truth)
    assert (result.switches, result.misses, result.false_positives) == (1, 1, 1)
    assert (result.idf1, result.mota) == pytest.approx((0.6, 0.7))
    assert (result.identities, result.true_identities) == (3, 1)


@pytest.mark.parametrize(("shift", "idf1"), [(10, 1), (11, 0)])
def test_boxes_match_from_half_overlap(shift, idf1):
    assert score_boxes({1: {1: (shift, 0, 30, 50)}}, {1: {1: (0, 0, 30, 50)}}).idf1 == idf1


def test_the_distance_that_matches_can_be_set(tmp_path):
    moved = TABLE.replace(",1,0\n", ",1.4,0\n")
    assert json.loads(score(tmp_path, moved, TABLE).output)["idf1"] == 1
    assert json.loads(score(tmp_path, moved, TABLE, "--within", "0.3").output)["idf1"] == 0


@pytest.mark.parametrize("clean", [TABLE, BOXES])
def test_a_file_saved_by_a_spreadsheet_scores_as_a_clean_one(tmp_path, clean):
    saved = "\ufeff" + clean.upper().replace(",", ", ").replace("\n", "\r\n") + ",,,\r\n"
    assert json.loads(score(tmp_path, clean, saved).output)["idf1"] == 1


def test_truth_that_is_flagged_as_ignored_is_not_missed(tmp_path):
    truth = BOXES + "2,5,200,10,20,40,0,-1,-1,-1\n"
    assert json.loads(score(tmp_path, BOXES, truth).output)["misses"] == 0


def test_a_run_that_found_nothing_scores_zero(tmp_path):
    scores = json.loads(score(tmp_path, "", BOXES).output)
    assert (scores["idf1"], scores["precision"], scores["misses"]) == (0, 0, 2)


@pytest.mark.parametrize(
    ("result", "truth", "message"),
    [
        (TABLE, BOXES, "holds positions but"),
        (BOXES, "", "holds no object"),
        (BOXES + BOXES, BOXES, "line 3: id 4 is in frame 1 twice"),
        (TABLE + "2,0.08,1,nan,1,0\n", TABLE, "line 4 needs"),
        (TABLE.replace(",", ";"), TABLE, "comma-separated"),
        (b"\x89PNG\xff\xfe", BOXES, "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_in_one_line(tmp_path, result, truth, message):
    outcome = score(tmp_path, result, truth)
    assert outcome.exit_code == 1
    assert message in outcome.output and outcome.output.count("\n") == 1


def test_folders_stand_for_their_tracks_or_masks(tmp_path):
    mask = np.zeros((4, 4), np.uint8)
    mask[:2] = 255
    for name, image in (("out/masks/000000.png", mask.T), ("cd/groundtruth/gt000001.png", mask)):
        (tmp_path / name).parent.mkdir(parents=True)
        cv2.imwrite(str(tmp_path / name), image)
    (tmp_path / "out/tracks.txt").write_text(BOXES)
    (tmp_path / "gt.txt").write_text(BOXES)
    for truth, first in ((tmp_path / "cd", ["F-measure", "0.500"]), (tmp_path, ["IDF1", "1.000"])):
        outcome = CliRunner().invoke(cli, ["score", str(tmp_path / "out"), str(truth)])
        assert outcome.output.split()[:2] == first
