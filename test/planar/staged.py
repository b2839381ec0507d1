"""A small drawn scene with exact truth."""

import cv2
import numpy as np

from fg_core.settings import CameraSettings
from fg_planar import CameraStage
from fg_tools.scoring.masks import score_frame

HEIGHT, WIDTH = 144, 200
COAT = (150, 50, 40)


def room(seed=0, size=(HEIGHT, WIDTH)):
    """Smooth colours with fine texture."""
    random = np.random.default_rng(seed)
    colours = cv2.resize(random.uniform(110, 170, (4, 5, 3)), size[::-1])
    grain = cv2.GaussianBlur(random.normal(0, 50, size), (0, 0), 1.2)
    return colours + grain[..., None]


def box(x=80, y=40, width=30, height=70):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[y : y + height, x : x + width] = 255
    return mask


def f_measure(mask, truth):
    return score_frame(mask, truth).f_measure


class Camera:
    """Films the room for a stage, with noise and a clock."""

    def __init__(self, trained=True, fps=25, roi=None, name="", noise=1.5, **settings):
        self.room = room()
        self.stage = CameraStage(CameraSettings(**settings), roi, name)
        self.time_s, self.fps = 0.0, fps
        self._random = np.random.default_rng(1)
        self._noise = self._random.normal(0, noise, (2 * HEIGHT, WIDTH, 3))
        self._top = 0
        if trained:
            self.stage.train(self.image() for _ in range(50))

    def image(self, person=None, light=1.0, coat=COAT, veil=0.0):
        picture = self.room.copy()
        if person is not None:
            picture[person > 0] = coat
        # Never the last frame's noise, which would be a frozen stream.
        top = self._random.integers(HEIGHT)
        top = self._top = top + (top == self._top)
        noisy = picture * light + veil + self._noise[top : top + HEIGHT]
        return noisy.clip(0, 255).round().astype(np.uint8)

    def show(self, image, feedback=None):
        self.time_s += 1 / self.fps
        return self.stage.finish(self.stage.classify(image, self.time_s), feedback)

    def film(self, seconds, person=None, feedback=None, **look):
        """The view of the last frame."""
        for _ in range(max(1, round(seconds * self.fps))):
            view = self.show(self.image(person, **look), feedback)
        return view
