"""Finds ArUco and AprilTag markers in a frame, and makes their templates."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from gazear.records.catalog import marker_dictionary
from gazear.records.units import Array, Image
from gazear.vision.geometry import covered
from gazear.vision.patch import inset, soften
from gazear.vision.scene import Level, Scene
from gazear.vision.template import Template

_CELL_PX = 4
_RETRIES = 8
_GAZE_REACH_RAD = 0.27


class Detection(NamedTuple):
    id: int
    corners_px: Array


class MarkerTemplate(Template):
    """A marker with half a cell of its white border."""

    def __init__(self, dictionary: str, marker_id: int, corners_mm: Array) -> None:
        codes = marker_dictionary(dictionary)
        cells = codes.markerSize + 2
        printed = codes.generateImageMarker(marker_id, cells * _CELL_PX)
        super().__init__(soften(np.pad(printed, _CELL_PX // 2, constant_values=255)), inset(corners_mm, -0.5 / cells))
        self.id, self.black_corners_mm = marker_id, corners_mm
        self._white = self._cells(self.image) > 127

    def reads_as_own(self, aligned: Image) -> bool:
        """Any two markers correlate well by their borders alone, so the code is compared too."""
        cells = self._cells(aligned)
        white, black = cells[self._white], cells[~self._white]
        middle = (white.sum() / max(len(white), 1) + black.sum() / len(black)) / 2
        return bool(np.count_nonzero((cells > middle) != self._white) <= (self.side // _CELL_PX - 3) ** 2 // 12)

    def likeness(self, aligned: Image) -> float:
        """How much of the code's area its pattern explains, at any sharpness, from 0 to 1."""
        inner = slice(_CELL_PX, -_CELL_PX)
        versions = [cv2.GaussianBlur(self.image, (0, 0), x, sigmaY=y) for x, y in ((0.1, 0.1), (2, 0.1), (0.1, 2))]
        basis = np.column_stack(
            [*(each[inner, inner].ravel() for each in versions), np.ones((self.side - 2 * _CELL_PX) ** 2)]
        )
        seen = aligned[inner, inner].ravel()
        return float(1 - (seen - basis @ np.linalg.lstsq(basis, seen)[0]).var() / (seen.var() + 1e-6))

    def _cells(self, image: Image) -> Array:
        """The brightness at the centre of each cell of the black square."""
        edge, count = _CELL_PX // 2, self.side // _CELL_PX - 1
        return cv2.resize(image[edge:-edge, edge:-edge], (count, count))


class MarkerFinder:
    def __init__(self, dictionary: str) -> None:
        codes = marker_dictionary(dictionary)
        self._cells = codes.markerSize + 2
        self._detector = cv2.aruco.ArucoDetector(codes)

    def everywhere(self, scene: Scene, known: Sequence[Array], gaze_px: Array) -> Iterator[Detection]:
        """Search a shrunk frame; squares too small to read there get a second look at full size."""
        found, unread = self._detect(scene.medium)
        yield from found
        if not len(unread):
            return
        centres, sides = unread.mean(1), np.ptp(unread, axis=1).max(1)
        by_gaze = np.argsort(abs(centres - gaze_px).sum(1))
        small = by_gaze[sides[by_gaze] < 5 * self._cells * scene.medium.scale]
        for index in islice((index for index in small if not covered(centres[index], known)), _RETRIES):
            close = scene.window(centres[index], 0.9 * sides[index] + 3)
            doubled = Level(cv2.resize(close.image, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), 0.5)
            for marker_id, corners in self._detect(doubled, 8 * self._cells // 2 + 1)[0]:
                yield Detection(marker_id, close.to_frame(corners))

    def near(self, scene: Scene, gaze_px: Array) -> list[Detection]:
        """Search at full size, for markers that are very small or on the move."""
        return self._detect(scene.window(gaze_px, _GAZE_REACH_RAD * scene.camera.focal_px[0]))[0]

    def _detect(self, level: Level, window_px: int = 13) -> tuple[list[Detection], Array]:
        parameters = cv2.aruco.DetectorParameters()
        parameters.adaptiveThreshWinSizeMin = parameters.adaptiveThreshWinSizeMax = window_px
        parameters.minMarkerPerimeterRate = 4 * self._cells / max(level.image.shape)
        parameters.polygonalApproxAccuracyRate = 0.05
        self._detector.setDetectorParameters(parameters)
        corners, ids, unread = self._detector.detectMarkers(level.image)
        found = [
            Detection(int(marker_id), level.to_frame(quad.reshape(4, 2)))
            for marker_id, quad in zip(np.ravel(ids), corners, strict=False)
            if corners
        ]
        return found, level.to_frame(np.reshape(unread, (-1, 4, 2)))
