"""A source that your own code feeds."""

import threading
import time
from collections.abc import Generator

from gazear.records.camera import Camera
from gazear.records.errors import InputError
from gazear.records.samples import Frame, GazeSample
from gazear.records.units import SECOND_NS, Image
from gazear.sources.live.clock import DeviceClock
from gazear.sources.live.device import Link
from gazear.sources.source import Item, Source


class PushSource(Source):
    """For any tracker with a Python API. Push from any thread, on one clock; without timestamps, now is used."""

    name = "the push source"
    live = True

    def __init__(self, camera: Camera, *, has_video: bool = True) -> None:
        self.camera, self.has_video = camera, has_video
        # A tracker may hand over a buffer with real gaps in it all at once.
        self._link, self._lock = Link(DeviceClock(leap_ns=60 * SECOND_NS)), threading.Lock()

    def push_gaze(
        self, x_px: float | None, y_px: float | None, pupil_mm: float | None = None, *, timestamp_ns: int | None = None
    ) -> None:
        """Pass None for lost gaze."""
        x, y, pupil = (None if value is None else float(value) for value in (x_px, y_px, pupil_mm))
        self._link.inbox.put(GazeSample(self._stamp("gaze", timestamp_ns), x, y, pupil))

    def push_frame(self, image: Image, *, timestamp_ns: int | None = None) -> None:
        """A grey or BGR image. It is copied, so its buffer may be used again."""
        if image.dtype != "uint8" or image.shape[2:] not in ((), (3,)) or image.ndim < 2:
            raise InputError(f"a frame must be grey or BGR with dtype uint8, not {image.shape} {image.dtype}.")
        make = Frame.from_bgr if image.ndim == 3 else Frame
        self._link.inbox.put(make(self._stamp("video", timestamp_ns), image.copy()))

    def close(self) -> None:
        """The run ends once it has worked through what was pushed."""
        self._link.inbox.close()

    def read(self) -> Generator[Item, None, None]:
        yield from self._link.inbox.drain()

    def now_ns(self) -> int | None:
        return self._link.now_ns()

    @property
    def dropped_frames(self) -> int:
        return self._link.inbox.dropped_frames

    def _stamp(self, stream: str, timestamp_ns: int | None) -> int:
        with self._lock:
            return self._link.stamp(stream, time.time_ns() if timestamp_ns is None else int(timestamp_ns))
