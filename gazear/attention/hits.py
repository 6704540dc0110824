"""Which objects a gaze ray is on or near."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazear.records.sighting import Sighting
from gazear.records.units import Array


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
    if not sightings:
        return hits
    homographies = np.array([sighting.homography for sighting in sightings])
    on_plane = np.linalg.inv(homographies) @ rays.T
    in_front = on_plane[:, 2] > 0
    on_plane /= np.where(in_front, on_plane[:, 2], 1)[:, None]
    clamped = np.minimum(np.maximum(on_plane, 0), 1)
    nearest = homographies @ clamped
    cosines = (nearest * rays.T).sum(1) / (np.sqrt((nearest * nearest).sum(1)) + 1e-300)
    close = in_front & (cosines > np.cos(np.radians(reach_deg)) - 1e-12)
    for row in np.flatnonzero(close.any(1)).tolist():
        sighting = sightings[row]
        size, name = _solid_angle(sighting.homography), sighting.object.name
        off_deg = np.degrees(np.arccos(np.minimum(cosines[row], 1))).tolist()
        us, vs, _ = on_plane[row].tolist()
        for index in np.flatnonzero(close[row]).tolist():
            u, v = us[index], vs[index]
            inside = 0 <= u <= 1 and 0 <= v <= 1
            hits[index].append(Hit(0.0 if inside else off_deg[index], size, name, u, v, sighting))
            hits[index].sort()
    return hits


def _solid_angle(homography: Array) -> float:
    (a, b, c), (d, e, f), (g, h, i) = homography.tolist()
    volume = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    centre = (c + (a + b) / 2) ** 2 + (f + (d + e) / 2) ** 2 + (i + (g + h) / 2) ** 2
    return float(abs(volume) / centre**1.5)
