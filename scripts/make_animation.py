#!/usr/bin/env python3
"""Write the README's animation: `.venv/bin/python scripts/make_animation.py docs/demo.gif`.

Its frames are those that `--save-video` draws, of the simulated cell with default settings.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import click
import cv2
import numpy as np
import PIL.Image

from fg_core.arrays import Image
from fg_core.regions import Box
from fg_tools.offline.demo import room_footage
from fg_tools.offline.run import pipeline_steps
from fg_tools.simulator import Cell
from fg_view.pictures.overview import Overview
from fg_view.pictures.trails import Trails

WIDTH = 960
FPS = 10
START_S = 0.5
"""The first picture, which stands alone where animations are turned off, should have tracks."""
DURATION_S = 12.5
BOX = Box(min=(3.1, 1.1, 0), max=(3.55, 1.42, 0.36))
COVERED_S = 8.2
DARK_S = 10.5
CAPTIONS = {
    0.0: "A simulated cell: a robot arm, two people and a box",
    1.8: "Someone walks up to the arm",
    3.7: "They reach into the zone, and the speed factor falls",
    6.7: "They step back",
    COVERED_S: "cam1 is covered: what too few cameras see is unknown, not free",
    DARK_S: "The lights fail: nothing is known, and the arm is told to stop",
}
"""By the time at which each begins."""
NOISE = 10
"""Grey levels. A pixel that changes by less is kept as it was, or sensor noise fills the file."""


def pictures(duration_s: float) -> Iterator[Image]:
    """The overview of each frame, as BGR."""
    troubles = {"covered": COVERED_S, "light_switch": DARK_S, "light_level": 0.02}
    cell = Cell(people=2, box=0.0, fps=FPS, duration_s=duration_s, **troubles)
    cell.box = BOX
    pipeline = cell.pipeline()
    rig = pipeline.rig
    overview, trails = Overview(rig, WIDTH), Trails(rig.grid.voxel_size)
    for step in pipeline_steps(pipeline, room_footage(cell, rig, threads=False)):
        time_s = step.shots.time_s
        trails.add(time_s, {track.id: track.position for track in step.result.tracks})
        caption = CAPTIONS[max(start_s for start_s in CAPTIONS if start_s <= time_s)]
        if time_s >= START_S:
            yield overview.draw(step, trails.paths(), caption)


def without_noise(frames: Iterable[Image]) -> Iterator[Image]:
    """Each frame, with the pixels that hardly changed taken from the one before."""
    held = None
    for frame in frames:
        if held is not None:
            frame = np.where(cv2.absdiff(frame, held).max(2, keepdims=True) < NOISE, held, frame)
        yield (held := frame)


def write_gif(frames: list[Image], path: Path) -> None:
    """One palette serves all frames, so that only what changes is stored."""

    def rgb(frame: Image) -> PIL.Image.Image:
        return PIL.Image.fromarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))

    # The 256th colour is left for "as in the frame before".
    palette = rgb(np.vstack(frames[::FPS])).quantize(255, PIL.Image.Quantize.FASTOCTREE)
    first, *rest = (rgb(f).quantize(palette=palette, dither=PIL.Image.Dither.NONE) for f in frames)
    first.save(path, save_all=True, append_images=rest, duration=1000 // FPS, loop=0, optimize=True)


@click.command(help=__doc__)
@click.argument("path", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--duration", "duration_s", default=DURATION_S, metavar="SECONDS")
def main(path: Path, duration_s: float) -> None:
    write_gif(list(without_noise(pictures(duration_s))), path)
    click.echo(f"{path}: {path.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
