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
        taken, faces = {each.target for each in known}, _outlines(scene, known, markers=False)
        detections: list[Detection] = []
        guesses: list[Guess] = []
        if self._markers and Way.MARKERS in ways:
            detections += self._markers.everywhere(scene, faces + _outlines(scene, known, markers=True), gaze_px)
        if self._markers and Way.MARKERS_AT_GAZE in ways:
            detections += self._markers.near(scene, gaze_px)
        if self._pictures and Way.OUTLINES in ways:
            guesses += self._pictures.by_outline(scene, faces, gaze_px)
        if self._pictures and Way.FEATURES in ways:
            guesses += self._pictures.by_features(scene, scene.small, faces)
        if self._pictures and Way.FEATURES_AT_GAZE in ways:
            scale = round(scene.medium.scale)
            guesses += self._pictures.by_features(scene, scene.window(gaze_px, 110 * scale, scale), faces)
        finds = list(self._confirm_markers(scene, detections, taken))
        for guess in guesses:
            target = self._pictured[guess.picture]
            if target not in taken and (find := _confirm_picture(scene, target, guess)):
                taken.add(target)
                finds.append(find)
        return finds

    def _confirm_markers(self, scene: Scene, detections: list[Detection], known: set[Target]) -> Iterator[Find]:
        for marker_id, corners_px in detections:
            target = self._by_marker.get(marker_id)
            if target and target not in known:
                marker = target.markers[marker_id]
                homography = through_corners(marker.black_corners_mm, scene.camera.to_rays(corners_px))
                match = confirm(marker, scene, homography)
                # Clutter now and then decodes as a marker, but seldom looks like one throughout.
                if match and marker.reads_as_own(match.aligned) and marker.likeness(match.aligned) > 0.87:
                    yield Find(target, match.landmarks, marker_id)


def _outlines(scene: Scene, known: Sequence[Known], *, markers: bool) -> list[Array]:
    """Where the known objects' faces, or their markers, are in the frame."""
    rays = [
        lift(homography, part.corners_mm)
        for target, homography in known
        for part in (target.markers.values() if markers else [target])
    ]
    return list(scene.camera.to_pixels(np.reshape(rays, (-1, 3))).reshape(-1, 4, 2))


def _confirm_picture(scene: Scene, target: Target, guess: Guess) -> Find | None:
    """Naming a picture takes more evidence than following one does."""
    assert target.picture
    match = confirm(target.picture, scene, guess.homography @ np.linalg.inv(target.frame))
    if match and (guess.matches >= 10 or (match.score > 0.75 and match.coverage > 0.65)):
        return Find(target, match.landmarks)
    return None
