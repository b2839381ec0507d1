"""The unknowns of a calibration, and the least-squares steps that improve them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from fg_core.arrays import Array
from fg_core.camera import Camera, Intrinsics, Pose
from fg_setup.lenses import simple_lens, zoomed
from fg_setup.tuning import TUNING

# The columns of a (C, PARAMETERS) change to the cameras.
TURN = [0, 1, 2]
"""A rotation vector about the camera's centre, in its own axes."""
MOVE = [3, 4, 5]
"""Metres in the world."""
TIME = 6
"""Seconds added to its time offset."""
FOCAL = 7
"""The logarithm of a factor on its focal length."""
DISTORTION = 8
"""Added to k1 of a `simple_lens`."""
MARGIN = 9
"""Pixels by which its outlines lie inside the true ones."""
PARAMETERS = 10

PROBE = 1e-5
"""The change by which derivatives are taken."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """C cameras. Each lens is for the size of that camera's masks."""

    lenses: Sequence[Intrinsics]
    rotations: Array
    """(C, 3, 3) camera from world."""
    positions: Array
    """(C, 3) metres."""
    offsets_s: Array
    """(C,) added to each camera's times."""
    margins_px: Array
    """(C,) see `MARGIN`."""

    @classmethod
    def of(cls, cameras: Sequence[Camera], offsets_s: Sequence[float] | Array) -> "Estimate":
        """From calibrated cameras."""
        return cls(
            [camera.intrinsics for camera in cameras],
            np.array([camera.pose.R for camera in cameras]),
            np.array([camera.pose.position for camera in cameras]),
            np.array(offsets_s, float),
            np.zeros(len(cameras)),
        )

    @classmethod
    def stacked(cls, parts: Sequence["Estimate"]) -> "Estimate":
        """The cameras of several estimates in a row."""
        lenses, *arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return cls([lens for part in lenses for lens in part], *map(np.concatenate, arrays))

    def __len__(self) -> int:
        return len(self.lenses)

    @property
    def focal_px(self) -> Array:
        """(C,) the focal lengths along x."""
        return np.array([lens.K[0, 0] for lens in self.lenses])

    def subset(self, cameras: Sequence[int]) -> "Estimate":
        """These cameras, in this order."""
        lenses, *arrays = vars(self).values()
        return Estimate([lenses[i] for i in cameras], *(each[list(cameras)] for each in arrays))

    def pose(self, camera: int) -> Pose:
        """One camera's pose."""
        return Pose(self.rotations[camera], -self.rotations[camera] @ self.positions[camera])

    def cameras(self, names: Sequence[str]) -> list[Camera]:
        """As camera models."""
        return [Camera(name, self.lenses[i], self.pose(i)) for i, name in enumerate(names)]

    def changed(self, change: Array) -> "Estimate":
        """With a (C, PARAMETERS) change. A lens that does not change stays the same object."""
        lenses = []
        for lens, (focal, k1) in zip(self.lenses, change[:, [FOCAL, DISTORTION]], strict=True):
            if k1:
                lens = simple_lens((lens.width, lens.height), lens.K[0, 0], lens.D[0] + k1)
            lenses.append(zoomed(lens, np.exp(focal)) if focal else lens)
        return Estimate(
            lenses,
            Rotation.from_rotvec(change[:, TURN]).as_matrix() @ self.rotations,
            self.positions + change[:, MOVE],
            self.offsets_s + change[:, TIME],
            self.margins_px + change[:, MARGIN],
        )

    def probed(self, parameter: int, cameras: Array) -> "Estimate":
        """With `PROBE` added to one parameter of the cameras that (C,) `cameras` marks."""
        change = np.zeros((len(self), PARAMETERS))
        change[cameras, parameter] = PROBE
        return self.changed(change)

    def transformed(self, frame: "Similarity") -> "Estimate":
        """The same cameras in another world frame."""
        return replace(
            self, rotations=self.rotations @ frame.R.T, positions=frame.apply(self.positions)
        )

    def distances(self, other: "Estimate") -> tuple[Array, Array]:
        """(C,) metres and (C,) degrees between each camera here and there."""
        turns = Rotation.from_matrix(self.rotations @ other.rotations.transpose(0, 2, 1))
        return (
            np.linalg.norm(self.positions - other.positions, axis=1),
            np.degrees(turns.magnitude()),
        )


