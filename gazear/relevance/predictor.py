"""The interface between the engine and any relevance model."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Protocol, runtime_checkable

from gazear.records.session import Session

_BATCH = 512


@runtime_checkable
class Predictor(Protocol):
    """It may also have `probabilities(sessions)` for speed, and `explain(session)` to give reasons."""

    def probability(self, session: Session) -> float:
        """The chance, from 0 to 1, that the wearer cares about this session's object."""


def predict_all(model: Predictor, sessions: Iterable[Session]) -> Iterator[float]:
    remaining = iter(sessions)
    while batch := list(islice(remaining, _BATCH)):
        yield from (
            model.probabilities(batch).tolist() if hasattr(model, "probabilities") else map(model.probability, batch)
        )


def reasons(model: Predictor, session: Session) -> tuple[tuple[str, float], ...]:
    return tuple(model.explain(session)) if hasattr(model, "explain") else ()
