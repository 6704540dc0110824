"""Finds fixations as samples arrive."""

import math

from gazear.records.session import Fixation
from gazear.records.units import MILLISECOND_NS

_SHORTEST_NS = 60 * MILLISECOND_NS
_LONGEST_GAP_NS = 110 * MILLISECOND_NS
_CENTRE_FOLLOWS_NS = 100 * MILLISECOND_NS


class _Run:
    """Samples that have stayed together."""

    __slots__ = ("count", "end_ns", "pupil_count", "pupil_sum", "start_ns", "x", "x_sum", "y", "y_sum")

    def __init__(self, timestamp_ns: int, x_deg: float, y_deg: float, pupil_mm: float | None) -> None:
        self.start_ns = self.end_ns = timestamp_ns
        self.x, self.y = x_deg, y_deg
        self.x_sum = self.y_sum = self.pupil_sum = 0.0
        self.count = self.pupil_count = 0
        self.add(timestamp_ns, x_deg, y_deg, pupil_mm)

    def add(self, timestamp_ns: int, x_deg: float, y_deg: float, pupil_mm: float | None) -> None:
        self.count += 1
        self.x_sum += x_deg
        self.y_sum += y_deg
        if pupil_mm:
            self.pupil_count += 1
            self.pupil_sum += pupil_mm
        # The centre forgets, so that slow drift of the eye or the tracker does not end a long fixation.
        share = max(1 / self.count, min((timestamp_ns - self.end_ns) / _CENTRE_FOLLOWS_NS, 0.5))
        self.x += share * (x_deg - self.x)
        self.y += share * (y_deg - self.y)
        self.end_ns = timestamp_ns

    def fixation(self) -> Fixation | None:
        if self.end_ns - self.start_ns < _SHORTEST_NS:
            return None
        pupil_mm = self.pupil_sum / self.pupil_count if self.pupil_count else None
        return Fixation(self.start_ns, self.end_ns, self.x_sum / self.count, self.y_sum / self.count, pupil_mm)


class FixationDetector:
    """A fixation is at least 60 ms within a radius of its own centre. One stray sample is forgiven."""

    def __init__(self, radius_deg: float) -> None:
        self._radius_deg = radius_deg
        self._run: _Run | None = None
        self._stray: _Run | None = None

    @property
    def current(self) -> Fixation | None:
        """The fixation in progress, as far as it has come."""
        return self._run.fixation() if self._run else None

    def add(self, timestamp_ns: int, x_deg: float, y_deg: float, pupil_mm: float | None = None) -> Fixation | None:
        """Returns the fixation that this sample ends, if any."""
        run, stray = self._run, self._stray
        self._stray = None
        if run and self._joins(run, timestamp_ns, x_deg, y_deg):
            run.add(timestamp_ns, x_deg, y_deg, pupil_mm)
            return None
        if run and not stray and run.count > 2 and timestamp_ns - run.end_ns <= _LONGEST_GAP_NS:
            self._stray = _Run(timestamp_ns, x_deg, y_deg, pupil_mm)
            return None
        if stray and self._joins(stray, timestamp_ns, x_deg, y_deg):
            stray.add(timestamp_ns, x_deg, y_deg, pupil_mm)
            self._run = stray
        else:
            self._run = _Run(timestamp_ns, x_deg, y_deg, pupil_mm)
        return run.fixation() if run else None

    def _joins(self, run: _Run, timestamp_ns: int, x_deg: float, y_deg: float) -> bool:
        return (
            timestamp_ns - run.end_ns <= _LONGEST_GAP_NS
            and math.hypot(x_deg - run.x, y_deg - run.y) <= self._radius_deg
        )
