"""Plays a recording or the simulator at the pace of a clock."""

import time
from collections.abc import Iterable, Iterator

from gazear.records.camera import Camera
from gazear.records.samples import Tick
from gazear.records.units import SECOND_NS
from gazear.sources.source import Item

_TICK_S = 0.05


def paced(items: Iterable[Item], speed: float) -> Iterator[Item]:
    """Ticks fill the recording's gaps, as they do a live source's silences."""
    origin: tuple[float, int] | None = None
    for item in items:
        if item is None or isinstance(item, Camera):
            yield item
            continue
        started, first_ns = origin = origin or (time.monotonic(), item.timestamp_ns)
        due = started + (item.timestamp_ns - first_ns) / SECOND_NS / speed
        while (left_s := due - time.monotonic()) > _TICK_S:
            yield Tick(item.timestamp_ns - round(left_s * speed * SECOND_NS))
            time.sleep(_TICK_S)
        time.sleep(max(left_s, 0))
        yield item
