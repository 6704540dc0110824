"""The paper's other set-up: is this the second in which the button was pressed?"""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_auc_score

from gazear.records.session import Session
from gazear.records.units import Array
from gazear.relevance.models.paper import Examples, GaussianProcess
from gazear.relevance.series import window_ends_ns, window_vector

_MOST_WINDOWS = 600


def window_auc(training: Sequence[Session], test: Sequence[Session], random: np.random.Generator) -> float:
    """NaN where either set lacks a kind of window."""
    (known, labels), (unknown, truth) = _windows(training, random), _windows(test, random)
    if len(set(labels)) < 2 or len(set(truth)) < 2:
        return np.nan
    examples = Examples.of_series(known, labels, 1, True)
    return float(roc_auc_score(truth, GaussianProcess(examples).from_similarities(examples.to_series(unknown))))


def _windows(sessions: Sequence[Session], random: np.random.Generator) -> tuple[list[Array], list[bool]]:
    """A press that came after its session, or whose time is unknown as in a table, goes to the last window."""
    windows = []
    for session in sessions:
        ends_ns = window_ends_ns(session)
        presses_ns = session.presses_ns or ([session.end_ns] if session.label else [])
        pressed = np.searchsorted(ends_ns, presses_ns).clip(max=len(ends_ns) - 1).tolist()
        windows += [(session, end_ns, index in pressed) for index, end_ns in enumerate(ends_ns)]
    drawn = [windows[index] for index in random.permutation(len(windows))[:_MOST_WINDOWS]]
    return [np.array([window_vector(session, end_ns)]) for session, end_ns, _ in drawn], [label for *_, label in drawn]
