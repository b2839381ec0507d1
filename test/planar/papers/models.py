"""Small models and footage for the tests of the papers' methods."""

import numpy as np

from fg_core.settings import CameraSettings
from fg_planar.papers import MODELS

STEP_S = 0.04


def build(method, shape, rule="graded", **options):
    return MODELS[method](CameraSettings(method=method, feedback_rule=rule, papers=options), shape)


def footage(shape, count, sigma=3.0, seed=0):
    """Noisy frames of one textured scene."""
    scene = np.random.default_rng(99).uniform(50, 130, shape)
    noise = np.random.default_rng(seed).normal(0, sigma, (count, *shape))
    return list(np.clip(np.rint(scene + noise), 0, 255).astype(np.uint8))


def restless(shape, count, seed=0):
    """Frames whose pixels jump between three colours, and now and then to any colour."""
    random, frames = np.random.default_rng(seed), []
    for frame in footage(shape, count, 6.0, seed):
        frame = frame + random.choice([0, 40, 90], (*shape[:2], 1), p=[0.6, 0.25, 0.15])
        wild = random.random((*shape[:2], 1)) < 0.1
        frames.append(np.where(wild, random.integers(0, 256, shape), frame).astype(np.uint8))
    return frames


def gaussian(value, mean, variance):
    """Thesis 2.7, over the last axis."""
    terms = np.exp(-0.5 * (value - mean) ** 2 / variance) / np.sqrt(2 * np.pi * variance)
    return terms.prod(axis=-1)


def pixel_modes(model, y, x):
    """Weights (K,), means (K, C) and variances (K, V) of one pixel, as float64."""
    modes, channels = model.modes[y, :, :, x].astype(float), model.shape[2]
    return modes[:, 0], modes[:, 1 : 1 + channels], modes[:, 1 + channels :]
