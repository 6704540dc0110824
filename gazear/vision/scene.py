"""One frame at the sizes that the tracker's parts work on."""

from functools import cached_property

import cv2
import numpy as np

from gazear.records.camera import Camera
from gazear.records.samples import Frame
from gazear.records.units import Array, Image

_SMALL_PX, _MEDIUM_PX = 340, 800


class Level:
    """A part of the frame, perhaps shrunk, that knows where its pixels came from."""

    def __init__(self, image: Image, scale: float = 1, corner_px: tuple[int, int] = (0, 0)) -> None:
        self.image, self.scale = image, scale
        self._offset = np.add(corner_px, (scale - 1) / 2)

    def to_frame(self, points: Array) -> Array:
        pixels: Array = points * self.scale + self._offset
        return pixels

    def from_frame(self, pixels: Array) -> Array:
        points: Array = (pixels - self._offset) / self.scale
        return points


class Scene:
    def __init__(self, frame: Frame, camera: Camera) -> None:
        self.frame, self.camera, self.timestamp_ns = frame, camera, frame.timestamp_ns
        self.full = Level(frame.grey)

    @cached_property
    def small(self) -> Level:
        return self._shrunk(_SMALL_PX)

    @cached_property
    def medium(self) -> Level:
        return self._shrunk(_MEDIUM_PX)

    def window(self, centre_px: Array, reach_px: float, scale: int = 1) -> Level:
        """The part within `reach_px` of a point, moved to lie inside the frame."""
        (x, y), (width, height) = centre_px.tolist(), self.frame.size_px
        across, down = (max(min(round(2 * reach_px), side) // scale, 1) * scale for side in (width, height))
        left = round(min(max(x - across / 2, 0), width - across))
        top = round(min(max(y - down / 2, 0), height - down))
        image = self.frame.grey[top : top + down, left : left + across]
        if scale > 1:
            image = cv2.resize(image, (across // scale, down // scale))
        return Level(image, scale, (left, top))

    def _shrunk(self, side_px: int) -> Level:
        scale = round(max(self.frame.size_px) / side_px)
        if scale <= 1:
            return self.full
        # Plain linear sampling reads only some rows, at a quarter of the cost of averaging them all.
        width, height = (max(side // scale, 1) for side in self.frame.size_px)
        return Level(cv2.resize(self.frame.grey[: height * scale, : width * scale], (width, height)), scale)
