"""The predicted miss and false-alarm probabilities, against the thesis and against simulation."""

import math

import numpy as np
import pytest
from planar.papers.models import build

from fg_planar.papers.error_rates import bayes_rates, cube_rates


@pytest.mark.parametrize("sigma", [1, 3, 10, 40])
def test_grey_rates_are_equations_4_24_and_4_31(sigma):
    root = math.sqrt(-math.log(math.sqrt(2 * math.pi) * sigma / 256))
    assert bayes_rates([sigma]) == pytest.approx((2**1.5 * sigma / 256 * root, 1 - math.erf(root)))
    assert cube_rates([sigma]) == pytest.approx((5 * sigma / 256, 1 - math.erf(2.5 / 2**0.5)))
    assert sum(bayes_rates([sigma])) <= sum(cube_rates([sigma]))


def test_a_background_broader_than_the_foreground_is_never_chosen():
    assert bayes_rates([120]) == (0, 1)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("method", "options"),
    [
        *(("gaussian", {"classifier": name}) for name in ("map", "ml", "threshold", "exception")),
        ("stauffer_grimson", {"deviations": 2}),
        ("average", {"difference": 45.5}),
    ],
)
def test_predicted_rates_are_those_of_a_simulation(channels, method, options):
    shape, sigma, random = (400, 500, channels), 20, np.random.default_rng(0)
    model = build(method, shape, min_sigma=sigma, **options)
    model.train([np.full(shape, 128, np.uint8)])
    background = np.rint(random.normal(128, sigma, shape)).clip(0, 255).astype(np.uint8)
    foreground = random.integers(0, 256, shape, np.uint8)
    miss = (model.classify(foreground).probability < 128).mean()
    false_alarm = (model.classify(background).probability >= 128).mean()
    assert miss == pytest.approx(model.error_rates().miss, rel=0.03)
    assert false_alarm == pytest.approx(model.error_rates().false_alarm, rel=0.12, abs=1e-4)
