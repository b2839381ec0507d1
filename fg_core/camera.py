"""The camera model: a pinhole with one of ROS's three lens models, at a fixed pose."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from fg_core.arrays import Array

LensModel = Literal["plumb_bob", "rational_polynomial", "equidistant"]


@dataclass(frozen=True, eq=False)
class Intrinsics:
    """K is (3, 3) and D is in OpenCV's order. Pixel centres lie at whole coordinates."""

    width: int
    height: int
    K: Array
    model: LensModel
    D: Array

    def fits(self, width: int, height: int) -> bool:
        """Could an image of this size be the whole calibrated view, resampled?"""
        return abs(width * self.height / (height * self.width) - 1) <= 0.01 + 1 / min(width, height)

    def resized(self, width: int, height: int) -> "Intrinsics":
        """The same lens, for its whole image resampled to another size."""
        sx, sy = width / self.width, height / self.height
        scale = np.array([[sx, 0, (sx - 1) / 2], [0, sy, (sy - 1) / 2], [0, 0, 1]])
        return replace(self, width=width, height=height, K=scale @ self.K)

    def project(self, points: Array) -> Array:
        """(..., 3) points in the optical frame to (..., 2) pixels; NaN where the lens is blind."""
        x, y, z = np.moveaxis(points, -1, 0)
        off_axis = np.hypot(x, y)
        angle = np.arctan2(off_axis, z)
        with np.errstate(all="ignore"):
            gain = np.where(angle < self.max_angle, self._radius(angle), np.nan)
            gain /= np.maximum(off_axis, 1e-30)
            u, v = x * gain, y * gain
            if self.model != "equidistant":
                p1, p2 = self._coefficients[2:4]
                a, b = x / z, y / z
                u = u + 2 * p1 * a * b + p2 * (3 * a * a + b * b)
                v = v + 2 * p2 * a * b + p1 * (a * a + 3 * b * b)
        (fx, skew, cx), (_, fy, cy) = self.K[:2]
        return np.stack([fx * u + skew * v + cx, fy * v + cy], axis=-1)

    def contains(self, pixels: Array) -> Array:
        """Which of (..., 2) pixel positions lie in the image."""
        u, v = pixels[..., 0], pixels[..., 1]
        return (u >= -0.5) & (u < self.width - 0.5) & (v >= -0.5) & (v < self.height - 0.5)

    @cached_property
    def max_angle(self) -> float:
        """Radians off the axis at which the lens polynomial stops rising.

        Past it the polynomial folds back, and points far outside the view would land in the image.
        """
        angles = np.linspace(0, np.pi if self.model == "equidistant" else np.radians(88), 4096)
        falls = np.flatnonzero(~(np.diff(self._radius(angles)) > 0))
        return float(angles[falls[0] if len(falls) else -1])

    @cached_property
    def _coefficients(self) -> list[float]:
        return [*map(float, self.D), *[0.0] * 8][:8]

    def _radius(self, angle: Array) -> Array:
        """Distorted distance from the axis on the plane z = 1, for rays at `angle` to it."""
        if self.model == "equidistant":
            k1, k2, k3, k4 = self._coefficients[:4]
            s = angle * angle
            return angle * (1 + s * (k1 + s * (k2 + s * (k3 + s * k4))))
        k1, k2, _, _, k3, k4, k5, k6 = self._coefficients
        r = np.tan(angle)
        s = r * r
        return r * (1 + s * (k1 + s * (k2 + s * k3))) / (1 + s * (k4 + s * (k5 + s * k6)))


@dataclass(frozen=True, eq=False)
class Pose:
    """x_camera = R x_world + t, in metres, for the optical frame (z forward, x right, y down)."""

    R: Array
    t: Array

    @property
    def position(self) -> Array:
        """(3,) the camera's centre in the world."""
        return -self.R.T @ self.t

    def to_camera(self, points: Array) -> Array:
        """(..., 3) world points in the optical frame."""
        return points @ self.R.T + self.t


@dataclass(frozen=True, eq=False)
class Camera:
    """A calibrated camera."""

    name: str
    intrinsics: Intrinsics
    pose: Pose

    def project(self, points: Array) -> Array:
        """(..., 3) world points to (..., 2) pixels; NaN behind the camera or past the lens fold."""
        return self.intrinsics.project(self.pose.to_camera(points))

    def sees(self, points: Array) -> Array:
        """Which of (..., 3) world points lie in the field of view."""
        return self.intrinsics.contains(self.project(points))
