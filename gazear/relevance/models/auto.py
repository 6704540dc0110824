"""The default model: history, competition and eye movements together, pooled over wearers and adapted to each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from gazear.records.session import Session
from gazear.records.units import Array
from gazear.relevance.features import GROUPS, session_features
from gazear.relevance.models.logistic import fit_departure
from gazear.relevance.models.scorer import Scorer

MOST_WEARERS = 200
_FEWEST_TO_ADAPT = 8
_BEGINNINGS_SHARE = 0.1
_MOST_BEGINNINGS = 60_000


@dataclass(frozen=True, eq=False)
class AutoModel:
    scorer: Scorer
    wearers: Mapping[str, Array]
    """Each one's own departure from the pooled model: a bias, then weights."""
    physical_units: bool = True

    def probability(self, session: Session) -> float:
        return float(self.probabilities([session])[0])

    def probabilities(self, sessions: Sequence[Session]) -> Array:
        features = np.array([session_features(session.in_units(self.physical_units)) for session in sessions])
        probabilities: Array = expit(self._logits(features, [session.wearer for session in sessions]))
        return probabilities

    def explain(self, session: Session) -> list[tuple[str, float]]:
        """How much each group of features moves the log odds, against its being average; the strongest first."""
        features = np.tile(session_features(session.in_units(self.physical_units)), (len(GROUPS) + 1, 1))
        averaged = np.repeat(np.arange(len(GROUPS)), list(GROUPS.values())) == np.arange(-1, len(GROUPS))[:, None]
        logit, *without = self._logits(
            np.where(averaged, self.scorer.mean, features), [session.wearer] * len(features)
        ).tolist()
        return sorted(
            ((name, logit - other) for name, other in zip(GROUPS, without, strict=True)), key=lambda pair: -abs(pair[1])
        )

    @classmethod
    def fit(cls, sessions: Sequence[Session]) -> "AutoModel":
        sessions = list(_without_unpressed_returns(sessions))
        rows = [
            row
            for session in sessions
            for row in _with_beginnings(session, max(min(_MOST_BEGINNINGS // len(sessions), 3), 1))
        ]
        features = np.fromiter((session_features(each) for each, _ in rows), (float, sum(GROUPS.values())), len(rows))
        labels, counts = np.array([bool(each.label) for each, _ in rows]), np.array([count for _, count in rows])
        scorer, by_wearer = Scorer.fit(features, labels, counts, list(GROUPS.values())), dict[str, list[int]]()
        for index, (session, _) in enumerate(rows):
            by_wearer.setdefault(session.wearer, []).append(index)
        wearers = {
            name: fit_departure(
                scorer.standardise(features[own]), labels[own], counts[own], scorer.logits(features[own]), 0.1
            )
            for name, own in list(by_wearer.items())[-MOST_WEARERS:]
            if name and len(by_wearer) > 1 and counts[own].sum() >= _FEWEST_TO_ADAPT
        }
        return cls(scorer, wearers, sessions[0].physical_units)

    def _logits(self, features: Array, wearers: Sequence[str]) -> Array:
        logits = self.scorer.logits(features)
        for name in self.wearers.keys() & set(wearers):
            own, departure = np.array([wearer == name for wearer in wearers]), self.wearers[name]
            logits[own] += departure[0] + self.scorer.standardise(features[own]) @ departure[1:]
        return logits


def _without_unpressed_returns(sessions: Sequence[Session]) -> Iterator[Session]:
    """Nobody presses twice for one thing, so coming back without a press says nothing against it."""
    pressed_ns: dict[tuple[str, str, str], int] = {}
    for session in sessions:
        if session.label:
            key = session.wearer, session.viewing, session.object.name
            pressed_ns[key] = min(pressed_ns.get(key, session.start_ns), session.start_ns)
    for session in sessions:
        if session.label or session.start_ns <= pressed_ns.get(
            (session.wearer, session.viewing, session.object.name), session.start_ns
        ):
            yield session


def _with_beginnings(session: Session, most: int) -> list[tuple[Session, float]]:
    """The session, and how it stood after some of its fixations, which is what is seen live. They count as one."""
    earlier = session.fixations[:-1]
    ends_ns = {earlier[len(earlier) * step // (most + 1)].end_ns for step in range(1, most + 1) if earlier}
    beginnings = [(session.until(end_ns), _BEGINNINGS_SHARE / len(ends_ns)) for end_ns in sorted(ends_ns)]
    return [(session, 1 - _BEGINNINGS_SHARE * bool(beginnings)), *beginnings]
