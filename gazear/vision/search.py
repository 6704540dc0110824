"""Looks for the catalog's objects that are not tracked yet."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazear.records.catalog import Catalog
from gazear.records.units import Array
from gazear.vision.geometry import Landmarks, lift, through_corners
from gazear.vision.markers import Detection, MarkerFinder
from gazear.vision.picture_index import describe
from gazear.vision.pictures import Guess, PictureFinder
from gazear.vision.scene import Scene
from gazear.vision.schedule import Way
from gazear.vision.target import Target
from gazear.vision.track import confirm


class Find(NamedTuple):
    target: Target
    landmarks: Landmarks
    marker_id: int | None = None


class Known(NamedTuple):
    """An object that is confirmed where the tracker expects it."""

    target: Target
    homography: Array


class Search:
    def __init__(self, catalog: Catalog, cache: Path | None = None) -> None:
        self._by_marker: dict[int, Target] = {}
        self._pictured: list[Target] = []
        descriptions = []
        for item in catalog.objects:
            if item.image is None:
                target = Target(item, catalog.dictionary)
            else:
                descriptions.append(description := describe(item, cache))
                aspect = description.size_px[0] / description.size_px[1]
                self._pictured.append(target := Target(item, catalog.dictionary, description.face, aspect))
            self._by_marker |= {marker.id: target for marker in item.markers}
        self._markers = MarkerFinder(catalog.dictionary) if self._by_marker else None
        self._pictures = PictureFinder(descriptions) if descriptions else None
        self.objects = {item.name: item for item in catalog.objects}
        self.ways = [
            *((Way.MARKERS, Way.MARKERS_AT_GAZE) if self._markers else ()),
            *((Way.OUTLINES, Way.FEATURES, Way.FEATURES_AT_GAZE) if self._pictures else ()),
        ]

    def run(self, ways: list[Way], scene: Scene, known: Sequence[Known], gaze_px: Array) -> list[Find]:
        taken = {each.target for each in known}
        finds = list(self._confirm_markers(scene, self._detections(ways, scene, known, gaze_px), taken))
        for guess in self._guesses(ways, scene, known, gaze_px):
            target = self._pictured[guess.picture]
            if target not in taken and (find := _confirm_picture(scene, target, guess)):
                taken.add(target)
                finds.append(find)
        return finds

    def _detections(self, ways: list[Way], scene: Scene, known: Sequence[Known], gaze_px: Array) -> Iterator[Detection]:
        if self._markers and Way.MARKERS in ways:
            yield from self._markers.everywhere(scene, _marker_centres(scene, known), gaze_px)
        if self._markers and Way.MARKERS_AT_GAZE in ways:
            yield from self._markers.near(scene, gaze_px)

    def _guesses(self, ways: list[Way], scene: Scene, known: Sequence[Known], gaze_px: Array) -> Iterator[Guess]:
        if not self._pictures:
            return
        corners = [scene.camera.to_pixels(lift(each.homography, each.target.corners_mm)) for each in known]
        if Way.OUTLINES in ways:
            yield from self._pictures.by_outline(scene, corners, gaze_px)
        if Way.FEATURES in ways:
            yield from self._pictures.by_features(scene, scene.small, corners)
        if Way.FEATURES_AT_GAZE in ways:
            scale = round(scene.medium.scale)
            yield from self._pictures.by_features(scene, scene.window(gaze_px, 110 * scale, scale), corners)

    def _confirm_markers(self, scene: Scene, detections: Iterator[Detection], known: set[Target]) -> Iterator[Find]:
        for marker_id, corners_px in detections:
            target = self._by_marker.get(marker_id)
            if target and target not in known:
                marker = target.markers[marker_id]
                homography = through_corners(marker.black_corners_mm, scene.camera.to_rays(corners_px))
                match = confirm(marker, scene, homography)
                # Clutter now and then decodes as a marker, but seldom looks like one throughout.
                if match and marker.reads_as_own(match.aligned) and marker.likeness(match.aligned) > 0.87:
                    yield Find(target, match.landmarks, marker_id)


def _marker_centres(scene: Scene, known: Sequence[Known]) -> Array:
    rays = [
        lift(homography, marker.corners_mm).sum(0) for target, homography in known for marker in target.markers.values()
    ]
    return scene.camera.to_pixels(np.reshape(rays, (-1, 3)))


def _confirm_picture(scene: Scene, target: Target, guess: Guess) -> Find | None:
    """Naming a picture takes more evidence than following one does."""
    assert target.picture
    match = confirm(target.picture, scene, guess.homography @ np.linalg.inv(target.frame))
    if match and (guess.matches >= 10 or (match.score > 0.75 and match.coverage > 0.65)):
        return Find(target, match.landmarks)
    return None
