"""The reliability of the published probability. FG3D_DIAGRAM may name an SVG file to draw it in."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import data_folder, print_table, start
from benchmarks.planar import DRAWN, SEQUENCES, drawn_frames, read_clip
from fg_core.arrays import Array, Image
from fg_planar import CameraStage
from fg_tools.scoring.masks import LABEL_FOREGROUND, LABEL_SHADOW
from fg_tools.simulator import Room
from fg_tools.sources import read_frames

BINS = np.array([0, 1, 13, 26, 39, 52, 77, 128, 166, 192, 218])
"""Where each bin of the probability × 255 starts. The model uses few values near a half."""
COLOURS = "#0072b2", "#d55e00", "#009e73"

Pairs = Iterable[tuple[Image, Image]]


def run(stage: CameraStage, frames: Pairs, fps: float) -> Iterator[tuple[Image, Image]]:
    """The published probability and the truth of each frame."""
    for index, (image, truth) in enumerate(frames):
        pending = stage.classify(image, index / fps)
        stage.finish(pending)
        yield pending.evidence.probability, truth


def count(pairs: Pairs) -> Array:
    """(2, 256) the share of pixels at each probability that are background and foreground."""
    counts = np.zeros((2, 256))
    for probability, truth in pairs:
        labels = cv2.resize(truth, probability.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        for row, (low, high) in enumerate([(0, LABEL_SHADOW), (LABEL_FOREGROUND,) * 2]):
            chosen = cv2.inRange(labels, low, high)
            counts[row] += cv2.calcHist([probability], [0], chosen, [256], [0, 256]).ravel()
    # Each recording counts alike, however much foreground it has.
    return counts / counts[:, 1:].sum()


def sequences(data: Path, names: Iterable[str]) -> Array:
    clips = (read_clip(data / "single" / name) for name in names)
    runs = (run(CameraStage(), zip(clip.images, clip.truths, strict=True), 25) for clip in clips)
    return np.sum([count(each) for each in runs], axis=0)


def rooms_with_drawn_masks(data: Path) -> Iterator[tuple[Image, Image]]:
    for name in DRAWN:
        for background, pairs in drawn_frames(data / "multi" / name):
            stage = CameraStage()
            stage.train(image for _, image in read_frames(str(background)))
            stage.frozen = True
            yield from run(stage, pairs, 1)


def simulated() -> Iterator[tuple[Image, Image]]:
    room = Room(seed=7, vary_layout=True, size=(384, 288), fps=5, slide=None)
    for camera in range(len(room.cameras)):
        stage = CameraStage()
        stage.train(room.backgrounds(camera))
        yield from run(stage, ((f.image(camera), f.mask(camera)) for f in room), room.scenario.fps)


def curve(counts: Array) -> Array:
    """(3, bins): the mean published probability, the true share of foreground, and the pixels."""
    pixels = counts.sum(axis=0)
    sums = np.add.reduceat([pixels * np.arange(256) / 255, counts[1], pixels], BINS, axis=1)
    return np.vstack([sums[:2] / np.maximum(sums[2], 1e-12), sums[2]])


def diagram(curves: dict[str, Array]) -> str:
    """An SVG of the true share of foreground against the published probability."""

    def text(x: float, y: float, words: object, style: str = 'text-anchor="middle"') -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'

    parts = ['<rect width="380" height="370" fill="white"/>']
    for tick in np.linspace(0, 1, 6):
        x, y = 60 + 300 * tick, 320 - 300 * tick
        parts.append(f'<path d="M{x:.0f} 20V320M60 {y:.0f}H360" stroke="#ddd"/>')
        parts += [text(x, 337, f"{tick:.1f}"), text(43, y + 4, f"{tick:.1f}")]
    parts.append('<path d="M60 320L360 20" stroke="#888" stroke-dasharray="4"/>')
    parts.append(text(210, 358, "published probability"))
    turned = 'text-anchor="middle" transform="rotate(-90)"'
    parts.append(text(-170, 18, "share that is foreground", turned))
    for index, (name, (published, true, _)) in enumerate(curves.items()):
        points = " ".join(
            f"{60 + 300 * x:.0f},{320 - 300 * y:.0f}" for x, y in zip(published, true, strict=True)
        )
        colour = COLOURS[index]
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        parts.append(text(68, 38 + 17 * index, name, f'fill="{colour}"'))
    size = 'width="380" height="370" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


def main() -> None:
    quick, data = start(__doc__), data_folder()
    curves = {"simulated room": curve(count(simulated()))}
    if data is not None:
        curves["labelled sequences"] = curve(sequences(data, SEQUENCES[3:] if quick else SEQUENCES))
        curves["chair and four_people"] = curve(count(rooms_with_drawn_masks(data)))
    rows = []
    for name, (published, true, pixels) in curves.items():
        error = np.average(np.abs(published - true)[1:], weights=pixels[1:])
        rows.append([name, f"{true[0]:.4f}", *true[1:].tolist(), float(error)])
    header = ["footage", "0", *(f"from {level / 255:.2f}" for level in BINS[1:]), "mean error"]
    print_table("The share of foreground at each published probability", header, rows)
    if path := os.environ.get("FG3D_DIAGRAM"):
        Path(path).write_text(diagram(curves), encoding="utf-8")


if __name__ == "__main__":
    main()
