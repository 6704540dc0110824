"""What the default model sees of a session. Nothing here knows which object it is, or where."""

import math
from itertools import pairwise
from math import log1p, nan

from gazear.records.session import Context, Session
from gazear.records.units import SECOND_NS
from gazear.relevance.series import moments, window_vector

_MOST_FIXATIONS = 400

# Each group's length, in the order of the features. Explanations are given by group.
HISTORY_GROUPS = {"time on the object": 3, "returns to it": 10, "competition": 10, "the viewing so far": 11}
GROUPS = HISTORY_GROUPS | {"fixations": 8, "saccades": 10, "coverage": 10, "pupil size": 4}


def log_s(seconds: float) -> float:
    return math.log(seconds + 0.05)


def history_features(dwell_s: float, context: Context) -> list[float]:
    """For a look that has lasted `dwell_s`. The first is the log of cumulative dwell."""
    c, total_s = context, dwell_s + context.earlier_dwell_s
    best_s, second_s, *_ = *c.rivals_s, 0, 0
    usual = math.log(c.usual_visit_s) if c.usual_visit_s else nan
    return [
        log_s(total_s),
        log_s(dwell_s),
        log_s(dwell_s) - usual,
        # Returns.
        min(c.earlier_visits, 1),
        log1p(c.earlier_visits),
        log_s(c.earlier_dwell_s),
        log_s(c.first_visit_s or dwell_s),
        log_s(c.last_visit_s),
        log_s(max(c.longest_visit_s, dwell_s)),
        log_s(c.lately_s),
        log1p(c.away_s),
        log1p(c.visits_since),
        log1p(c.order),
        # Competition.
        log_s(best_s),
        log_s(second_s),
        log_s(sum(c.rivals_s)),
        log_s(total_s) - log_s(best_s),
        (total_s + 0.01) / (total_s + sum(c.rivals_s) + 0.01),
        log1p(sum([rival_s > total_s for rival_s in c.rivals_s])),
        log1p(len(c.rivals_s)),
        log1p(c.rival_visits),
        log_s(c.rival_longest_s),
        log_s(c.rival_lately_s),
        # The viewing.
        log1p(c.all_visits),
        usual,
        c.visit_spread,
        log_s(c.previous_visit_s) if c.all_visits else nan,
        log_s(c.previous_dwell_s),
        c.revisit_rate,
        log1p(c.visits_since_new),
        log_s(c.idle_s),
        log_s(c.between_s),
        log_s(total_s + sum(c.rivals_s) + c.between_s),
        min(c.all_visits, 1),
    ]


def session_features(session: Session) -> list[float]:
    """NaN for what cannot be measured, such as pupil size from a tracker that gives none."""
    fixations, latest = session.fixations[-_MOST_FIXATIONS:], window_vector(session, session.end_ns)
    durations_s = [(each.end_ns - each.start_ns) / SECOND_NS for each in fixations]
    steps = [
        (b.x_deg - a.x_deg, b.y_deg - a.y_deg) for a, b in pairwise(fixations) if not math.isnan(a.x_deg + b.x_deg)
    ]
    pupils_mm = [each.pupil_mm for each in fixations if each.pupil_mm]
    span_s = (fixations[-1].end_ns - fixations[0].start_ns) / SECOND_NS if fixations else 0
    saccades, coverage = [nan] * 8, [nan] * 10
    if steps:
        lengths = [math.hypot(*step) for step in steps]
        saccades = [
            *moments(lengths),
            *moments([abs(x) for x, _ in steps]),
            *moments([abs(y) for _, y in steps]),
            sum([x > abs(y) for x, y in steps]) / len(steps),
            sum(lengths) / (span_s + 0.05),
        ]
        xs, ys = zip(*[each[2:4] for each in fixations if not math.isnan(each.x_deg)], strict=True)
        # A share of the path stands in for "next to nothing", since a table's units are unknown.
        path = sum(lengths) + 1e-9
        coverage = []
        for measure in (lambda axis: moments(axis)[1], lambda axis: max(axis) - min(axis)):
            across, down = (math.log(measure(axis) + 0.001 * path) for axis in (xs, ys))
            count = math.log(len(xs))
            coverage += [across, down, count - across - down, count - down, math.log(path) - (across + down) / 2]
    usual_mm = session.context.usual_pupil_mm
    return [
        *history_features(session.dwell_s, session.context),
        log1p(len(fixations)),
        *moments(durations_s),
        sum(durations_s) / span_s if span_s else nan,
        len(fixations) / (span_s + 0.3),
        *latest[2:4],
        moments(durations_s[-5:])[0] * len(durations_s) / (sum(durations_s) + 1e-9),
        *saccades,
        *latest[:2],
        *coverage,
        moments(pupils_mm)[0] / usual_mm if usual_mm else nan,
        pupils_mm[-1] / pupils_mm[0] if pupils_mm else nan,
        *latest[4:],
    ]
