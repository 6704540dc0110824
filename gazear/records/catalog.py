"""The objects to look for."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from gazear.records.units import Array, Image

UNIT_SQUARE: Array = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
DICTIONARIES = {name.upper(): name for name in sorted(dir(cv2.aruco)) if name.startswith("DICT_")}


@dataclass(frozen=True, slots=True)
class Marker:
    """A printed marker in its object's plane."""

    id: int
    size_mm: float
    at_mm: tuple[float, float]
    """The black square's top left, from the object's top left."""
    rotation_deg: float = 0.0
    """Clockwise, about the square's centre."""

    @property
    def corners_mm(self) -> Array:
        """Clockwise from the corner that is top left in the marker's own pattern."""
        cos, sin = math.cos(math.radians(self.rotation_deg)), math.sin(math.radians(self.rotation_deg))
        turned = (UNIT_SQUARE - 0.5) @ np.array([[cos, sin], [-sin, cos]])
        corners: Array = (turned + 0.5) * self.size_mm + self.at_mm
        return corners


@dataclass(frozen=True, slots=True)
class Object:
    """A flat, rectangular thing in the world. One that a custom detector finds needs only a name."""

    name: str
    size_mm: tuple[float, float] | None = None
    markers: tuple[Marker, ...] = ()
    image: Path | Image | None = field(default=None, compare=False, repr=False)
    """A frontal picture cropped to the object: a file, or a BGR array."""
    content: Path | str | None = None
    """A file or folder to deliver with `relevant`, or the text itself."""
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Catalog:
    objects: tuple[Object, ...] = ()
    dictionary: str = "DICT_4X4_50"
    path: Path | None = None


def marker_dictionary(name: str) -> cv2.aruco.Dictionary:
    return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name))
