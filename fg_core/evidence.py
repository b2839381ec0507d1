"""What a camera tells fusion, and the meaning of the feedback that it gets back.

Feedback is a uint8 image of the probability image's size:

- `PROTECT`: confirmed shape. The pixel is in the final mask, and nothing is learned from it.
- above `NO_OPINION`: beside or on probable shape. Its foreground is never absorbed.
- `NO_OPINION`: the camera acts as it would alone.
- below `NO_OPINION`: 3D gives no support. Foreground is learned, the faster the lower the value.
- `OCCLUDED`: a robot or an accepted thing covers the pixel, or a body may. It is not in the final
  mask, and nothing is learned from it.
- `UNEXPLAINED`: the other cameras show that the pixel's ray is free within the volume. It is
  dropped and learned, but what it shows may be a cover before the lens, so it no longer counts as
  seeing the room.
- `LEARN`: a shadow or patch of light on a known surface. The pixel is not in the final mask, is
  learned within about a second, and still sees the room.

Between the extremes, a pixel is in the final mask if the camera's own score, 0 to 255, and the
feedback add up to more than 255. Of the levels that have foreground learned, only `LEARN` is proof.
The imprint of something that was in the background at start-up agrees in all views, so a camera
clears that whatever the feedback but `OCCLUDED`. That is no proof either.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fg_core.arrays import Image
from fg_core.errors import InputError

LEARN = 0
UNEXPLAINED = 1
OCCLUDED = 2
NO_OPINION = 128
PROTECT = 255

Condition = Literal["ok", "starting", "dark", "flat", "frozen", "covered"]
"""Why a camera cannot see all of its view. `flat` is too little contrast, as in haze or glare.
While `starting`, it shows no space to be free: it has no background yet, or only one frame, which
may be frozen."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """One camera's view of one instant. The arrays are never changed afterwards."""

    probability: Image
    """(H, W) P(foreground) × 255 for the whole view, at the processing scale; 128 and up is
    foreground. Clear background is exactly 0, so that work and bandwidth follow the foreground."""
    abstains: bool = False
    """The camera has no usable background now: training, dark, blinded or covered."""
    ignored: Image | None = None
    """(H, W) non-zero where pixels give no vote. The same object for as long as it is unchanged."""
    miss_rate: float = 0.01
    false_alarm_rate: float = 0.01
    """Per pixel, from the camera's model (thesis 7.4)."""
    colour: Image | None = None
    """(h, w, 3) BGR, a small copy of the whole view; None for ready-made silhouettes."""
    detectability: Image | None = None
    """(h, w) over the whole view, at any scale: 255 × the probability that an object there would
    show as foreground. At 0, background is no vote. None stands for 255 everywhere. The same object
    for as long as it is unchanged."""
    vouched: bool = True
    """The background is known to show the empty room. If not, the camera still helps to find
    objects, but shows no space to be free."""
    condition: Condition = "ok"

    def __post_init__(self) -> None:
        probability, colour = self.probability, self.colour
        if probability.dtype != np.uint8 or probability.ndim != 2 or not probability.size:
            raise InputError(
                f"the probability is {probability.dtype} {probability.shape}; "
                "give uint8 (H, W) with 255 for certain foreground"
            )
        if self.ignored is not None and self.ignored.shape != probability.shape:
            raise InputError(f"ignored is {self.ignored.shape}, not {probability.shape}")
        if colour is not None and (
            colour.dtype != np.uint8 or colour.shape[2:] != (3,) or not colour.size
        ):
            raise InputError(f"the colour is {colour.dtype} {colour.shape}; give uint8 (h, w, 3)")
