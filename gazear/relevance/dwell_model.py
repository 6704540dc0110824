"""Relevance from time on the object alone. Untrained, it is the prior that a new app starts with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazear.records.session import Session

_PRIOR_PRECISION = 0.3


def _log_dwell(session: Session) -> float:
    return math.log(max(session.dwell_s + session.earlier_dwell_s, 0.01))


@dataclass(frozen=True, slots=True)
class DwellModel:
    """Logistic in the log of cumulative dwell. The defaults give 0.5 at 2.5 s and 0.6 at about 3 s."""

    slope: float = 2.0
    intercept: float = -2.0 * math.log(2.5)

    def probability(self, session: Session) -> float:
        return 0.5 + 0.5 * math.tanh((self.slope * _log_dwell(session) + self.intercept) / 2)

    @classmethod
    def fit(cls, sessions: Sequence[Session]) -> "DwellModel":
        """Shrunk towards the defaults, so that a handful of labels cannot make it extreme."""
        inputs = np.array([(_log_dwell(session), 1) for session in sessions])
        labels = np.array([bool(session.label) for session in sessions])
        prior, weights = np.array([cls().slope, cls().intercept]), np.zeros(2)
        for _ in range(50):
            predicted = 0.5 + 0.5 * np.tanh(inputs @ weights / 2)
            gradient = inputs.T @ (labels - predicted) - _PRIOR_PRECISION * (weights - prior)
            curvature = inputs.T * (predicted * (1 - predicted)) @ inputs + _PRIOR_PRECISION * np.eye(2)
            weights += (step := np.linalg.solve(curvature, gradient))
            if abs(step).max() < 1e-8:
                break
        return cls(*weights.tolist())
