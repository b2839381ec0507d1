"""One camera: accuracy and CPU time of every method, beside OpenCV's subtractors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

import cv2
import numpy as np

from benchmarks.common import SIZES, Stopwatch, data_folder, print_table, start
from fg_core.arrays import Image
from fg_core.settings import CameraSettings
from fg_core.settings.camera import Method
from fg_planar import Segmenter, warm_up
from fg_tools.scoring.masks import MaskScore, numbered_images, score_frame, scored_frames
from fg_tools.simulator import Room
from fg_tools.sources import read_frames, read_image

SEQUENCES = (
    "highway",
    "office",
    "canoe",
    "hallAndMonitor",
    "highwayI",
    "pets2001_light",
    "candela",
)
DRAWN = "chair", "four_people"
NOT_SCORED = 85
DEFAULT, PEER = "adaptive (default)", "MOG2, 5×5 median"

Apply = Callable[[Image], Image]
Pair = tuple[Image, Image]
Change = Callable[[int, Image, Image], Pair]


@dataclass(frozen=True)
class Clip:
    images: list[Image]
    truths: list[Image]

    def changed(self, change: Change) -> "Clip":
        pairs = [
            change(i, *pair) for i, pair in enumerate(zip(self.images, self.truths, strict=True))
        ]
        return Clip([image for image, _ in pairs], [truth for _, truth in pairs])

    def started_halfway(self) -> "Clip":
        """From the first frame of the second half that shows foreground; scored 20 frames on."""
        half = len(self.images) // 2
        first = next((i for i in range(half, 2 * half - 40) if self.truths[i].max() == 255), half)
        unscored = [np.full_like(self.truths[0], NOT_SCORED)] * 20
        return Clip(self.images[first:], unscored + self.truths[first + 20 :])


def read_clip(folder: Path) -> Clip:
    images = [image for _, image in read_frames(str(folder / "input"))]
    first, last = scored_frames(folder)
    unscored = np.full(images[0].shape[:2], NOT_SCORED, np.uint8)
    truths = [
        next(read_frames(str(path), grey=True))[1] if first <= number <= last else unscored
        for number, path in numbered_images(folder / "groundtruth").items()
    ]
    return Clip(images, truths)


def ours(**settings: Any) -> Callable[[], Apply]:
    def make() -> Apply:
        warm_up(CameraSettings(**settings))
        return Segmenter(CameraSettings(**settings)).apply

    return make


def mog2_with_median() -> Apply:
    subtractor = cv2.createBackgroundSubtractorMOG2()
    return lambda image: cv2.medianBlur(subtractor.apply(image), 5)


def contenders(quick: bool) -> dict[str, Callable[[], Apply]]:
    """OpenCV's shadow label, 127, counts as background."""
    found = {
        DEFAULT: ours(),
        "MOG2": lambda: cv2.createBackgroundSubtractorMOG2().apply,
        PEER: mog2_with_median,
    }
    if quick:
        return found
    found["KNN"] = lambda: cv2.createBackgroundSubtractorKNN().apply
    if contrib := getattr(cv2, "bgsegm", None):
        found["GSOC"] = lambda: contrib.createBackgroundSubtractorGSOC().apply
    else:
        print("GSOC needs opencv-contrib-python-headless: leaving it out.\n")
    return found | {name: ours(method=name) for name in get_args(Method) if name != "adaptive"}


def f_measure(make: Callable[[], Apply], clip: Clip) -> float:
    apply, score = make(), MaskScore()
    for image, truth in zip(clip.images, clip.truths, strict=True):
        score += score_frame(apply(image), truth)
    return score.f_measure


def accuracy_row(name: str, make: Callable[[], Apply], clips: Sequence[Clip]) -> list[object]:
    scores = [f_measure(make, clip) for clip in clips]
    return [name, *scores, fmean(scores)]


def shaken(index: int, image: Image, truth: Image) -> Pair:
    random, size = np.random.default_rng(index), truth.shape[::-1]
    move = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), random.normal(0, 0.15), 1)
    move[:, 2] += random.normal(0, 3, 2)
    return (
        cv2.warpAffine(image, move, size, borderMode=cv2.BORDER_REFLECT),
        cv2.warpAffine(truth, move, size, flags=cv2.INTER_NEAREST, borderValue=(NOT_SCORED,)),
    )


def noisy(index: int, image: Image, truth: Image) -> Pair:
    cv2.setRNGSeed(index)
    noise = cv2.randn(np.empty(image.shape, np.int16), np.zeros(3), np.full(3, 7.0))
    return cv2.add(image, noise, dtype=cv2.CV_8U), truth


