"""The paper's classifier: a Gaussian process on z-scored feature series."""

from collections.abc import Sequence

import numpy as np

from gazear.records.session import Session
from gazear.records.units import Array
from gazear.relevance.kernel import STEPS, kernel, stretch, stretched_kernel
from gazear.relevance.laplace import fit_posterior
from gazear.relevance.series import session_series

MAX_SESSIONS = 1000


class GaussianProcess:
    def __init__(
        self, series: Sequence[Array], labels: Sequence[bool], mean: Array, scale: Array, steps: int | None
    ) -> None:
        """`series` are z-scored already, by `mean` and `scale`."""
        self.series, self.labels, self.mean, self.scale, self.steps = series, labels, mean, scale, steps
        self._stretched = None if steps is None else stretch(series, steps)
        self._posterior = fit_posterior(kernel(series, series, steps), np.array(labels))

    @classmethod
    def fit(cls, sessions: Sequence[Session], steps: int | None = STEPS) -> "GaussianProcess":
        """Fitting is cubic, so of more than `MAX_SESSIONS` an even spread is used. See `kernel` for `steps`."""
        if len(sessions) > MAX_SESSIONS:
            by_label = sorted(sessions, key=lambda session: bool(session.label))
            sessions = [by_label[round(index)] for index in np.linspace(0, len(sessions) - 1, MAX_SESSIONS)]
        series = [session_series(session) for session in sessions]
        known = [column[~np.isnan(column)] for column in np.vstack(series).T]
        mean = np.array([column.mean() if len(column) else 0 for column in known])
        spread = np.array([column.std() if len(column) else 0 for column in known])
        # A feature that training never saw vary, such as a missing pupil size, must not count later.
        scale = np.where(spread > 1e-9, 1 / np.maximum(spread, 1e-9), 0)
        labels = [bool(session.label) for session in sessions]
        return cls([_z_scored(each, mean, scale) for each in series], labels, mean, scale, steps)

    def probability(self, session: Session) -> float:
        series = [_z_scored(session_series(session), self.mean, self.scale)]
        if self._stretched is None:
            similarities = kernel(series, self.series, None)
        else:
            similarities = stretched_kernel(stretch(series, len(self._stretched)), self._stretched)
        return float(self._posterior.probabilities(similarities)[0])


def _z_scored(series: Array, mean: Array, scale: Array) -> Array:
    """What could not be measured counts as average."""
    scored: Array = np.nan_to_num((series - mean) * scale)
    return scored
