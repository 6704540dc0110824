"""The features of Kandemir and Kaski, "Learning Relevance from Natural Eye Movements in Pervasive
Interfaces" (ICMI 2012): a session as a series of vectors."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gazear.records.session import Session
from gazear.records.units import SECOND_NS, Array

FEATURES = 6
LONGEST_S = 120
_WINDOW_NS = 3 * SECOND_NS


def moments(values: Sequence[float]) -> tuple[float, float]:
    """The mean and standard deviation; NaN if there is nothing to average."""
    if not values:
        return math.nan, math.nan
    mean = sum(values) / len(values)
    return mean, math.sqrt(sum([(value - mean) ** 2 for value in values]) / len(values))


def window_vector(session: Session, end_ns: int) -> tuple[float, ...]:
    """The moments of saccade length, fixation duration and pupil area over the 3 s before, within the session."""
    first = bisect_right(session.fixations, end_ns - _WINDOW_NS, key=lambda each: each.end_ns)
    within = session.fixations[first : bisect_left(session.fixations, end_ns, key=lambda each: each.start_ns)]
    return (
        *moments([math.hypot(b.x_deg - a.x_deg, b.y_deg - a.y_deg) for a, b in pairwise(within)]),
        *moments([(min(each.end_ns, end_ns) - each.start_ns) / SECOND_NS for each in within]),
        *moments([math.pi / 4 * each.pupil_mm**2 for each in within if each.pupil_mm]),
    )


def window_ends_ns(session: Session) -> list[int]:
    """One for each second begun. Only the last `LONGEST_S` count, so that an hour-long stare costs no more."""
    seconds = max(math.ceil(session.duration_s), 1)
    return [min(session.start_ns + (n + 1) * SECOND_NS, session.end_ns) for n in range(seconds)[-LONGEST_S:]]


def session_series(session: Session) -> Array:
    return np.array([window_vector(session, end_ns) for end_ns in window_ends_ns(session)])
