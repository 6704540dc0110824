"""Generated abstract paintings."""

import cv2
import numpy as np

from gazear.records.units import Image


def paint(seed: int, size_px: tuple[int, int] = (320, 240)) -> Image:
    """A BGR picture that is the same for the same seed, and unlike any other seed's."""
    random = np.random.default_rng([seed, 0xA27])
    hue = random.integers(180)
    hsv = np.stack(
        [
            (hue + random.choice([0, 12, 25, 90], 8)) % 180,
            random.integers(50, 220, 8),
            random.permutation(np.linspace(35, 245, 8)),
        ],
        axis=-1,
    )
    palette = cv2.cvtColor(hsv.astype(np.uint8)[None], cv2.COLOR_HSV2BGR)[0]
    picture: Image = cv2.resize(palette[random.integers(8, size=(4, 4))], size_px, interpolation=cv2.INTER_CUBIC)
    # Large shapes first, so that there is detail to see from every distance.
    for reach in (np.geomspace(0.3, 0.015, 70) * max(size_px)).tolist():
        colour = palette[random.integers(8)].tolist()
        points = (random.random(2) * size_px + random.normal(0, reach / 1.5, (4, 2))).astype(np.int32)
        shape = random.integers(3)
        if shape == 0:
            cv2.circle(picture, points[0].tolist(), round(reach / 2), colour, -1, cv2.LINE_AA)
        elif shape == 1:
            cv2.fillConvexPoly(picture, cv2.convexHull(points), colour, cv2.LINE_AA)
        else:
            cv2.polylines(picture, [points], False, colour, 1 + round(reach / 14), cv2.LINE_AA)
    return picture
