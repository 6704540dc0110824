"""What recognition needs from each catalog picture, cached on disk by the picture's content."""

import hashlib
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gazear.records.catalog import Object
from gazear.records.units import Array, Image
from gazear.vision.target import face_of, read_picture

_RECIPE = b"1"
_FEATURES_BY_SIDE_PX = {128: 120, 256: 180, 480: 100}


class Description(NamedTuple):
    face: Image
    size_px: Array
    places: Array
    """Each feature's u and v."""
    descriptors: Array


def features(image: Image, count: int, mask: Image | None = None) -> tuple[Array, Array]:
    """SIFT points (N, 2) and descriptors, with a contrast threshold low enough for a dim room."""
    sift = cv2.SIFT.create(count, 3, 0.012, 10, 1.6, cv2.CV_8U, True)
    points, descriptors = sift.detectAndCompute(image, mask)
    if not points:
        return np.empty((0, 2)), np.empty((0, 128), np.uint8)
    return np.array([point.pt for point in points]), descriptors


def describe(item: Object, cache: Path | None) -> Description:
    if cache is None or not isinstance(item.image, Path):
        return _compute(item)
    path = cache / f"{hashlib.sha256(_RECIPE + item.image.read_bytes()).hexdigest()}.npz"
    # The cache only saves time, so one that cannot be read or written is passed over.
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), path.open("rb") as file:
        saved = np.load(file)
        return Description(*(saved[name] for name in Description._fields))
    description = _compute(item)
    with suppress(OSError):
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=cache, delete=False) as draft:
            np.savez(draft, **description._asdict())
        Path(draft.name).replace(path)
    return description


def _compute(item: Object) -> Description:
    picture = read_picture(item)
    places: list[Array] = []
    descriptors = []
    # The strongest features of a large picture are too fine to see from afar, so each size has a quota.
    for side_px, count in _FEATURES_BY_SIDE_PX.items():
        shrink = side_px / max(picture.shape)
        if shrink <= 1 or not places:
            image = cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
            points, found = features(image, count)
            places.append((points + 0.5) / image.shape[::-1])
            descriptors.append(found)
    return Description(face_of(picture), np.array(picture.shape[::-1]), np.vstack(places), np.vstack(descriptors))
