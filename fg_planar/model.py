"""What every background model offers to the camera stage."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fg_core.arrays import Array, Image
from fg_core.settings import CameraSettings

Shape = tuple[int, int, int]
"""Height, width and channels (1 or 3)."""


@dataclass(frozen=True, eq=False)
class Classification:
    """One classified frame, kept until it is learned. Its arrays are never changed."""

    image: Image
    """(H, W, C)."""
    probability: Image
    """(H, W) P(foreground) × 255, before any `calibration`; 128 and up is foreground, and clear
    background is 0."""
    abstains: bool = False
    details: Any = None
    """Whatever else the model needs to learn from this frame."""
    shift: tuple[float, float] = (0.0, 0.0)
    """The x and y, in pixels, by which the model found the picture moved against its background."""


class BackgroundModel(ABC):
    """The background of one camera.

    Images are writable, C-ordered uint8 arrays of `shape`, which a model may keep but not change.
    `train` or `restore` is called once, before anything else.
    """

    training_frames = 50
    """The most frames that `train` can use."""
    startup_s = 1.0
    """Without empty-room footage, the stage abstains for this long and trains on what it saw."""
    removes_shadows = False
    """The model has shadow removal of its own, in force when `settings.shadows` is `auto`."""
    working_pixels = float("inf")
    """At the automatic scale, images are halved until they have at most this many pixels."""
    calibration: Image | None = None
    """(256,) the probability × 255 that is published for each score, if it is not the score."""

    def __init__(self, settings: CameraSettings, shape: Shape) -> None:
        self.settings = settings
        self.shape = shape
        self.ignored: Image | None = None
        """(H, W) non-zero outside the region of interest. The stage clears these pixels."""
        self.vouched = False
        """The background is known to show the empty room. The stage sets this."""

    @abstractmethod
    def train(self, frames: Sequence[Image]) -> None:
        """Start from one or more frames of the empty scene."""

    def bootstrap(self, frames: Sequence[Image]) -> None:
        """Start from the first frames of a scene that may not be empty."""
        self.train(frames)

    @abstractmethod
    def classify(self, image: Image) -> Classification:
        """Find the foreground, without learning."""

    @abstractmethod
    def learn(
        self,
        classification: Classification,
        feedback: Image | None,
        elapsed_s: float,
        withheld: Image | None = None,
    ) -> None:
        """Learn from a frame that stands for `elapsed_s` (above 0, at most 1) of footage.

        Later frames may have been classified since, and some frames are never learned.
        `fg_planar.feedback.background_weight` turns the (H, W) feedback into learning weights.
        Nothing is learned where the (H, W) 0/255 mask `withheld` is set.
        """

    @abstractmethod
    def adopt_as_empty(self, image: Image) -> None:
        """Make all of `image` background at once, since it is known to show the empty room."""

    @abstractmethod
    def replace_background(self, image: Image, where: Image) -> None:
        """Make `image` the background where the (H, W) 0/255 mask is set."""

    @abstractmethod
    def least_contrast(self, classification: Classification, levels: Array) -> Array:
        """The grey levels by which an object must differ to be found in this frame.

        `levels` is the frame's brightness on a coarse grid, and the result has its shape.
        """

    def wants_feedback(self, classification: Classification, elapsed_s: float) -> bool:
        """False if `learn` would pass over this frame."""
        return True

    @abstractmethod
    def reference(self) -> Image:
        """The most likely background, as (H, W, C) uint8."""

    @abstractmethod
    def state(self) -> dict[str, Array]:
        """Numeric arrays from which `restore` rebuilds the model."""

    @abstractmethod
    def restore(self, state: Mapping[str, Array]) -> None:
        """Take over a saved `state`, or raise ValueError or KeyError. See `checked`."""

    def error_rates(self) -> tuple[float, float]:
        """Miss and false-alarm probability of a pixel. Called for every frame."""
        return 0.01, 0.01

    def explains(self, image: Image) -> Image:
        """(H, W) true where `image` is background to the pixel's model (for thesis §5.4)."""
        return self.classify(image).probability < 128


def checked(state: Mapping[str, Array], name: str, like: Array) -> Array:
    """A copy of a saved array, which must match `like`: kernels do not check their bounds."""
    array = state[name]
    if array.shape != like.shape or array.dtype != like.dtype:
        raise ValueError(f"{name} is {array.dtype}{array.shape}, not {like.dtype}{like.shape}")
    return array.copy()
