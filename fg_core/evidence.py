"""What a camera tells fusion, and the meaning of the feedback that it gets back.

Feedback is a uint8 image of the probability image's size:

- `PROTECT`: confirmed shape. The pixel is in the final mask, and nothing is learned from it.
- above `NO_OPINION`: beside or on probable shape. Its foreground is never absorbed.
- `NO_OPINION`: the camera acts as it would alone.
- below `NO_OPINION`: 3D gives no support. Foreground is learned, the faster the lower the value.
- `LEARN`: background. The pixel is not in the final mask, and is learned within about a second.

Between the extremes, a pixel is in the final mask if probability + feedback > 255.
"""

from dataclasses import dataclass

from fg_core.arrays import Image

LEARN = 0
NO_OPINION = 128
PROTECT = 255


@dataclass(frozen=True, eq=False)
class Evidence:
    """One camera's view of one instant. The arrays are never changed afterwards."""

    probability: Image
    """(H, W) P(foreground) × 255 for the whole view, at the processing scale; 128 and up is
    foreground. Clear background is exactly 0, so that work and bandwidth follow the foreground."""
    abstains: bool = False
    """The camera has no usable background now: training, blinded or covered."""
    ignored: Image | None = None
    """(H, W) non-zero where pixels give no vote. The same object for as long as it is unchanged."""
    miss_rate: float = 0.01
    false_alarm_rate: float = 0.01
    """Per pixel, from the camera's model (thesis 7.4)."""
    colour: Image | None = None
    """(h, w, 3) BGR, a small copy of the whole view; None for ready-made silhouettes."""
