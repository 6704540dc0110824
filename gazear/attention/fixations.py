"""Finds fixations as samples arrive."""

import math
from collections import deque

from gazear.records.session import Fixation
from gazear.records.units import MILLISECOND_NS, SECOND_NS

_SHORTEST_NS = 50 * MILLISECOND_NS
_LONGEST_GAP_NS = 110 * MILLISECOND_NS
_CENTRE_FOLLOWS_NS = 100 * MILLISECOND_NS
_SPEED_OVER_NS = 8 * MILLISECOND_NS
_SACCADE_DEG_S = 20.0
_NOISE_FACTOR = 2.5
_NOISE_FOLLOWS_NS = 300 * MILLISECOND_NS
_SAME_SPOT_DEG = 0.4
_SETTLED_NS = 20 * MILLISECOND_NS


class _Run:
    """Slow samples that have stayed together."""

    __slots__ = ("count", "end_ns", "pupil_count", "pupil_sum", "start_ns", "x", "x_sum", "y", "y_sum")

    def __init__(self, timestamp_ns: int) -> None:
        self.start_ns = self.end_ns = timestamp_ns
        self.x = self.y = self.x_sum = self.y_sum = self.pupil_sum = 0.0
        self.count = self.pupil_count = 0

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

    def absorb(self, later: "_Run") -> None:
        for total in ("count", "x_sum", "y_sum", "pupil_count", "pupil_sum"):
            setattr(self, total, getattr(self, total) + getattr(later, total))
        self.x, self.y, self.end_ns = later.x, later.y, later.end_ns

    def fixation(self) -> Fixation | None:
        if self.end_ns - self.start_ns < _SHORTEST_NS:
            return None
        pupil_mm = self.pupil_sum / self.pupil_count if self.pupil_count else None
        return Fixation(self.start_ns, self.end_ns, self.x_sum / self.count, self.y_sum / self.count, pupil_mm)


class FixationDetector:
    """A fixation is at least 50 ms of slow gaze within a radius of its own centre.

    "Slow" adapts to the tracker's noise, and gaze that settles where it was has had a glitch, not a saccade.
    """

    def __init__(self, radius_deg: float) -> None:
        self._radius_deg = radius_deg
        self._recent: deque[tuple[int, float, float]] = deque()
        self._noise_deg_s, self._speeds = 0.0, 0
        self._run: _Run | None = None
        self._next: _Run | None = None
        """Where the gaze may be settling, after it has left `_run`."""
        self._left = False

    @property
    def current(self) -> Fixation | None:
        """The fixation in progress, as far as it has come."""
        return self._run.fixation() if self._run else None

    def add(self, timestamp_ns: int, x_deg: float, y_deg: float, pupil_mm: float | None = None) -> Fixation | None:
        """Returns the fixation that this sample shows to be over, if any."""
        slow, run = self._is_slow(timestamp_ns, x_deg, y_deg), self._run
        if slow and run and not self._left and self._joins(run, timestamp_ns, x_deg, y_deg):
            run.add(timestamp_ns, x_deg, y_deg, pupil_mm)
            return None
        self._left = True
        if not slow:
            self._next = None
            return None
        if not (self._next and self._joins(self._next, timestamp_ns, x_deg, y_deg)):
            self._next = _Run(timestamp_ns)
        settling = self._next
        settling.add(timestamp_ns, x_deg, y_deg, pupil_mm)
        if timestamp_ns - settling.start_ns < _SETTLED_NS:
            return None
        self._next, self._left = None, False
        # Noise alone can put two estimates of one spot some way apart.
        same_deg = max(_SAME_SPOT_DEG, self._noise_deg_s * _SETTLED_NS / SECOND_NS)
        if (
            run
            and settling.start_ns - run.end_ns <= _LONGEST_GAP_NS
            and math.hypot(settling.x - run.x, settling.y - run.y) < same_deg
        ):
            run.absorb(settling)
            return None
        self._run = settling
        return run.fixation() if run else None

    def _is_slow(self, timestamp_ns: int, x_deg: float, y_deg: float) -> bool:
        recent = self._recent
        while len(recent) > 1 and timestamp_ns - recent[1][0] >= _SPEED_OVER_NS:
            recent.popleft()
        step_ns = timestamp_ns - recent[-1][0] if recent else 0
        recent.append((timestamp_ns, x_deg, y_deg))
        then_ns, then_x, then_y = recent[0]
        speed = math.hypot(x_deg - then_x, y_deg - then_y) * SECOND_NS / max(timestamp_ns - then_ns, _SPEED_OVER_NS)
        limit = max(_SACCADE_DEG_S, _NOISE_FACTOR * self._noise_deg_s)
        self._speeds += 1
        self._noise_deg_s += max(1 / self._speeds, min(step_ns / _NOISE_FOLLOWS_NS, 0.1)) * (
            min(speed, limit) - self._noise_deg_s
        )
        return speed <= limit

    def _joins(self, run: _Run, timestamp_ns: int, x_deg: float, y_deg: float) -> bool:
        return (
            timestamp_ns - run.end_ns <= _LONGEST_GAP_NS
            and math.hypot(x_deg - run.x, y_deg - run.y) <= self._radius_deg
        )
