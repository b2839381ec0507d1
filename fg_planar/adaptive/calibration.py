"""From the model's score of a pixel to the probability that it shows an object."""

import numpy as np

MEASURED = {
    0: 0.0,
    1: 0.02,
    40: 0.10,
    72: 0.18,
    110: 0.23,
    120: 0.38,
    127: 0.48,
    128: 0.505,
    136: 0.55,
    150: 0.72,
    200: 0.76,
    254: 0.83,
    255: 0.90,
}
"""The share of pixels with each score that are foreground in truth, as the mean over the labelled
sequences and a simulated room. Shadows and blur keep it under 1. `benchmarks.reliability` checks
it."""

PROBABILITY_OF_SCORE = np.rint(
    255 * np.interp(np.arange(256), list(MEASURED), list(MEASURED.values()))
).astype(np.uint8)
"""(256,) P(foreground) × 255. It keeps 0 at 0, and every score on its side of 128."""
