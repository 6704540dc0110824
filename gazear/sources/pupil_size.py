"""A gaze sample has one pupil diameter, while devices measure none, one or both of the eyes."""

from collections.abc import Sequence


def mean_pupil_mm(measured_mm: Sequence[float]) -> float | None:
    return sum(measured_mm) / len(measured_mm) if measured_mm else None
