"""Rotations, and planes seen by a camera. A homography here takes plane points to rays."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gazear.records.units import Array

IDENTITY: Array = np.eye(3)
_GENERATORS = np.array([np.cross(IDENTITY, axis).ravel() for axis in IDENTITY])


class Landmarks(NamedTuple):
    """Points of an object's plane, and where they were measured."""

    points_mm: Array
    flat: Array
    """Their rays, as x / z and y / z."""
    sigma: float
    """The error of each, in the units of `flat`."""
    broad: bool = False
    """They are of a picture or several markers, and so show the plane's shape and not just one spot."""
    partial: bool = False
    """They are of a picture that is largely hidden, and may be some way out."""


class PlanePose(NamedTuple):
    rotation: Array
    origin_mm: Array
    misfit: float
    """The sum of squared errors, in sigmas."""


def cross_matrices(vectors: Array) -> Array:
    """For each v of (..., 3), the matrix that takes x to v × x."""
    matrices: Array = (vectors @ _GENERATORS).reshape(*vectors.shape, 3)
    return matrices


def rotations(turns: Array) -> Array:
    """Cayley's rotation for each vector of (..., 3): about its direction, by about its length."""
    cross = cross_matrices(turns)
    scale = 1 + 0.25 * (turns * turns).sum(-1)
    matrices: Array = IDENTITY + (cross + 0.5 * cross @ cross) / scale[..., None, None]
    return matrices


def unit(vectors: Array) -> Array:
    scaled: Array = vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True))
    return scaled


def lift(homography: Array, points: Array) -> Array:
    """Rays (N, 3), of any length, of plane points (N, 2)."""
    rays: Array = points @ homography[:, :2].T + homography[:, 2]
    return rays


def flatten(rays: Array) -> Array:
    flat: Array = rays[:, :2] / rays[:, 2:]
    return flat


def through_corners(points: Array, rays: Array) -> Array:
    """The homography that takes four plane points along four rays."""
    homography = cv2.getPerspectiveTransform(points.astype(np.float32), flatten(rays).astype(np.float32))
    return facing(homography, points)


def facing(homography: Array, points: Array) -> Array:
    """A fitted homography's sign is arbitrary; choose the one that puts `points` in front."""
    return homography if lift(homography, points)[:, 2].sum() > 0 else -homography


def covered(point: Array, outlines: Sequence[Array]) -> bool:
    return any(cv2.pointPolygonTest(outline.astype(np.float32), point.tolist(), False) > 0 for outline in outlines)


def plane_poses(landmarks: Landmarks) -> list[PlanePose]:
    """The two poses that explain a flat target, which for a small one are almost equally good."""
    points = np.column_stack([landmarks.points_mm, np.zeros(len(landmarks.flat))])
    _, turns, origins, errors = cv2.solvePnPGeneric(
        points, landmarks.flat, IDENTITY, np.zeros(4), flags=cv2.SOLVEPNP_IPPE
    )
    return [
        PlanePose(cv2.Rodrigues(turn)[0], origin.ravel(), landmarks.flat.size * (error / landmarks.sigma) ** 2)
        for turn, origin, error in zip(turns, origins, np.ravel(errors).tolist(), strict=False)
        if np.isfinite(error)
    ]


def refit(homography: Array, landmarks: Landmarks) -> Array:
    """The small warp of the plane after which `homography` meets the landmarks.

    It absorbs what no rigid pose can: a lens that is only assumed, or sizes that are mistyped.
    """
    points = landmarks.points_mm
    centre, spread = points.mean(0), points.std(0).max()
    scale = np.array([[spread, 0, centre[0]], [0, spread, centre[1]], [0, 0, 1]])
    wanted = flatten(lift(np.linalg.inv(homography @ scale), landmarks.flat))
    given = (points - centre) / spread
    # The slight damping keeps markers that stand in one line from twisting the plane about it.
    basis = warp_basis(given).reshape(-1, 8)
    step = np.linalg.solve(basis.T @ basis + 1e-3 * np.eye(8), basis.T @ (wanted - given).ravel())
    warp: Array = scale @ (IDENTITY + np.append(step, 0).reshape(3, 3)) @ np.linalg.inv(scale)
    return warp


def warp_basis(points: Array) -> Array:
    """How points (N, 2) move with each of a homography's eight free entries: (N, 2, 8)."""
    basis = np.zeros((len(points), 2, 8))
    basis[:, 0, :2] = basis[:, 1, 3:5] = points
    basis[:, 0, 2] = basis[:, 1, 5] = 1
    basis[:, :, 6:] = -points[:, :, None] * points[:, None, :]
    return basis
