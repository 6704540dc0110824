"""The scene camera: pixels to unit rays and back, out to the image's corners."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.polynomial.polynomial import polyval

from gazear.records.errors import InputError
from gazear.records.units import Array

ASSUMED_FOV_DEG = 82.0
_COEFFICIENT_COUNTS = {"rational": (0, 4, 5, 8), "fisheye": (0, 4)}


@dataclass(frozen=True)
class Camera:
    """OpenCV's rational (k1 k2 p1 p2 k3 k4 k5 k6) or fisheye (k1..k4) lens model.

    Rays have x to the right, y down and z forward. The radial curve is inverted by table, because
    `cv2.undistortPoints` fails to converge near the edge of a wide lens. Where a calibrated curve
    folds back on itself, it continues as an equidistant lens, so every pixel has exactly one ray.
    """

    size_px: tuple[int, int]
    focal_px: tuple[float, float]
    centre_px: tuple[float, float]
    distortion: tuple[float, ...] = ()
    model: Literal["rational", "fisheye"] = "rational"
    assumed: bool = False
    """There was no lens data, so angles and poses are approximate."""

    def __post_init__(self) -> None:
        counts = _COEFFICIENT_COUNTS[self.model]
        if len(self.distortion) not in counts:
            raise InputError(
                f"a {self.model} lens has {' or '.join(map(str, counts[1:]))} distortion coefficients, "
                f"not {len(self.distortion)}"
            )
        numbers = (*self.focal_px, *self.centre_px, *self.distortion)
        if not all(map(math.isfinite, numbers)) or min(*self.focal_px, *self.size_px) <= 0:
            raise InputError("a camera needs finite numbers, and a positive size and focal length")

    @classmethod
    def assume(cls, size_px: tuple[int, int], fov_deg: float = ASSUMED_FOV_DEG) -> "Camera":
        """A pinhole camera whose longer side covers `fov_deg`."""
        focal = max(size_px) / 2 / math.tan(math.radians(fov_deg) / 2)
        return cls(size_px, (focal, focal), ((size_px[0] - 1) / 2, (size_px[1] - 1) / 2), assumed=True)

    @property
    def fov_deg(self) -> float:
        """Across the image's longer side."""
        axis = int(np.argmax(self.size_px))
        return math.degrees(self._edges_rad[1][axis] - self._edges_rad[0][axis])

    def could_see(self, direction: tuple[float, float, float], radius_rad: float) -> bool:
        """Whether any of a cone around a direction is in view. It errs towards yes."""
        (x, y, z), ((left, top), (right, bottom)) = direction, self._edges_rad
        sideways = math.hypot(x, y) + 1e-300
        scale = math.atan2(sideways, z) / sideways
        across, down = max(left - x * scale, x * scale - right, 0), max(top - y * scale, y * scale - bottom, 0)
        return math.hypot(across, down) <= radius_rad

    def resized(self, size_px: tuple[int, int]) -> "Camera":
        """The same lens, with its image stretched to `size_px`."""
        if self.assumed and not self.distortion:
            return Camera.assume(size_px, self.fov_deg)
        x, y = size_px[0] / self.size_px[0], size_px[1] / self.size_px[1]
        return replace(
            self,
            size_px=size_px,
            focal_px=(self.focal_px[0] * x, self.focal_px[1] * y),
            centre_px=((self.centre_px[0] + 0.5) * x - 0.5, (self.centre_px[1] + 0.5) * y - 0.5),
        )

    def to_rays(self, pixels: Array) -> Array:
        """Unit rays (N, 3) through pixels (N, 2)."""
        seen = ((pixels - self._centre) / self._focal).view(np.complex128)[:, 0]
        angles, radii, _ = self._curve
        radial = seen
        for _step in range(20):
            radius = np.abs(radial) + 1e-300
            angle, heading = np.interp(radius, radii, angles), radial / radius
            if not self._skew:
                break
            radial, before = seen - self._tangential(angle, heading), radial
            if np.abs(radial - before).max(initial=0) < 1e-5:
                break
        sideways = heading * np.sin(angle)
        rays = np.empty((len(seen), 3))
        rays[:, 0], rays[:, 1], rays[:, 2] = sideways.real, sideways.imag, np.cos(angle)
        return rays

    def to_pixels(self, rays: Array) -> Array:
        """Pixels (N, 2) of rays (N, 3) of any length. Rays from behind land far outside the image."""
        angles, radii, _ = self._curve
        sideways = rays[:, 0] + 1j * rays[:, 1]
        length = np.abs(sideways) + 1e-300
        angle, heading = np.arctan2(length, rays[:, 2]), sideways / length
        seen = heading * np.interp(angle, angles, radii)
        if self._skew:
            seen += self._tangential(angle, heading)
        pixels: Array = seen.view(np.float64).reshape(-1, 2) * self._focal + self._centre
        return pixels

    def _tangential(self, angle: Array, heading: Array) -> Array:
        """OpenCV's p1, p2 term, with image points written as complex numbers."""
        squared = np.tan(np.minimum(angle, self._curve[2])) ** 2
        shift: Array = squared * (2 * self._skew + self._skew.conjugate() * heading * heading)
        return shift

    @cached_property
    def _edges_rad(self) -> list[list[float]]:
        """The angles from the axis to the image's left and top edges, then to its right and bottom."""
        (x, y), (width, height) = self.centre_px, self.size_px
        rays = self.to_rays(np.array([[-0.5, y], [x, -0.5], [width - 0.5, y], [x, height - 0.5]]))
        edges: list[list[float]] = np.arctan2(rays[range(4), [0, 1, 0, 1]], rays[:, 2]).reshape(2, 2).tolist()
        return edges

    @cached_property
    def _focal(self) -> Array:
        return np.array(self.focal_px, float)

    @cached_property
    def _centre(self) -> Array:
        return np.array(self.centre_px, float)

    @cached_property
    def _skew(self) -> complex:
        rational = self.model == "rational" and self.distortion
        return complex(self.distortion[3], self.distortion[2]) if rational else 0j

    @cached_property
    def _curve(self) -> tuple[Array, Array, float]:
        """Image radius against angle off the axis, and the angle up to which the model holds."""
        k = (*self.distortion, *[0.0] * (8 - len(self.distortion)))
        angles = np.linspace(0, math.radians(100 if self.model == "fisheye" else 80), 8192)
        if self.model == "fisheye":
            radii = angles * polyval(angles**2, [1, *k[:4]])
        else:
            flat = np.tan(angles)
            radii = flat * polyval(flat**2, [1, k[0], k[1], k[4]]) / polyval(flat**2, [1, *k[5:]])
        folded = np.flatnonzero(~(np.diff(radii) > 0.1 * angles[1]))
        end = int(folded[0]) + 1 if len(folded) else len(angles)
        limit = float(angles[end - 1])
        beyond = radii[end - 1] + math.pi - limit
        return np.append(angles[:end], math.pi), np.append(radii[:end], beyond), limit
