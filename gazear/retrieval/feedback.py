"""Relevance and choices as feedback: a taste that ranks a collection, and the pair that would tell most."""

import threading
from collections import deque
from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from gazear.records.errors import InputError
from gazear.records.events import Choice, DwellEnd, Event, LabelEvent
from gazear.records.units import Array
from gazear.relevance.models.logistic import fit_logistic
from gazear.retrieval.collection import Collection, Item

_TASTE_VARIANCE = 4.0
_MOST_CHOICES = 2000
_CONTENDERS = 24
_DRAWS = 200


class Feedback:
    """A Bayesian linear taste over a collection. Register it with `app.on()(feedback)`, or tell it yourself."""

    def __init__(self, collection: Collection, seed: int = 0) -> None:
        self.collection, self._random, self._lock = collection, np.random.default_rng(seed), threading.Lock()
        self._relevance: dict[int, float] = {}
        self._pressed: set[int] = set()
        self._choices: deque[tuple[int, int, float]] = deque(maxlen=_MOST_CHOICES)

    def __call__(self, event: Event) -> None:
        """Takes presses, ended sessions and final choices; ignores the rest, and objects outside the collection."""
        name = event.object.name if event.object else ""
        if name not in self.collection.rows:
            return
        if isinstance(event, Choice) and event.final:
            self.add_choice(
                {other: share for other, share in event.probabilities.items() if other in self.collection.rows}
            )
        elif isinstance(event, DwellEnd | LabelEvent) and event.session:
            row, session = self.collection.rows[name], event.session
            with self._lock:
                if session.label:
                    self._pressed.add(row)
                elif isinstance(event, LabelEvent):
                    self._pressed.discard(row)
                # A glance back must not cancel a long look.
                self._relevance[row] = max(self._relevance.get(row, 0), session.probability or 0)

    def add_relevance(self, name: str, probability: float = 1) -> None:
        """It replaces what was known of this item."""
        row = self._row(name, probability)
        with self._lock:
            self._relevance[row] = probability
            self._pressed.discard(row)

    def add_choice(self, probabilities: Mapping[str, float]) -> None:
        """For each item that was offered, the chance that it was the one preferred."""
        if not probabilities:
            raise InputError("a choice needs the probabilities of the items that were offered.")
        (top, best), *others = sorted(
            ((share, self._row(name, share)) for name, share in probabilities.items()), reverse=True
        )
        with self._lock:
            self._choices += [(best, other, top / (top + share)) for share, other in others if top]

    def ranking(self, *, unseen: bool = False) -> list[tuple[Item, float]]:
        """Each item with its appeal from 0 to 1, best first. `unseen` leaves out those with feedback of their own."""
        taste, _, seen = self._posterior()
        appeal = expit(self.collection.vectors @ taste)
        order = np.argsort(-appeal, kind="stable").tolist()
        return [(self.collection.items[row], float(appeal[row])) for row in order if not (unseen and row in seen)]

    def next_pair(self) -> tuple[Item, Item]:
        """Of the items that could be the best, the two whose comparison is expected to teach most."""
        taste, covariance, _ = self._posterior()
        appeals = (
            self.collection.vectors @ self._random.multivariate_normal(taste, covariance, _DRAWS, method="cholesky").T
        )
        favourites = [*appeals.argmax(0).tolist(), *np.argsort(-appeals.mean(1))[:2].tolist()]
        rows = list(dict.fromkeys(favourites))[:_CONTENDERS]
        first, second = np.triu_indices(len(rows), 1)
        wins = expit(appeals[rows][first] - appeals[rows][second])
        best = (_entropy(wins.mean(1)) - _entropy(wins).mean(1)).argmax()
        return self.collection.items[rows[first[best]]], self.collection.items[rows[second[best]]]

    def _row(self, name: str, probability: float) -> int:
        if name not in self.collection.rows or not 0 <= probability <= 1:
            raise InputError(
                f"feedback needs an item of the collection and a probability, not {name!r} and {probability}."
            )
        return self.collection.rows[name]

    def _posterior(self) -> tuple[Array, Array, set[int]]:
        with self._lock:
            relevance, choices = self._relevance | dict.fromkeys(self._pressed, 1.0), list(self._choices)
        vectors = self.collection.vectors
        # A first column stands for how much the wearer likes things in general.
        inputs = [[1, *vectors[row]] for row in relevance] + [[0, *(vectors[a] - vectors[b])] for a, b, _ in choices]
        labels, width = np.array([*relevance.values(), *(share for *_, share in choices)]), vectors.shape[1] + 1
        ones = np.ones(len(labels))
        fit = fit_logistic(np.reshape(inputs, (-1, width)), labels, ones, 0 * ones, np.full(width, _TASTE_VARIANCE))
        return (
            fit.weights[1:],
            np.linalg.inv(fit.precision)[1:, 1:],
            {*relevance, *(row for *pair, _ in choices for row in map(int, pair))},
        )


def _entropy(chances: Array) -> Array:
    entropy: Array = -chances * np.log(chances + 1e-12) - (1 - chances) * np.log(1 - chances + 1e-12)
    return entropy
