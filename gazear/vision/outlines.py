"""Four-sided things that stand out from their background."""

from collections.abc import Iterator

import cv2
import numpy as np

from gazear.records.units import Array
from gazear.vision.scene import Scene

_SMALLEST_PX = 22


def find_outlines(scene: Scene) -> Iterator[Array]:
    """Corners (4, 2) in the frame, clockwise from the top left."""
    image = cv2.blur(scene.medium.image, (3, 3))
    contrast = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    seen: set[bytes] = set()
    # A faint threshold closes weak edges; a strong one parts a picture from its neighbours and shadow.
    for threshold in (5, 14):
        edges = cv2.threshold(contrast, threshold, 255, cv2.THRESH_BINARY)[1]
        for contour in cv2.findContours(edges, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            if len(contour) < 4 or min(cv2.boundingRect(contour)[2:]) < _SMALLEST_PX:
                continue
            corners = _quadrilateral(contour)
            if corners is not None and (key := (corners // 6).tobytes()) not in seen:
                seen.add(key)
                yield scene.medium.to_frame(corners)


def _quadrilateral(contour: Array) -> Array | None:
    hull = cv2.convexHull(contour)
    if len(hull) < 4 or cv2.contourArea(contour) < 0.5 * cv2.contourArea(hull):
        return None
    corners = cv2.approxPolyN(hull.astype(np.float32), 4, ensure_convex=True).reshape(-1, 2)
    if len(corners) != 4 or cv2.contourArea(hull) < 0.85 * cv2.contourArea(corners):
        return None
    offsets = corners - corners.mean(0)
    corners, offsets = (each[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))] for each in (corners, offsets))
    # An edge's band is a few pixels wide, and the contour runs along one side of it.
    outwards = 1.5 if cv2.contourArea(contour, oriented=True) > 0 else -1.5
    moved: Array = corners + outwards * np.sign(offsets).astype(float)
    return moved