def switched(index: int, image: Image, truth: Image) -> Pair:
    return cv2.convertScaleAbs(image, alpha=(1, 0.6, 1.15, 0.8)[index // 70 % 4]), truth


def stirred(index: int, image: Image, truth: Image) -> Pair:
    """After a second, the left 40% of the view sways by up to a pixel, like leaves."""
    y, x = np.indices(truth.shape, np.float32)
    sway = (index >= 30) & (x < 0.4 * truth.shape[1])
    across, down = sway * np.sin(x / 17 + 0.31 * index), sway * np.cos(y / 23 + 0.17 * index)
    return cv2.remap(image, x + across, y + down, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT), truth


def greyed(index: int, image: Image, truth: Image) -> Pair:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), truth


TROUBLES: dict[str, Callable[[Clip], Clip]] = {
    "grey": lambda clip: clip.changed(greyed),
    "shake, σ = 3 px and 0.15°": lambda clip: clip.changed(shaken),
    "noise, σ = 7": lambda clip: clip.changed(noisy),
    "gain steps, 0.6 to 1.15": lambda clip: clip.changed(switched),
    "texture that sways by a pixel": lambda clip: clip.changed(stirred),
    "started with objects in view": Clip.started_halfway,
}


def trouble_rows(clips: Sequence[Clip]) -> Iterator[list[object]]:
    for name, alter in TROUBLES.items():
        scores = [
            (f_measure(ours(), altered), f_measure(mog2_with_median, altered))
            for altered in map(alter, clips)
        ]
        default, peer = zip(*scores, strict=True)
        yield [name, *default, fmean(default), fmean(peer)]


def lamps_in_mask_s(data: Path) -> float:
    """For how long the lobby's lamps are foreground when they come back on. Nobody is that high."""
    segmenter = Segmenter()
    masks = (segmenter.apply(image) for _, image in read_frames(str(data / "single/lobby/input")))
    return sum(bool(mask[:12].any()) for mask in islice(masks, 1000, None)) / 25


def light_drop_rows() -> Iterator[list[object]]:
    """The four seconds after the light falls by a third, and the same seconds without that."""
    for name, switch_s in (("steady", None), ("falls by a third", 1.0)):
        score = MaskScore()
        for seed in (31, 32):
            options = {"size": (384, 288), "fps": 10, "duration_s": 5, "slide": None}
            room = Room(seed=seed, vary_layout=True, light_switch=switch_s, **options)
            for camera in (0, 2):
                segmenter = Segmenter(fps=10)
                segmenter.stage.train(room.backgrounds(camera))
                for frame in room:
                    mask = segmenter.apply(frame.image(camera))
                    if frame.time_s >= 1:
                        score += score_frame(mask, frame.mask(camera))
        yield [name, *(f"{x:.3f}" for x in (score.precision, score.recall, score.f_measure))]


def drawn_frames(folder: Path) -> Iterator[tuple[Path, list[Pair]]]:
    """Each camera's empty-room video, and its images with drawn masks, of `chair` or the like."""
    for camera in sorted(folder.glob("cam?")):
        if stills := sorted(folder.glob(f"stills/*/{camera.name}.png")):
            images = [read_image(still) for still in stills]
            masks = [still.with_name(f"{camera.name}_manual_mask.png") for still in stills]
        else:
            images = [next(read_frames(str(camera / "video.avi")))[1]]
            masks = [camera / "manual_mask.png"]
        truths = [read_image(mask, grey=True) for mask in masks]
        yield camera / "background.avi", list(zip(images, truths, strict=True))


def scale_rows(data: Path) -> Iterator[list[object]]:
    """What halving costs on the real footage that is large enough to be halved by default."""
    for name in DRAWN:
        scores = {0: MaskScore(), 1: MaskScore()}
        for background, pairs in drawn_frames(data / "multi" / name):
            for scale in scores:
                segmenter = Segmenter(CameraSettings(scale=scale))
                segmenter.stage.train(image for _, image in read_frames(str(background)))
                segmenter.stage.frozen = True
                for image, truth in pairs:
                    scores[scale] += score_frame(segmenter.apply(image), truth)
        size = "×".join(map(str, truth.shape[::-1]))
        yield [name, size, *(f"{score.f_measure:.3f}" for score in scores.values())]


def timing_rows(
    makers: dict[str, Callable[[], Apply]], frames: Sequence[Image]
) -> list[list[object]]:
    """Contenders take turns on each batch, so that a busy machine slows them all alike."""
    rows: list[list[object]] = [[name] for name in makers]
    for size in SIZES:
        running = [(make(), Stopwatch()) for make in makers.values()]
        count = len(frames) // 4 if size == SIZES[-1] else len(frames)
        for first in range(0, count, 20):
            batch = [cv2.resize(frame, size) for frame in frames[first : first + 20]]
            for apply, watch in running:
                for frame in batch:
                    with watch.lap():
                        apply(frame)
        for row, (_, watch) in zip(rows, running, strict=True):
            row.append(watch.mean_ms(skip=min(30, count // 2)))
    return rows


def main() -> None:
    quick, data = start(__doc__), data_folder()
    makers, count = contenders(quick), 80 if quick else 320
    if data is None:
        scene, frames = "a simulated room", [frame.image(0) for frame in islice(Room(), count)]
    else:
        names = SEQUENCES[3:] if quick else SEQUENCES
        clips = [read_clip(data / "single" / name) for name in names]
        rows = (accuracy_row(name, make, clips) for name, make in makers.items())
        print_table("F-measure", ["method", *names, "mean"], rows)
        header = ["copy", *names, "mean", PEER]
        print_table("F-measure of the default on altered copies", header, trouble_rows(clips))
        print(f"The lobby's lamps are foreground for {lamps_in_mask_s(data):.1f} s.\n")
        header = ["footage", "size", "default scale", "scale 1"]
        print_table("F-measure against drawn masks", header, scale_rows(data))
        video = read_frames(str(data / "single/pets09_s2l1/vtest.avi"))
        scene, frames = "pets09_s2l1", [image for _, image in islice(video, count)]
    header = ["light", "precision", "recall", "F"]
    print_table("One camera in simulated rooms", header, light_drop_rows())
    header = ["method", *(f"{width}×{height}" for width, height in SIZES)]
    makers = {DEFAULT: ours(), "adaptive, `camera.scale: 1`": ours(scale=1)} | makers
    print_table(f"CPU ms for a frame of {scene}", header, timing_rows(makers, frames))


if __name__ == "__main__":
    main()
