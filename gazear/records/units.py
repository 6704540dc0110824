"""Time units and the array types that signatures share."""

import operator
from typing import Any, TypeAlias

from numpy.typing import NDArray

from gazear.records.errors import InputError

MILLISECOND_NS = 1_000_000
SECOND_NS = 1_000_000_000

# OpenCV's stubs return arrays of unknown dtype, so these two name a role and not a dtype.
Array: TypeAlias = NDArray[Any]
Image: TypeAlias = NDArray[Any]


def whole_ns(timestamp: Any) -> int:
    """NumPy's integers would be stored as bytes, and a float has lost its last digits."""
    try:
        return operator.index(timestamp)
    except TypeError:
        raise InputError(f"a timestamp is a whole number of nanoseconds, not {timestamp!r}.") from None


def to_ns(seconds: float) -> int:
    return round(seconds * SECOND_NS)
