"""Which objects a gaze ray is on or near."""

import math
from bisect import insort
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gazear.records.sighting import Sighting
from gazear.records.units import Array

_CENTRE_AND_CORNERS = np.array([[0.5, 0, 1, 1, 0], [0.5, 0, 0, 1, 1], [1, 1, 1, 1, 1]])


class Hit(NamedTuple):
    """Hits sort best first: the nearest, then the smallest (a detail before its wall), then by name."""

    off_deg: float
    """How far outside the object the gaze is; 0 inside it."""
    size: float
    name: str
    u: float
    v: float
    sighting: Sighting


def hit_test(rays: Array, sightings: Sequence[Sighting], reach_deg: float) -> list[list[Hit]]:
    """For each unit ray (N, 3), the objects within `reach_deg` of it, best first."""
    hits: list[list[Hit]] = [[] for _ in range(len(rays))]
    if not sightings or not hits:
        return hits
    homographies = np.array([sighting.homography for sighting in sightings])
    # A cone around each object rules most of them out at once.
    points = homographies @ _CENTRE_AND_CORNERS
    points /= np.sqrt((points * points).sum(1, keepdims=True))
    cones = (points[:, :, :1] * points).sum(1).min(1).tolist()
    closest = (points[:, :, 0] @ rays.T).max(1).tolist()
    for sighting, cone, cosine in zip(sightings, cones, closest, strict=True):
        if cone < 0 or math.acos(min(cosine, 1)) <= math.acos(min(cone, 1)) + math.radians(reach_deg):
            _add_hits(hits, rays, sighting, reach_deg)
    return hits


def _add_hits(hits: list[list[Hit]], rays: Array, sighting: Sighting, reach_deg: float) -> None:
    homography, name = sighting.homography, sighting.object.name
    size = _solid_angle(homography)
    (a, b, c), (d, e, f), (g, h, i) = homography.tolist()
    on_plane = (rays @ cv2.invert(homography)[1].T).tolist()
    for found, (u, v, w), (x, y, z) in zip(hits, on_plane, rays.tolist(), strict=True):
        if w <= 0:
            continue
        u, v, off_deg = u / w, v / w, 0.0
        if not (0 <= u <= 1 and 0 <= v <= 1):
            s, t = min(max(u, 0), 1), min(max(v, 0), 1)
            p, q, r = a * s + b * t + c, d * s + e * t + f, g * s + h * t + i
            off_deg = math.degrees(math.acos(min((p * x + q * y + r * z) / math.hypot(p, q, r), 1)))
        if off_deg <= reach_deg:
            insort(found, Hit(off_deg, size, name, u, v, sighting))


def _solid_angle(homography: Array) -> float:
    (a, b, c), (d, e, f), (g, h, i) = homography.tolist()
    volume = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    centre = (c + (a + b) / 2) ** 2 + (f + (d + e) / 2) ** 2 + (i + (g + h) / 2) ** 2
    return float(abs(volume) / centre**1.5)
