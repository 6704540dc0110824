"""Guesses which catalog pictures are in a frame. Templates then confirm or refute each guess.

Two ways cover each other's blind spots. Outlines find small, dim and plain pictures that stand out
from their wall. Features find those that are close, partly hidden or surrounded by clutter.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gazear.records.catalog import UNIT_SQUARE
from gazear.records.units import Array, Image
from gazear.vision.geometry import covered, facing, flatten, through_corners
from gazear.vision.outlines import find_outlines
from gazear.vision.patch import frame_of, inset, straighten
from gazear.vision.picture_index import Description, features
from gazear.vision.scene import Level, Scene
from gazear.vision.target import FACE_INSET

_THUMBNAIL_PX = 10
_PICTURE_FRAMES = [frame_of(inset(UNIT_SQUARE, share)) for share in (0, 0.06, 0.12, 0.18)]
_FACE = frame_of(inset(UNIT_SQUARE, FACE_INSET))
_MOST_OUTLINES = 16
_FEWEST_MATCHES = 5


class Guess(NamedTuple):
    picture: int
    homography: Array
    """From the picture's unit square to rays."""
    matches: int = 0
    """How many features agree with it."""


class PictureFinder:
    def __init__(self, descriptions: Sequence[Description]) -> None:
        self._thumbnails = np.array([_thumbnail(each.face) for each in descriptions])
        self._places = np.vstack([each.places for each in descriptions])
        self._owners = np.repeat(np.arange(len(descriptions)), [len(each.places) for each in descriptions])
        self._tree: cv2.flann.Index | None = None
        if len(self._places) >= _FEWEST_MATCHES:
            # The tree is randomised; the same catalog must give the same events.
            cv2.setRNGSeed(0)
            self._descriptors = _rooted(np.vstack([each.descriptors for each in descriptions]))
            self._tree = cv2.flann.Index(self._descriptors, {"algorithm": 1, "trees": 2})

    def by_outline(self, scene: Scene, known: Sequence[Array], gaze_px: Array) -> Iterator[Guess]:
        """`known` holds the corners of objects that are tracked already."""
        outlines = [outline for outline in find_outlines(scene) if not covered(outline.mean(0), known)]
        outlines.sort(key=lambda outline: abs(outline.mean(0) - gaze_px).sum())
        for outline in outlines[:_MOST_OUTLINES]:
            outer = through_corners(UNIT_SQUARE, scene.camera.to_rays(outline))
            patch = straighten(scene, outer, 50)
            if patch is None:
                continue
            # The outline may be that of a frame, with the picture some way inside it.
            edges = [round((frame @ _FACE)[0, 2] * 50) for frame in _PICTURE_FRAMES]
            seen = np.array([_thumbnail(patch.image[edge:-edge, edge:-edge]) for edge in edges])
            scores = seen @ self._thumbnails.T
            frame, picture = np.unravel_index(scores.argmax(), scores.shape)
            if scores[frame, picture] > 0.55:
                yield Guess(int(picture), outer @ _PICTURE_FRAMES[frame])

    def by_features(self, scene: Scene, level: Level, known: Sequence[Array]) -> Iterator[Guess]:
        if self._tree is None:
            return
        mask = np.full(level.image.shape, 255, np.uint8)
        for corners in known:
            cv2.fillConvexPoly(mask, level.from_frame(corners).astype(np.int32), (0,))
        points, descriptors = features(level.image, 300, mask)
        if len(points) < _FEWEST_MATCHES:
            return
        indices, distances = self._tree.knnSearch(_rooted(descriptors), 4, params={"checks": 48})
        nearest = np.asarray(indices, np.intp)
        owners = self._owners[nearest]
        # A picture holds one feature at several sizes, so the ratio test is against the last neighbour.
        good = distances[:, 0] < 0.72 * distances[:, -1]
        flat = flatten(scene.camera.to_rays(level.to_frame(points)))
        votes = np.bincount(owners[good, 0])
        for picture in np.argsort(-votes)[:6].tolist():
            if votes[picture] >= _FEWEST_MATCHES:
                own = good & (owners[:, 0] == picture)
                tolerance = 2 * level.scale / scene.camera.focal_px[0]
                if guess := _fit(picture, self._places[nearest[own, 0]], flat[own], tolerance):
                    yield guess


def _fit(picture: int, places: Array, flat: Array, tolerance: float) -> Guess | None:
    """Few matches pin down an affine map far better than they do a perspective one."""
    affine, agree = cv2.estimateAffine2D(places, flat, None, cv2.RANSAC, 1.5 * tolerance, 200)
    if affine is None or agree.sum() < _FEWEST_MATCHES:
        return None
    homography = np.vstack([affine, [0, 0, 1]])
    if agree.sum() >= 10:
        fitted, agree_too = cv2.findHomography(places, flat, cv2.RANSAC, tolerance, maxIters=300)
        if fitted is not None and agree_too.sum() >= 0.8 * agree.sum():
            homography, agree = facing(fitted, places), agree_too
    return Guess(picture, homography, int(agree.sum())) if np.linalg.det(homography) > 0 else None


def _thumbnail(image: Image) -> Array:
    small = cv2.resize(image, (_THUMBNAIL_PX, _THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    detail = (small - cv2.GaussianBlur(small, (0, 0), 2.5)).ravel()
    detail -= detail.mean()
    thumbnail: Array = detail / (np.linalg.norm(detail) + 1e-6)
    return thumbnail


def _rooted(descriptors: Array) -> Array:
    """RootSIFT (Arandjelović and Zisserman), which matches better at no cost."""
    rooted: Array = np.sqrt(descriptors / (descriptors.sum(1, keepdims=True) + 1), dtype=np.float32)
    return rooted
