"""The interface between the engine and any relevance model."""

from typing import Protocol, runtime_checkable

from gazear.records.session import Session


@runtime_checkable
class Predictor(Protocol):
    def probability(self, session: Session) -> float:
        """The chance, from 0 to 1, that the wearer cares about this session's object."""
