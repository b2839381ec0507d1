"""What 3D feedback does to a camera's mask and to its learning. See fg_core/evidence.py."""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import NO_OPINION, OCCLUDED, PROTECT
from fg_core.jit import kernel, plain
from fg_core.settings.camera import FeedbackRule
from fg_planar.tuning import TUNING


def final_levels(probability: Image, feedback: Image | None) -> Image:
    """(H, W): the camera's own evidence together with the feedback; 128 and up is foreground."""
    if feedback is None:
        return probability
    return _combined(plain(probability), plain(feedback))


@kernel
def _combined(probability: Image, feedback: Image) -> Image:
    levels = np.empty_like(probability)
    own, opinions, out = probability.ravel(), feedback.ravel(), levels.ravel()
    for at in range(len(out)):
        # In steps that all stay within a byte, so that the loop takes 32 pixels at a time.
        level, opinion, middle = own[at], opinions[at], np.uint8(NO_OPINION)
        level = np.uint8(level - min(level, np.uint8(middle - min(opinion, middle))))
        level = np.uint8(level + min(np.uint8(~level), np.uint8(max(opinion, middle) - middle)))
        level = np.uint8(255) if opinion == np.uint8(PROTECT) else level
        out[at] = np.uint8(0) if opinion <= np.uint8(OCCLUDED) else level
    return levels


def final_mask(probability: Image, feedback: Image | None) -> Image:
    """`final_levels` as 0/255."""
    return cv2.threshold(final_levels(probability, feedback), 127, 255, cv2.THRESH_BINARY)[1]


def background_weight(
    own: Array | float, probability: Image, feedback: Image | None, rule: FeedbackRule
) -> Array:
    """(H, W) float32 weight, 0 to 1, with which each pixel is learned as background.

    `own` is the weight that the model would use alone: P(background) for EM, 1 for a blind update.
    """
    weight = np.full(probability.shape, own, np.float32)
    if feedback is None:
        return weight
    level = feedback.astype(np.float32)
    if rule == "thesis":
        return TUNING.prior_2d * weight + (1 - TUNING.prior_2d) * (1 - level / 255)
    weight += (1 - weight) * np.maximum(1 - level / NO_OPINION, 0)
    weight[(feedback == PROTECT) | ((feedback > NO_OPINION) & (probability >= 128))] = 0
    return weight
