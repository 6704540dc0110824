"""Where objects are relative to the camera, and so to each other.

One Kalman filter holds every pose. Head motion adds the same error to all of them, and the filter
remembers that: measuring one object then corrects its neighbours too.
"""

import math

import cv2
import numpy as np

from gazear.records.units import Array
from gazear.vision.geometry import IDENTITY, Landmarks, PlanePose, cross_matrices, rotations, unit
from gazear.vision.motion import Step

_USUAL_DISTANCE_MM = 2000.0
_CONFLICT = 60.0
_WALL_REACH_MM = 1500.0
_WALL_EXTENT_RAD = math.radians(28)
_WALL_SIGMAS = np.array([math.radians(1.5), math.radians(1.5), 15.0])
# Letting poses wander a little lets the filter forget its early linearisation errors.
_WANDER_PER_S = np.array([math.radians(0.5) ** 2] * 3 + [1.0] * 3)
_ZERO: Array = np.zeros(3)
_NO_DISTORTION: Array = np.zeros(4)


class Room:
    """Poses by row. Each has six errors: a turn about its own origin and a shift, in camera axes."""

    def __init__(self) -> None:
        self.rotations: Array = np.empty((0, 3, 3))
        self.origins_mm: Array = np.empty((0, 3))
        self._circles_mm: Array = np.empty((0, 3))
        self._covariance: Array = np.empty((0, 0))

    def add(self, pose: PlanePose, centre_mm: Array, radius_mm: float) -> None:
        """The object fills a circle, in its own plane."""
        self._circles_mm = np.concatenate([self._circles_mm, [[*centre_mm, radius_mm]]])
        self.rotations = np.concatenate([self.rotations, pose.rotation[None]])
        self.origins_mm = np.concatenate([self.origins_mm, pose.origin_mm[None]])
        self._covariance = np.pad(self._covariance, (0, 6))
        self.release(len(self.rotations) - 1)

    def remove(self, row: int) -> None:
        self._circles_mm = np.delete(self._circles_mm, row, 0)
        self.rotations = np.delete(self.rotations, row, 0)
        self.origins_mm = np.delete(self.origins_mm, row, 0)
        self._covariance = np.delete(np.delete(self._covariance, _span(row), 0), _span(row), 1)

    def release(self, row: int, pose: PlanePose | None = None) -> None:
        """Forget how an object relates to the others, and perhaps where it was."""
        if pose:
            self.rotations[row], self.origins_mm[row] = pose.rotation, pose.origin_mm
        own = _span(row)
        self._covariance[own] = self._covariance[:, own] = 0
        distance_mm = float(np.linalg.norm(self.origins_mm[row]))
        self._covariance[own, own] = np.diag([0.3**2] * 3 + [(0.3 * distance_mm) ** 2] * 3)

    def move(self, step: Step, interval_s: float) -> None:
        count = len(self.rotations)
        if not count:
            return
        self.rotations = step.rotation @ self.rotations
        self.origins_mm = self.origins_mm @ step.rotation.T + step.shift_mm
        turned = (step.rotation @ self._covariance.reshape(2 * count, 3, -1)).reshape(-1, 3) @ step.rotation.T
        effect = np.zeros((count, 6, 6))
        effect[:, :3, :3] = effect[:, 3:, 3:] = IDENTITY
        effect[:, 3:, :3] = cross_matrices(-self.origins_mm)
        rows = effect.reshape(-1, 6)
        self._covariance = turned.reshape(6 * count, -1) + rows @ step.covariance @ rows.T
        self._covariance.reshape(-1)[:: 6 * count + 1].reshape(count, 6)[:] += _WANDER_PER_S * interval_s

    def observe(self, row: int, landmarks: Landmarks) -> bool:
        """Fuse a measurement. False, with nothing changed, if it conflicts with what is known."""
        own = _span(row)
        prior, origin = self._covariance[own, own], self.origins_mm[row]
        points = turned = landmarks.points_mm @ self.rotations[row, :, :2].T
        noise = np.eye(landmarks.flat.size) * landmarks.sigma**2
        change = np.zeros(6)
        for _ in range(4):
            flat, slopes = cv2.projectPoints(turned, _ZERO, origin + change[3:], IDENTITY, _NO_DISTORTION)
            slopes = slopes[:, :6]
            surprise = landmarks.flat.ravel() - flat.ravel() + slopes @ change
            precision = cv2.invert(slopes @ prior @ slopes.T + noise)[1]
            weighted = precision @ surprise
            change, before = prior @ (slopes.T @ weighted), change
            moved = change - before
            if moved[:3] @ moved[:3] + (moved[3:] @ moved[3:]) / (origin @ origin) < 0.02**2:
                break
            turned = points @ rotations(change[:3]).T
        if not surprise @ weighted < _CONFLICT + 2 * landmarks.flat.size:
            return False
        self._correct(self._covariance[:, own] @ slopes.T, precision, surprise)
        return True

    def share_wall(self, row: int, other: int) -> None:
        """If two objects could well hang on one wall, believe it.

        A small marker says little about its tilt, and tilt is what carries gaze across to the object.
        The line from one marker to another says a great deal.
        """
        axes, normal = self.rotations[row].T, self.rotations[other, :, 2]
        between = self.origins_mm[other] - self.origins_mm[row]
        apart = np.append(axes[:2] @ normal, axes[2] @ between)
        slopes = np.zeros((3, len(self._covariance)))
        tilt = axes[:2] @ cross_matrices(normal)
        slopes[:2, _span(row)][:, :3], slopes[:2, _span(other)][:, :3] = tilt, -tilt
        slopes[2, _span(row)] = np.append(cross_matrices(axes[2]) @ between, -axes[2])
        slopes[2, _span(other)][3:] = axes[2]
        link = self._covariance @ slopes.T
        precision = cv2.invert(slopes @ link + np.diag(_WALL_SIGMAS**2))[1]
        if apart @ precision @ apart < 16 and axes[2] @ normal > 0.9:
            self._correct(link, precision, -apart)

    def neighbours(self, point_mm: Array, rows: list[int]) -> list[int]:
        """Those of `rows` that are near enough to share a wall with a point, nearest first."""
        distances = np.linalg.norm(self.origins_mm[rows] - point_mm, axis=1).tolist()
        return [row for apart, row in sorted(zip(distances, rows, strict=True)) if 1 < apart < _WALL_REACH_MM]

    def wall_support(self, pose: PlanePose, rows: list[int]) -> float:
        """How much neighbours speak for a pose, by lying in its plane and by facing the same way."""
        normal = pose.rotation[:, 2]
        off_plane = unit(self.origins_mm[rows] - pose.origin_mm) @ normal
        tilted = np.arccos((self.rotations[rows, :, 2] @ normal).clip(-1, 1))
        return float((np.exp(-((off_plane / 0.15) ** 2)) + np.exp(-((tilted / 0.3) ** 2))).sum())

    def error_rad(self, row: int, reach_mm: float) -> float:
        """How far off, in the image, a point `reach_mm` from an object's origin may be."""
        own, origin = self._covariance[_span(row), _span(row)], self.origins_mm[row]
        squared_mm, (pitch, yaw, roll, *shifts) = float(origin @ origin), own.diagonal().tolist()
        depth, size = float(origin @ own[3:, 3:] @ origin) / squared_mm, reach_mm**2 / squared_mm
        variance = (sum(shifts) - depth + size * depth) / squared_mm + size * (roll + size * (pitch + yaw))
        return math.sqrt(abs(variance))

    def cones(self) -> tuple[Array, Array]:
        """The direction of each object's middle, and its angular radius."""
        centres = (self.rotations[:, :, :2] @ self._circles_mm[:, :2, None])[:, :, 0] + self.origins_mm
        distances = np.sqrt((centres * centres).sum(1))
        return centres / distances[:, None], np.arcsin(np.minimum(self._circles_mm[:, 2] / distances, 1))

    def planes_towards(self, rays: Array) -> Array:
        """For each unit ray, the plane q (with q·p = 1 on it) that it probably meets.

        That is the wall of the nearest object, or, far from any, a plane at an ordinary distance.
        """
        if not len(self.rotations):
            return rays / _USUAL_DISTANCE_MM
        normals = self.rotations[:, :, 2]
        walls = normals / np.maximum((normals * self.origins_mm).sum(1, keepdims=True), 100)
        directions, radii = self.cones()
        apart = np.arccos(0.999999 * rays @ directions.T) - radii
        near_one = apart.min(1, keepdims=True) < _WALL_EXTENT_RAD
        planes: Array = np.where(near_one, walls[apart.argmin(1)], rays / _USUAL_DISTANCE_MM)
        return planes

    def _correct(self, link: Array, precision: Array, surprise: Array) -> None:
        gain = link @ precision
        change = (gain @ surprise).reshape(-1, 6)
        self.rotations = rotations(change[:, :3]) @ self.rotations
        self.origins_mm = self.origins_mm + change[:, 3:]
        reduced = self._covariance - gain @ link.T
        self._covariance = (reduced + reduced.T) * 0.5


def _span(row: int) -> slice:
    return slice(6 * row, 6 * row + 6)
