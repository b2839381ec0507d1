"""`fg3d score`: masks or tracks against truth."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from fg_cli.options import set_option
from fg_core.errors import InputError

EXISTING = click.Path(exists=True, path_type=Path)
LABELS = {"idf1": "IDF1", "mota": "MOTA", "moda": "MODA", "f_measure": "F-measure"}


@click.command()
@click.argument("result", type=EXISTING)
@click.argument("truth", type=EXISTING)
@click.option(
    "--iou",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.5,
    show_default=True,
    help="Boxes match from this intersection over union.",
)
@click.option(
    "--within",
    type=click.FloatRange(0, min_open=True),
    default=0.5,
    show_default=True,
    help="Positions match within this many metres over the floor.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@set_option
def command(
    result: Path, truth: Path, iou: float, within: float, as_json: bool, overrides: dict[str, Any]
) -> None:
    """Score RESULT, a file or the output folder of a run, against TRUTH.

    \b
    TRUTH decides what is scored:
      a sequence in CDnet's layout        masks
      MOTChallenge rows, such as gt.txt   2D tracks (tracks.txt)
      a table with frame, id, x and y     3D tracks (tracks.csv)
    A folder that holds gt.txt, gt/gt.txt or tracks.csv stands for that file.
    """
    if overrides:
        from fg_core.settings import Settings
        from fg_core.validation import validate

        validate(Settings, {}, overrides)
    if math.isnan(iou + within):
        raise InputError("--iou and --within must be numbers")
    if truth.is_dir() and (truth.name == "groundtruth" or (truth / "groundtruth").is_dir()):
        scores = _score_masks(result, truth)
    else:
        truth = _file_in(truth, "gt.txt", "gt/gt.txt", "tracks.csv", "truth/tracks.csv")
        scores = _score_tracks(result, truth, iou, within)
    if as_json:
        click.echo(json.dumps(scores, indent=2))
        return
    for name, value in scores.items():
        figure = f"{value:.3f}" if isinstance(value, float) else value
        click.echo(f"{LABELS.get(name, name.replace('_', ' ')):<16}{figure:>8}")


def _score_masks(result: Path, truth: Path) -> dict[str, float]:
    from fg_tools.scoring.masks import score_masks

    score = score_masks(result, truth)
    names = ("f_measure", "precision", "recall", "specificity", "frames")
    return {name: getattr(score, name) for name in names}


def _score_tracks(result: Path, truth: Path, iou: float, within_m: float) -> dict[str, float]:
    from fg_tools.scoring.track_files import read_tracks
    from fg_tools.scoring.tracks import score_boxes, score_positions

    true = read_tracks(truth, truth=True)
    if not true.frames:
        raise InputError(f"{truth} holds no object to score against")
    result = _file_in(result, "tracks.txt" if true.kind == "boxes" else "tracks.csv")
    found = read_tracks(result)
    if found.kind not in (None, true.kind):
        raise InputError(f"{result} holds {found.kind} but {truth} holds {true.kind}")
    if true.kind == "boxes":
        return asdict(score_boxes(found.frames, true.frames, iou))
    return asdict(score_positions(found.frames, true.frames, within_m))


def _file_in(path: Path, *names: str) -> Path:
    if not path.is_dir():
        return path
    for name in names:
        if (path / name).is_file():
            return path / name
    raise InputError(f"{path} has no {' or '.join(names)}: name the file to score")
