"""Bundle adjustment on epipolar tangents, with the head and the soles held near their planes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from fg_core.arrays import Array
from fg_setup.estimate import (
    DISTORTION,
    FOCAL,
    MARGIN,
    MOVE,
    PARAMETERS,
    PROBE,
    TIME,
    TURN,
    Estimate,
    LinearSystem,
    cauchy_weights,
)
from fg_setup.tuning import TUNING
from fg_setup.walk.floor import extreme_heights
from fg_setup.walk.tangents import Frontier, Tangents
from fg_setup.walk.walker import Walker


@dataclass(frozen=True, eq=False)
class Bundle:
    """An adjusted estimate, with the tangents and the linear system of its last step."""

    estimate: Estimate
    tangents: Tangents
    system: LinearSystem

    @cached_property
    def frontier(self) -> Frontier:
        """The tangents under the estimate."""
        return self.tangents.under(self.estimate)

    @cached_property
    def fitting(self) -> Array:
        """(N,) which tangents the estimate explains."""
        return np.abs(self.frontier.misses_px) < TUNING.fitting_px

    def seen_by(self, camera: int) -> Array:
        """(N,) which tangents a camera has a part in."""
        return np.any(self.tangents.cameras == camera, axis=1)

    def support(self, camera: int) -> float:
        """A camera's fitting tangents, over the most that a wrong estimate would fit by chance."""
        fitting = self.fitting[self.seen_by(camera)]
        by_chance = TUNING.overfit_tangents + TUNING.chance_fitting * len(fitting)
        return float(fitting.sum() / max(TUNING.min_tangents, by_chance))


def adjust(
    walkers: Sequence[Walker],
    start: Estimate,
    height_m: float,
    unknown_lenses: Array,
    widths: Sequence[float],
    doubted_lenses: Array | bool = False,
) -> Bundle:
    """Find the tangents and take a Gauss-Newton step, once for each of `widths`.

    Those multiply the scales of a Cauchy loss, and should fall to 1. To hold the frame, the first
    camera keeps its x, y and clock, and the farthest one coordinate. (C,) bool `unknown_lenses`
    frees focal length and distortion, and `doubted_lenses` the focal length alone.
    """
    estimate, baselines = start, np.abs(start.positions - start.positions[0])[:, :2]
    farthest = np.hypot(*baselines.T).argmax()
    sideways = baselines[farthest].argmin()
    for width in widths:
        free = np.ones((len(start), PARAMETERS), bool)
        free[0, [*MOVE[:2], TIME]] = free[farthest, MOVE[sideways]] = False
        free[:, FOCAL], free[:, DISTORTION] = unknown_lenses | doubted_lenses, unknown_lenses
        # Until the poses are near, a margin would only take up their errors.
        free[:, MARGIN] = width == 1
        tangents = Tangents(walkers, estimate)
        jacobian, residuals = _linearised(tangents, estimate, height_m, free, width)
        times_s = np.tile(tangents.times_s, 2)
        system = LinearSystem(jacobian, residuals, times_s, free, *_priors(estimate, start))
        estimate = estimate.changed(system.step())
    return Bundle(estimate, tangents, system)


def narrowing(first_width: float, steps: int) -> list[float]:
    """Widths for `adjust` that fall to 1 in three quarters of the steps, and stay there."""
    return [*np.geomspace(first_width, 1, steps - steps // 4), *[1.0] * (steps // 4)]


def _linearised(
    tangents: Tangents, estimate: Estimate, height_m: float, free: Array, width: float
) -> tuple[sparse.csr_matrix, Array]:
    """The weighted Jacobian and residuals: N epipolar ones, then N of height."""
    ends = [tangents.end(estimate, end) for end in (0, 1)]
    frontier = tangents.frontier(*ends)
    _, heads, feet = extreme_heights(frontier)

    def residuals(frontier: Frontier) -> Array:
        above_m = extreme_heights(frontier)[0] - heads * (height_m - TUNING.head_bob_m)
        return np.array([frontier.misses_px / TUNING.tangent_px, above_m / TUNING.height_spread_m])

    base = residuals(frontier)
    weights = np.sqrt(cauchy_weights(base, width))
    weights[1] *= (heads | feet) * weights[0] * np.abs(frontier.rise) * TUNING.height_weight
    weights /= width
    # A residual depends on two cameras, so one probe of all cameras serves for each end.
    slopes = np.zeros((*base.shape, 2, PARAMETERS))
    for parameter in np.flatnonzero(free.any(axis=0)):
        probed = estimate.probed(int(parameter), free[:, parameter])
        for end in (0, 1):
            trial = [tangents.end(probed, end) if i == end else ends[i] for i in (0, 1)]
            slopes[..., end, parameter] = (residuals(tangents.frontier(*trial)) - base) / PROBE
    columns = tangents.cameras[:, :, None] * PARAMETERS + np.arange(PARAMETERS)
    values = (slopes * weights[..., None, None]).ravel()
    row_starts = 2 * PARAMETERS * np.arange(base.size + 1)
    jacobian = sparse.csr_matrix(
        (values, np.tile(columns.ravel(), 2), row_starts), shape=(base.size, free.size)
    )
    return jacobian, (base * weights).ravel()


def _priors(estimate: Estimate, start: Estimate) -> tuple[Array, Array]:
    """(C, PARAMETERS) weights and pulls. Those with no pull only damp the step.

    The pull on heights keeps the scale where two cameras share no view of head and shoes.
    """
    spreads, pull = np.ones((len(start), PARAMETERS)), np.zeros((len(start), PARAMETERS))
    spreads[:, TURN] = np.radians(TUNING.damping_deg)
    spreads[:, MOVE] = TUNING.damping_m, TUNING.damping_m, TUNING.camera_height_spread_m
    spreads[:, TIME], spreads[:, FOCAL] = TUNING.step_s, TUNING.first_focal_spread
    spreads[:, DISTORTION], spreads[:, MARGIN] = TUNING.k1_spread, TUNING.margin_spread_px
    pull[:, MOVE[2]] = (start.positions - estimate.positions)[:, 2]
    pull[:, FOCAL] = np.log(start.focal_px / estimate.focal_px)
    pull[:, DISTORTION] = [TUNING.first_k1 - lens.D[0] for lens in estimate.lenses]
    pull[:, MARGIN] = -estimate.margins_px
    return spreads**-2.0, pull
