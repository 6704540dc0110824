"""Pupil Core's gaze message, which is the same on the network and in a recording."""

from collections.abc import Mapping
from typing import Any

import msgpack

from gazear.records.samples import GazeSample
from gazear.sources.pupil_size import mean_pupil_mm

LEAST_CONFIDENCE = 0.6
"""The vendor's own cut-off."""


def unpack(packed: bytes) -> Any:
    # Eye ids are integer keys, and recordings nest packed messages as an extension type.
    return msgpack.unpackb(packed, strict_map_key=False, ext_hook=lambda _, nested: unpack(nested))


def to_sample(message: Mapping[str, Any], timestamp_ns: int, size_px: tuple[int, int]) -> GazeSample:
    if not message["confidence"] >= LEAST_CONFIDENCE:
        return GazeSample(timestamp_ns, None, None)
    diameters = [eye["diameter_3d"] for eye in message.get("base_data", ()) if eye.get("diameter_3d", 0) > 0]
    x, y = message["norm_pos"]
    return GazeSample(timestamp_ns, *to_pixels(x, y, size_px), mean_pupil_mm(diameters))


def to_pixels(x: float, y: float, size_px: tuple[int, int]) -> tuple[float, float]:
    """Core's y points up."""
    return float(x) * size_px[0], (1 - y) * size_px[1]
