"""The interface between a tracker or recording and the app."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from typing import TypeAlias

from gazear.records.camera import Camera
from gazear.records.catalog import Catalog
from gazear.records.events import Status
from gazear.records.samples import Frame, GazeSample, Mark, Tick
from gazear.sources.h264 import Encoded

Item: TypeAlias = GazeSample | Frame | Encoded | Mark | Tick | Status | Camera | None
"""A `Camera` replaces the source's lens data from then on."""


class Source(ABC):
    """Subclass this, set `camera` and write `read`."""

    camera: Camera
    name: str = "source"
    has_video: bool = True
    live: bool = False
    """Whether `read` delivers in real time of its own accord."""
    recording_id: str | None = None
    """The same on every replay, so that the store knows sessions it already has."""
    duration_ns: int | None = None
    catalog: Catalog | None = None
    """The objects to look for when the app is given none."""
    press_events: tuple[str, ...] = ("press",)
    """Which of its marks are presses, unless the app says otherwise."""
    simulated: bool = False
    battery_percent: int | None = None

    @property
    def dropped_frames(self) -> int:
        """How many a live source has skipped because the engine was behind."""
        return 0

    @abstractmethod
    def read(self) -> Generator[Item, None, None]:
        """Yield each stream in time order. The app closes the generator when it stops.

        A live source must yield at least every 0.1 s, a `Tick` if it has nothing else, or None before
        it knows the time.
        """

    def now_ns(self) -> int | None:
        """The present on this source's clock, for timing presses; None means its latest item's time."""
        return None
