"""Relevance from time on the object alone. Untrained, it is the prior that a new app starts with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazear.records.session import Session
from gazear.records.units import Array
from gazear.relevance.features import log_s
from gazear.relevance.models.logistic import fit_logistic

_PRIOR_SESSIONS = 30


def _log_dwell(session: Session) -> float:
    return log_s(session.dwell_s + session.context.earlier_dwell_s)


@dataclass(frozen=True, slots=True)
class DwellModel:
    """Logistic in the log of cumulative dwell. The defaults give 0.5 at 2.5 s and 0.6 at about 3 s."""

    slope: float = 2.0
    intercept: float = -2.0 * log_s(2.5)

    def probability(self, session: Session) -> float:
        return 0.5 + 0.5 * math.tanh((self.slope * _log_dwell(session) + self.intercept) / 2)

    @classmethod
    def fit(cls, sessions: Sequence[Session]) -> "DwellModel":
        labels = np.array([bool(session.label) for session in sessions])
        return cls.fit_logs(np.array([_log_dwell(session) for session in sessions]), labels, np.ones(len(labels)))

    @classmethod
    def fit_logs(cls, log_dwells: Array, labels: Array, counts: Array) -> "DwellModel":
        """Shrunk towards the defaults. Longer always stays likelier: a few labels can say otherwise by chance."""
        prior, middle = cls(), float(log_dwells.mean())
        inputs = np.column_stack([np.ones(len(labels)), log_dwells - middle])
        offsets = prior.slope * log_dwells + prior.intercept
        shift, steeper = fit_logistic(inputs, labels, counts, offsets, np.array([9.0, 2.0])).weights.tolist()
        if prior.slope + steeper < (least := prior.slope * _PRIOR_SESSIONS / (_PRIOR_SESSIONS + float(counts.sum()))):
            steeper = least - prior.slope
            (shift,) = fit_logistic(
                inputs[:, :1], labels, counts, offsets + steeper * inputs[:, 1], np.array([9.0])
            ).weights.tolist()
        return cls(prior.slope + steeper, prior.intercept + shift - steeper * middle)
