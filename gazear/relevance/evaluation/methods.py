"""The models and baselines that are compared. Each takes training sessions, and scores test sessions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gazear.records.session import Session
from gazear.records.units import SECOND_NS, Array
from gazear.relevance.models.auto import AutoModel
from gazear.relevance.models.dwell import DwellModel
from gazear.relevance.models.paper import Examples, GaussianProcess, SupportVectorMachine
from gazear.relevance.predictor import predict_all

PRIOR = "cumulative dwell"
MODELS = ("auto", "gp", "svm")
BASELINES = (PRIOR, "dwell threshold", "gaze intensity", "majority class", "class ratio")
_INTENSITY_WINDOW_NS = 3 * SECOND_NS
_MOST_FOR_KERNELS = 600

Spans = Mapping[tuple[str, str, str], Sequence[tuple[int, int]]]
"""For each wearer, viewing and object, the start and end of every session."""


class Scores(NamedTuple):
    values: Array
    decisions: Array


def gaze_intensity(session: Session, spans: Spans) -> float:
    """The share of the last 3 s that was spent on the object."""
    from_ns = session.end_ns - _INTENSITY_WINDOW_NS
    own = spans[session.wearer, session.viewing, session.object.name]
    return sum(max(min(end, session.end_ns) - max(start, from_ns), 0) for start, end in own) / _INTENSITY_WINDOW_NS


def best_threshold(values: Array, labels: Array) -> float:
    """By line search, the value from which saying "relevant" is most often right."""
    order = np.argsort(values)
    cuts, firsts = np.unique(values[order], return_index=True)
    gained = np.append(0, np.cumsum(np.where(labels[order], -1, 1)))[[*firsts, len(values)]]
    return float(np.append(cuts, np.inf)[gained.argmax()])


class Methods:
    def __init__(self, training: Sequence[Session], spans: Spans, random: np.random.Generator) -> None:
        """`training` is in random order."""
        labels = np.array([bool(session.label) for session in training])
        self._spans, self._random, self._share = spans, random, float(labels.mean())
        self.auto, self._dwell = AutoModel.fit(training), DwellModel.fit(training)
        rare = [session for session in training[_MOST_FOR_KERNELS:] if bool(session.label) == (self._share < 0.5)]
        self._examples = Examples.of([*training[:_MOST_FOR_KERNELS], *rare[:1]])
        self._gp, self._svm = GaussianProcess(self._examples), SupportVectorMachine.on(self._examples)
        self.thresholds = {name: best_threshold(values, labels) for name, values in self._measures(training).items()}

    def score(self, sessions: Sequence[Session]) -> dict[str, Scores]:
        similarities, count = self._examples.similarities(sessions), len(sessions)
        chances = {
            "auto": self.auto.probabilities(sessions),
            "gp": self._gp.from_similarities(similarities),
            "svm": self._svm.from_similarities(similarities),
            PRIOR: np.array(list(predict_all(self._dwell, sessions))),
            "majority class": np.full(count, self._share),
            "class ratio": 1.0 * (self._random.random(count) < self._share),
        }
        measured = {
            name: Scores(values, values >= self.thresholds[name]) for name, values in self._measures(sessions).items()
        }
        return {name: Scores(values, values > 0.5) for name, values in chances.items()} | measured

    def _measures(self, sessions: Sequence[Session]) -> dict[str, Array]:
        return {
            "dwell threshold": np.array([session.dwell_s for session in sessions]),
            "gaze intensity": np.array([gaze_intensity(session, self._spans) for session in sessions]),
        }
