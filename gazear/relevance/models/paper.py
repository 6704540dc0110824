"""The first paper's classifiers: a Gaussian process and an SVM, on one kernel between z-scored series."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from gazear.records.session import Session
from gazear.records.units import Array
from gazear.relevance.models.kernel import STEPS, kernel, stretch, stretched_kernel
from gazear.relevance.models.laplace import fit_posterior
from gazear.relevance.models.logistic import fit_logistic
from gazear.relevance.models.scorer import moments_of_known, z_scored
from gazear.relevance.series import session_series

MAX_SESSIONS = 1000
_FOLDS = 4


@dataclass(frozen=True, eq=False)
class Examples:
    """The training set as the kernel sees it."""

    series: Sequence[Array]
    labels: Sequence[bool]
    mean: Array
    scale: Array
    steps: int | None
    physical_units: bool

    @classmethod
    def of(cls, sessions: Sequence[Session], steps: int | None = STEPS) -> "Examples":
        """Fitting is cubic, so of more than `MAX_SESSIONS` an even spread is used. See `kernel` for `steps`."""
        if len(sessions) > MAX_SESSIONS:
            by_label = sorted(sessions, key=lambda session: bool(session.label))
            sessions = [by_label[round(index)] for index in np.linspace(0, len(sessions) - 1, MAX_SESSIONS)]
        labels = [bool(session.label) for session in sessions]
        return cls.of_series([session_series(each) for each in sessions], labels, steps, sessions[0].physical_units)

    @classmethod
    def of_series(
        cls, series: Sequence[Array], labels: Sequence[bool], steps: int | None, physical_units: bool
    ) -> "Examples":
        mean, scale = moments_of_known(np.vstack(series))
        return cls([z_scored(each, mean, scale) for each in series], labels, mean, scale, steps, physical_units)

    @cached_property
    def gram(self) -> Array:
        return kernel(self.series, self.series, self.steps)

    def similarities(self, sessions: Sequence[Session]) -> Array:
        return self.to_series([session_series(session.in_units(self.physical_units)) for session in sessions])

    def to_series(self, series: Sequence[Array]) -> Array:
        scored = [z_scored(each, self.mean, self.scale) for each in series]
        if self.steps is None:
            return kernel(scored, self.series, None)
        return stretched_kernel(stretch(scored, self.steps), self._stretched)

    @cached_property
    def _stretched(self) -> Array:
        return stretch(self.series, self.steps or STEPS)


class GaussianProcess:
    def __init__(self, examples: Examples) -> None:
        self.examples, self.posterior = examples, fit_posterior(examples.gram, np.array(examples.labels))

    @classmethod
    def fit(cls, sessions: Sequence[Session], steps: int | None = STEPS) -> "GaussianProcess":
        return cls(Examples.of(sessions, steps))

    def probability(self, session: Session) -> float:
        return float(self.probabilities([session])[0])

    def probabilities(self, sessions: Sequence[Session]) -> Array:
        return self.from_similarities(self.examples.similarities(sessions))

    def from_similarities(self, similarities: Array) -> Array:
        return self.posterior.probabilities(similarities)


@dataclass(frozen=True, eq=False)
class SupportVectorMachine:
    """Its margin becomes a probability by a logistic fit to held-out margins (Platt's method)."""

    examples: Examples
    weights: Array
    bias: float

    @classmethod
    def fit(cls, sessions: Sequence[Session]) -> "SupportVectorMachine":
        return cls.on(Examples.of(sessions))

    @classmethod
    def on(cls, examples: Examples) -> "SupportVectorMachine":
        from sklearn.model_selection import StratifiedKFold, cross_val_predict
        from sklearn.svm import SVC

        labels, machine = np.array(examples.labels), SVC(kernel="precomputed", class_weight="balanced")
        folds = min(_FOLDS, int(labels.sum()), int((~labels).sum()))
        machine.fit(examples.gram, labels)
        if folds > 1:
            margins = cross_val_predict(
                machine, examples.gram, labels, cv=StratifiedKFold(folds), method="decision_function"
            )
        else:
            margins = machine.decision_function(examples.gram)
        ones = np.ones(len(labels))
        slope, shift = fit_logistic(
            np.column_stack([margins, ones]), labels, ones, 0 * ones, np.array([9.0, 9.0])
        ).weights
        weights, slope = np.zeros(len(labels)), max(slope, 0.01)
        weights[machine.support_] = machine.dual_coef_[0]
        return cls(examples, slope * weights, float(slope * machine.intercept_[0] + shift))

    def probability(self, session: Session) -> float:
        return float(self.probabilities([session])[0])

    def probabilities(self, sessions: Sequence[Session]) -> Array:
        return self.from_similarities(self.examples.similarities(sessions))

    def from_similarities(self, similarities: Array) -> Array:
        probabilities: Array = expit(similarities @ self.weights + self.bias)
        return probabilities
