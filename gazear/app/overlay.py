"""Draws outlines, gaze and dwell on a frame, to show why a hit counted."""

import math

import cv2
import numpy as np

from gazear.app.engine import Shot
from gazear.records.sighting import Sighting
from gazear.records.units import MILLISECOND_NS, Image

_SEEN, _INFERRED, _DWELT, _GAZE = (255, 210, 90), (60, 170, 255), (110, 235, 90), (80, 70, 255)
_GAZE_LASTS_NS = 100 * MILLISECOND_NS


def draw(shot: Shot, margin_deg: float) -> Image:
    """The gaze ring's radius is the hit margin."""
    image, session = shot.frame.bgr(), shot.session
    weight = max(round(max(image.shape) / 640), 1)
    for sighting in shot.view.sightings:
        dwelt = session is not None and session.object.name == sighting.object.name
        caption = sighting.object.name + (" (inferred)" if sighting.inferred else "")
        if session and dwelt:
            score = "" if session.probability is None else f"  p={session.probability:.2f}"
            caption += f"  {session.dwell_s:.1f} s{score}{'  pressed' if session.label else ''}"
        _outline(image, sighting, caption, _DWELT if dwelt else _INFERRED if sighting.inferred else _SEEN, weight)
    if shot.gaze and shot.frame.timestamp_ns - shot.gaze.sample.timestamp_ns < _GAZE_LASTS_NS:
        _, x, y, _, blink = shot.gaze.sample
        if x is not None and y is not None and not blink:
            radius = round(max(shot.camera.focal_px[0] * math.radians(margin_deg), 3))
            for colour, thickness in (((255, 255, 255), weight + 3), (_GAZE, weight + 1)):
                cv2.circle(image, (round(x), round(y)), radius, colour, thickness, cv2.LINE_AA)
    return image


def _outline(image: Image, sighting: Sighting, caption: str, colour: tuple[int, int, int], weight: int) -> None:
    edge = sighting.edge_px().clip(-1e5, 1e5).round().astype(np.int32)
    cv2.polylines(image, [edge], True, colour, weight + (colour == _DWELT), cv2.LINE_AA)
    font, size = cv2.FONT_HERSHEY_SIMPLEX, 0.28 * (weight + 0.6)
    (width, height), below = cv2.getTextSize(caption, font, size, 1)
    left = int(max(min(edge[:, 0].min(), image.shape[1] - width), 0))
    base = int(np.clip(edge[:, 1].min() - below - 3, height + 2, image.shape[0] - below))
    cv2.rectangle(image, (left - 2, base - height - 2), (left + width + 2, base + below), (25, 25, 25), -1)
    cv2.putText(image, caption, (left, base), font, size, colour, 1, cv2.LINE_AA)
