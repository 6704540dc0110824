"""The features of Kandemir and Kaski, "Learning Relevance from Natural Eye Movements in Pervasive
Interfaces" (ICMI 2012): a session as a series of vectors."""

import math
from bisect import bisect_right

import numpy as np

from gazear.records.session import Session
from gazear.records.units import SECOND_NS, Array

FEATURES = 6
LONGEST_S = 120
_WINDOW_S = 3


def session_series(session: Session) -> Array:
    """One row for each second begun, describing the 3 s before its end as far as they are in the session.

    The columns are the mean and standard deviation of saccade length (°), fixation duration (s) and
    pupil area (mm²), with NaN where there is nothing to average. Only the last `LONGEST_S` seconds
    count, so that scoring an hour-long stare costs no more than a short one.
    """
    seconds = max(math.ceil(session.duration_s), 1)
    ends_s = np.minimum(np.arange(max(seconds - LONGEST_S, 0), seconds) + 1, session.duration_s)[:, None]
    from_ns = session.start_ns + round((ends_s[0, 0] - _WINDOW_S) * SECOND_NS)
    fixations = session.fixations[bisect_right(session.fixations, from_ns, key=lambda each: each.end_ns) :]
    rows = [
        (start - session.start_ns, end - session.start_ns, x, y, pupil or math.nan)
        for start, end, x, y, pupil in fixations
    ]
    start_ns, end_ns, x_deg, y_deg, pupil_mm = np.array(rows, float).reshape(-1, 5).T
    start_s, end_s = start_ns / SECOND_NS, end_ns / SECOND_NS
    within = (start_s < ends_s) & (end_s > ends_s - _WINDOW_S)
    return np.column_stack(
        [
            *_moments(np.hypot(np.diff(x_deg), np.diff(y_deg)), within[:, :-1] & within[:, 1:]),
            *_moments(np.minimum(end_s, ends_s) - start_s, within),
            *_moments(np.pi / 4 * pupil_mm**2, within & (pupil_mm > 0)),
        ]
    )


def _moments(values: Array, counted: Array) -> tuple[Array, Array]:
    count = np.where(counted.any(1), counted.sum(1), np.nan)
    mean = np.where(counted, values, 0).sum(1) / count
    return mean, np.sqrt((np.where(counted, values - mean[:, None], 0) ** 2).sum(1) / count)
