"""Time units and the array types that signatures share."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

MILLISECOND_NS = 1_000_000
SECOND_NS = 1_000_000_000

# OpenCV's stubs return arrays of unknown dtype, so these two name a role and not a dtype.
Array: TypeAlias = NDArray[Any]
Image: TypeAlias = NDArray[Any]


def to_ns(seconds: float) -> int:
    return round(seconds * SECOND_NS)
