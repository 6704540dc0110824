"""How the camera moved between two frames, from sparse optical flow."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from gazear.records.units import Array, Image
from gazear.vision.geometry import IDENTITY, cross_matrices, rotations
from gazear.vision.scene import Scene

_POINTS = 30
_FEWEST_POINTS = 5
_RESEED_FRAMES = 20
_RESEED_TURN_RAD = 0.2
_STRIDE_MM_S = 1500.0
_GAZE_SPREAD = 1 - math.cos(math.radians(20))
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)


class Step(NamedTuple):
    """`rotation @ p + shift_mm` takes a fixed point from the last frame's axes to this one's."""

    rotation: Array
    shift_mm: Array
    covariance: Array
    """Of the turn and the shift, (6, 6)."""
    turn_rad: float
    plane: Array = np.zeros(3)
    """What the gaze rests on, as in `Room.planes_towards`."""

    @property
    def homography(self) -> Array:
        """Takes the last frame's rays to this one's, for points on that plane."""
        homography: Array = self.rotation + self.shift_mm[:, None] * self.plane
        return homography


def follow(before: Image, now: Image, points: Array, guess: Array, levels: int = 3) -> tuple[Array, Array]:
    """Where float32 points (N, 2) went, and which of them were found."""
    # OpenCV's vectorised path needs a window width that is a multiple of eight.
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, now, points, guess, None, None, (16, 16), levels, _STOP, cv2.OPTFLOW_USE_INITIAL_FLOW, 1e-5
    )
    return moved, found.ravel().astype(bool)


class HeadMotion:
    def __init__(self) -> None:
        self._image: Image | None = None
        self._timestamp_ns = 0
        self._points: Array = np.empty((0, 2), np.float32)
        self._rays: Array = np.empty((0, 3))
        self._velocity: Array = np.zeros(2, np.float32)
        self._seeded = self._frames_since_seeding = 0
        self._turn_since_seeding_rad = 0.0

    def step(self, scene: Scene, gaze: Array, planes_towards: Callable[[Array], Array]) -> Step | None:
        """None if the frames have too little in common. The step is most exact around the ray `gaze`."""
        step = None
        if self._image is not None and len(self._points) >= _FEWEST_POINTS:
            interval_s = (scene.timestamp_ns - self._timestamp_ns) / 1e9
            rays = np.concatenate([self._rays, gaze[None]])
            planes = planes_towards(rays)
            near = np.maximum((planes[:-1] * self._rays).sum(1), 0)
            trust = 0.1 + np.exp((self._rays @ gaze - 1) / _GAZE_SPREAD)
            for guess in (self._velocity, 0 * self._velocity):
                if step := self._measure(self._image, scene, guess, near, trust, interval_s):
                    step = step._replace(plane=planes[-1])
                    break
        self._image, self._timestamp_ns = scene.small.image, scene.timestamp_ns
        self._frames_since_seeding += 1
        self._turn_since_seeding_rad += step.turn_rad if step else np.inf
        if (
            len(self._points) < max(0.6 * self._seeded, 2 * _FEWEST_POINTS)
            or self._frames_since_seeding >= _RESEED_FRAMES
            or self._turn_since_seeding_rad > _RESEED_TURN_RAD
        ):
            self._seed(scene)
        return step

    def _measure(
        self, before: Image, scene: Scene, guess: Array, near: Array, trust: Array, interval_s: float
    ) -> Step | None:
        calm = abs(guess).max() < 3 and interval_s < 0.09 and guess is self._velocity
        moved, found = follow(before, scene.small.image, self._points, self._points + guess, 2 if calm else 3)
        rays = scene.camera.to_rays(scene.small.to_frame(moved))
        pixel_rad = scene.small.scale / scene.camera.focal_px[0]
        step, agree = _fit(self._rays, rays, found * trust, near, pixel_rad, _STRIDE_MM_S * max(interval_s, 0.005))
        if np.count_nonzero(agree) < max(_FEWEST_POINTS, 0.35 * len(rays)):
            return None
        kept = moved[agree]
        self._velocity = (kept - self._points[agree]).sum(0) / len(kept)
        self._points, self._rays = kept, rays[agree]
        return step

    def _seed(self, scene: Scene) -> None:
        """Corners are picked at half the size: it is quicker, and they outlast blur."""
        half = cv2.resize(scene.small.image, None, fx=0.5, fy=0.5)
        corners = cv2.goodFeaturesToTrack(half, _POINTS, 0.01, max(half.shape) / 32)
        self._points = np.empty((0, 2), np.float32) if corners is None else corners.reshape(-1, 2) * 2 + 0.5
        self._rays = scene.camera.to_rays(scene.small.to_frame(self._points))
        self._seeded, self._frames_since_seeding, self._turn_since_seeding_rad = len(self._points), 0, 0.0


def _fit(
    before: Array, now: Array, trust: Array, near: Array, pixel_rad: float, stride_mm: float
) -> tuple[Step, Array]:
    """The rigid motion that most rays agree on, and which do. Passers-by are outvoted."""
    # About the mean of the two rays, a Cayley rotation of any size is linear in its parameters.
    middle, change = (before + now) * 0.5, (now - before) / pixel_rad
    across = (IDENTITY - middle[:, :, None] * middle[:, None, :]) * near[:, None, None]
    design = np.concatenate([cross_matrices(-middle), across], axis=2) / pixel_rad
    rows, target = design.reshape(-1, 6), change.ravel()
    prior = np.diag([1e-6] * 3 + [(0.3 / stride_mm) ** 2] * 3)
    typical = np.sort(change, axis=0)[len(change) // 2]
    size_px = float(typical @ typical) ** 0.5
    errors = ((change - typical) ** 2).sum(1)
    # Blur and a rolling shutter make fast turns less exact.
    noise_px = 0.25 + 0.04 * size_px
    for tolerance_px in (0.5 + 0.3 * size_px, 1.5 * noise_px, noise_px):
        weights = trust / (1 + errors / tolerance_px**2) ** 2
        weighted = rows.T * weights.repeat(3)
        covariance = cv2.invert(weighted @ rows + prior)[1]
        solution = covariance @ (weighted @ target)
        errors = ((design @ solution - change) ** 2).sum(1)
    turn, shift = solution[:3], solution[3:]
    turn_rad, shift_mm = float(turn @ turn) ** 0.5, float(shift @ shift) ** 0.5
    drift = [(2e-4 + 0.03 * turn_rad) ** 2] * 3 + [(0.5 + 0.15 * shift_mm) ** 2] * 3
    step = Step(rotations(turn), shift, covariance * noise_px**2 + np.diag(drift), turn_rad)
    return step, (trust > 0) & (errors < (3 * noise_px) ** 2)
