"""What is known about one object while it is in the room map."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gazear.records.units import MILLISECOND_NS, SECOND_NS, Array
from gazear.vision.geometry import IDENTITY, Landmarks, flatten, lift, unit
from gazear.vision.markers import MarkerTemplate
from gazear.vision.patch import frame_of, straighten
from gazear.vision.scene import Scene
from gazear.vision.target import FACE_BLOCKS, FACE_PX, Target
from gazear.vision.template import Match, Template

_MARKERS_PER_CHECK = 4
_RELEARN_NS = 2 * SECOND_NS
_MISSING_NS = 150 * MILLISECOND_NS
_LONG_AGO_NS = -(2**62)


@dataclass(eq=False)
class Track:
    target: Target
    found_ns: int
    seen_ns: int
    """When a marker or the catalog's picture was last found."""
    confirmed_ns: int
    """When one of those, or the remembered face, was last found."""
    checked_ns: int
    entered_ns: int | None
    """When it came into view; None while it is out of view."""
    missing_since_ns: int | None = None
    """When it was first looked for in vain, in a frame sharp enough to have shown it."""
    adrift: bool = False
    """Head motion was lost since it was last confirmed."""
    moving_until_ns: int = _LONG_AGO_NS
    settled_ns: int = _LONG_AGO_NS
    """When its tilt was last compared with the other possible one and with its neighbours'."""
    error_rad: float = 0.0
    unvouched: bool = False
    """Only a lone marker has been found, and the catalog's picture was not beside it."""
    measurements: int = 0
    flip_evidence: float = 0.0
    misfit: float = 0.0
    """How far its broad landmarks lie from any rigid pose, in the units of `Landmarks.flat`."""
    warp: Array = field(default_factory=IDENTITY.copy)
    """Applied to the plane before the pose; see `refit`."""
    face: Template | None = None
    """How an object without a catalog picture looked while its marker was in view. Never stored."""
    _learned_ns: int = _LONG_AGO_NS

    @property
    def inferred(self) -> bool:
        return self.seen_ns < self.checked_ns or self.doubted

    @property
    def doubted(self) -> bool:
        if self.unvouched or self.entered_ns is None or self.confirmed_ns < self.entered_ns:
            return True
        return self.missing_since_ns is not None and self.checked_ns - self.missing_since_ns >= _MISSING_NS

    def is_moving(self, now_ns: int) -> bool:
        return now_ns < self.moving_until_ns

    def look(self, scene: Scene, homography: Array, gaze: Array) -> list[Landmarks] | None:
        """Its markers and picture where `homography` expects them. None if none of them is in view."""
        found: list[Landmarks] = []
        looked = False
        for marker in self._chosen_markers(scene, homography, gaze):
            if patch := marker.patch(scene, homography):
                looked = True
                match = marker.match(patch, homography)
                if match and marker.reads_as_own(match.aligned):
                    found.append(match.landmarks)
        picture = self.target.picture
        if picture and (patch := picture.patch(scene, homography)):
            looked = True
            if match := picture.match(patch, homography):
                found.append(match.landmarks)
            self.unvouched = self.unvouched and not (match or len(found) > 1 or picture.resembles(patch))
        else:
            self.unvouched = False
        return found if looked else None

    def look_for_face(self, scene: Scene, homography: Array) -> list[Landmarks] | None:
        patch = self.face and self.face.patch(scene, homography)
        if not self.face or not patch:
            return None
        match = self.face.match(patch, homography)
        return [match.landmarks] if match else []

    def learn_face(self, scene: Scene, homography: Array) -> None:
        if self.target.picture or scene.timestamp_ns - self._learned_ns < _RELEARN_NS:
            return
        self._learned_ns, corners = scene.timestamp_ns, self.target.face_corners_mm
        patch = straighten(scene, homography @ frame_of(corners), FACE_PX)
        # A glimpse at the frame's edge must not replace a whole face.
        if patch and (self.face is None or patch.inside is None or patch.inside.mean() > 0.7):
            self.face = Template(patch.image, corners, FACE_BLOCKS, patch.inside)

    def _chosen_markers(self, scene: Scene, homography: Array, gaze: Array) -> list[MarkerTemplate]:
        """Of many markers in view: the nearest to the gaze, then each the furthest from those taken."""
        markers = list(self.target.markers.values())
        if len(markers) <= _MARKERS_PER_CHECK:
            return markers
        rays = unit(lift(homography, np.array([marker.corners_mm.mean(0) for marker in markers])))
        pixels = scene.camera.to_pixels(rays)
        in_view = ((pixels > 0) & (pixels < scene.frame.size_px)).all(1)
        taken = [int(np.where(in_view, rays @ gaze, -2).argmax())]
        while len(taken) <= _MARKERS_PER_CHECK:
            taken.append(int(np.where(in_view, (rays @ rays[taken].T).max(1), 2).argmin()))
        return [markers[index] for index in dict.fromkeys(taken)]


def joined(parts: Sequence[Landmarks]) -> Landmarks:
    parts = [part for part in parts if not part.partial] or parts
    if len(parts) == 1:
        return parts[0]
    points, flat, sigmas, *_ = zip(*parts, strict=True)
    return Landmarks(np.vstack(points), np.vstack(flat), float(np.mean(sigmas)), broad=True)


def misfit(homography: Array, landmarks: Landmarks) -> float:
    """The root mean square distance from the landmarks to where a homography puts them."""
    errors = (flatten(lift(homography, landmarks.points_mm)) - landmarks.flat).ravel()
    return float(np.sqrt(errors @ errors / len(errors)))


def confirm(template: Template, scene: Scene, homography: Array) -> Match | None:
    patch = template.patch(scene, homography)
    return template.match(patch, homography) if patch else None
