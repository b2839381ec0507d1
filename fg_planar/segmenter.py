"""A stand-in for OpenCV's background subtractors."""

from fg_core.arrays import Image
from fg_core.errors import InputError
from fg_core.settings import CameraSettings
from fg_planar.stage import CameraStage


class Segmenter:
    """One camera on its own. `stage` trains, saves, loads, freezes and resets its model."""

    def __init__(
        self, settings: CameraSettings | None = None, fps: float = 25, roi: Image | None = None
    ) -> None:
        if not 0 < fps < float("inf"):
            raise InputError(f"fps is {fps}; give the frame rate as a positive number")
        self.stage = CameraStage(settings, roi)
        self._step_s = 1 / fps
        self._next_s = 0.0

    def apply(self, image: Image, time_s: float | None = None) -> Image:
        """The 0/255 foreground mask of a BGR or grey image, from which the model also learns."""
        time_s = self._next_s if time_s is None else time_s
        self._next_s = time_s + self._step_s
        return self.stage.finish(self.stage.classify(image, time_s)).mask
