"""What 3D feedback does to a camera's mask and to its learning. See fg_core/evidence.py."""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import NO_OPINION, OCCLUDED, PROTECT
from fg_core.settings.camera import FeedbackRule
from fg_planar.tuning import TUNING


def final_levels(probability: Image, feedback: Image | None) -> Image:
    """(H, W): the camera's own evidence together with the feedback; 128 and up is foreground."""
    if feedback is None:
        return probability
    levels = cv2.addWeighted(probability, 1, feedback, 1, -NO_OPINION)
    levels = cv2.min(levels, cv2.threshold(feedback, OCCLUDED, 255, cv2.THRESH_BINARY)[1])
    return cv2.max(levels, cv2.threshold(feedback, PROTECT - 1, 255, cv2.THRESH_BINARY)[1])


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
