"""Neon and Invisible calibrations, which do not state their image size."""

import numpy as np
from numpy.typing import ArrayLike

from gazear.records.camera import Camera

_NEON_PX, _INVISIBLE_PX = (1600, 1200), (1088, 1080)


def calibrated(matrix: ArrayLike, distortion: ArrayLike, size_px: tuple[int, int] | None) -> Camera:
    (fx, _, cx), (_, fy, cy), _ = np.asarray(matrix, float).reshape(3, 3).tolist()
    size_px = size_px or min(_NEON_PX, _INVISIBLE_PX, key=lambda size: abs(size[0] / 2 - cx))
    return Camera(size_px, (fx, fy), (cx, cy), tuple(np.asarray(distortion, float).ravel().tolist()))


def assumed(size_px: tuple[int, int] | None) -> Camera:
    return Camera.assume(size_px or _NEON_PX)