@dataclass(frozen=True, eq=False)
class Similarity:
    """A change of world frame: x' = scale R x + t."""

    R: Array
    t: Array
    scale: float = 1.0

    @classmethod
    def level(cls, turn: complex, shift: complex, lift_m: float = 0.0) -> "Similarity":
        """The one that takes x + iy to turn (x + iy) + shift, scales z alike and then lifts it."""
        R = Rotation.from_rotvec([0, 0, np.angle(turn)]).as_matrix()
        return cls(R, np.array([shift.real, shift.imag, lift_m]), float(abs(turn)))

    @classmethod
    def level_fit(cls, source: Array, target: Array, scaled: bool = False) -> "Similarity":
        """The turn about z and the slide, and perhaps the scale, that best lay (N, 3) on (N, 3)."""
        here, there = on_floor(source), on_floor(target)
        product = np.vdot(here - here.mean(), there - there.mean())
        turn = product / (len(here) * here.var()) if scaled else np.exp(1j * np.angle(product))
        return cls.level(turn, there.mean() - turn * here.mean())

    @classmethod
    def between(cls, source: "Estimate", target: "Estimate", scaled: bool) -> "Similarity":
        """The change of frame that best lays the same cameras on one another.

        Their axes count as well as their places, so one camera is enough for all but the scale.
        """
        here, there = (each.positions - each.positions.mean(axis=0) for each in (source, target))
        lever_m = max(np.sqrt(np.mean(there**2)), 1e-3)
        R = Rotation.align_vectors(
            np.vstack([there, *lever_m * target.rotations]),
            np.vstack([here, *lever_m * source.rotations]),
        )[0].as_matrix()
        scale = float(np.linalg.norm(there) / np.linalg.norm(here)) if scaled else 1.0
        shift = target.positions.mean(axis=0) - scale * R @ source.positions.mean(axis=0)
        return cls(R, shift, scale)

    def apply(self, points: Array) -> Array:
        """(..., 3) points in the new frame."""
        return self.scale * points @ self.R.T + self.t


def upright_turn(up: Array) -> Array:
    """(3, 3) the shortest rotation that takes the unit vector `up` to z."""
    axis = np.cross(up, (0, 0, 1))
    angle = np.arctan2(np.linalg.norm(axis), up[2])
    return Rotation.from_rotvec(axis / np.sinc(angle / np.pi)).as_matrix()


def turn_about_z(R: Array) -> complex:
    """The turn about z that is nearest to a (3, 3) rotation, as a complex number of length 1."""
    return complex(np.exp(1j * np.arctan2(R[1, 0] - R[0, 1], R[0, 0] + R[1, 1])))


def on_floor(points: Array) -> Array:
    """(..., 3) points as complex numbers x + iy, in which a turn about z is a product."""
    return points[..., 0] + 1j * points[..., 1]


@dataclass(frozen=True, eq=False)
class LinearSystem:
    """Weighted residuals near an estimate, each with a standard deviation of about 1."""

    jacobian: Any
    """(N, C × PARAMETERS), dense or sparse."""
    residuals: Array
    times_s: Array
    """(N,) when each was observed. Errors that are close in time are not independent."""
    free: Array
    """(C, PARAMETERS) which may change."""
    prior_weights: Array
    """(C, PARAMETERS) one over the variance of what is known beforehand."""
    prior_pull: Array | float = 0.0
    """(C, PARAMETERS) the change that this knowledge asks for."""

    def step(self) -> Array:
        """(C, PARAMETERS) the Gauss-Newton change."""
        pull = (self.prior_weights * self.prior_pull).ravel()
        return self._solved(pull - self.jacobian.T @ self.residuals)[0]

    def samples(self) -> Array:
        """(S, C, PARAMETERS) errors that the solution could have.

        This is a wild bootstrap over blocks of time, which counts the errors that persist, plus
        draws from the inverse normal matrix, which shows what the data leave open.
        """
        random, count = np.random.default_rng(0), TUNING.error_samples
        _, block = np.unique(self.times_s // TUNING.error_block_s, return_inverse=True)
        signs = random.choice([-1.0, 1.0], (len(self.residuals), count))[block]
        noise = signs * self.residuals[:, None] + random.standard_normal(signs.shape)
        prior = np.sqrt(self.prior_weights).reshape(-1, 1)
        return self._solved(
            self.jacobian.T @ noise + prior * random.standard_normal((len(prior), count))
        )

    def _solved(self, right_sides: Array) -> Array:
        """(K, C, PARAMETERS) solutions of the normal equations for K columns."""
        normal = self.jacobian.T @ self.jacobian
        normal = normal.toarray() if sparse.issparse(normal) else normal
        normal = normal + np.diag(self.prior_weights.ravel())
        free, right_sides = self.free.ravel(), right_sides.reshape(len(normal), -1)
        changes = np.zeros(right_sides.shape)
        changes[free] = np.linalg.solve(normal[np.ix_(free, free)], right_sides[free])
        return changes.T.reshape(-1, *self.free.shape)


def cauchy_weights(residuals: Array, scale: float | Array) -> Array:
    """1 for a residual of 0, a half at `scale`, and falling with its square beyond."""
    return 1 / (1 + np.abs(residuals / scale) ** 2)


def rms(samples: Array) -> Array:
    """The root mean square over the first axis."""
    return np.sqrt(np.mean(np.square(samples), axis=0))
