"""What a source delivers: gaze samples, scene frames, named marks and ticks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2

from gazear.records.errors import InputError
from gazear.records.units import Image, whole_ns


class GazeSample(NamedTuple):
    """Gaze in the scene image's own pixels; both coordinates are None where it was lost."""

    timestamp_ns: int
    x_px: float | None
    y_px: float | None
    pupil_mm: float | None = None
    blink: bool = False
    """The tracker gave a position although the eyes were shut; attention ignores it."""


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """A scene image. Tracking needs only `grey`, so colour is converted on request."""

    timestamp_ns: int
    grey: Image = field(repr=False)
    to_bgr: Callable[[], Image] | None = field(default=None, repr=False)
    decoded: Any = field(default=None, repr=False)
    """FFmpeg's own picture, if it came from a video, so that encoding it again needs no conversion."""

    def __post_init__(self) -> None:
        if self.grey.ndim != 2 or self.grey.dtype != "uint8":
            raise InputError("a Frame takes a grey uint8 image. For colour, use Frame.from_bgr.")
        object.__setattr__(self, "timestamp_ns", whole_ns(self.timestamp_ns))

    @classmethod
    def from_bgr(cls, timestamp_ns: int, bgr: Image) -> "Frame":
        return cls(timestamp_ns, cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), bgr.copy)

    @property
    def size_px(self) -> tuple[int, int]:
        return self.grey.shape[1], self.grey.shape[0]

    def bgr(self) -> Image:
        """A colour copy, which the caller may draw on."""
        return self.to_bgr() if self.to_bgr else cv2.cvtColor(self.grey, cv2.COLOR_GRAY2BGR)


class Mark(NamedTuple):
    """A named moment in a recording, such as a button press."""

    timestamp_ns: int
    name: str


class Tick(NamedTuple):
    """Time has passed with no data. Live sources send these so that silence closes a session."""

    timestamp_ns: int
