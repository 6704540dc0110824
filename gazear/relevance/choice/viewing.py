"""What a choice is made from."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, Protocol, runtime_checkable

from gazear.records.session import Fixation, Session


class Viewing(NamedTuple):
    """The looks at the candidates since they were shown."""

    sessions: tuple[Session, ...]
    start_ns: int
    now_ns: int
    ended: bool
    """The wearer has decided. People then look at what they pick, which they need not do before."""
    fixations: tuple[Fixation, ...] = ()
    """On anything or nothing, where their place on the screen is known."""
    candidates: tuple[str, ...] = ()
    """Left to right, where they are known beforehand."""

    @property
    def chosen(self) -> set[str]:
        return {session.object.name for session in self.sessions if session.label}

    def until(self, now_ns: int) -> "Viewing":
        """As it stood earlier, with the labels that it came to have."""
        chosen = self.chosen
        sessions = (each.until(now_ns) for each in self.sessions if each.start_ns < now_ns)
        labelled = tuple(replace(each, label=each.object.name in chosen) for each in sessions)
        fixations = tuple(
            each._replace(end_ns=min(each.end_ns, now_ns)) for each in self.fixations if each.start_ns < now_ns
        )
        return self._replace(sessions=labelled, now_ns=now_ns, ended=False, fixations=fixations)


@runtime_checkable
class Chooser(Protocol):
    def preferences(self, viewing: Viewing) -> dict[str, float]:
        """The chance that each object is the preferred one. Empty if nothing is known."""


def viewings_of(sessions: Iterable[Session]) -> list[Viewing]:
    """From a store: each stretch of looks up to a pressed one is a choice of that object."""
    viewings, pending = [], dict[tuple[str, str], list[Session]]()
    for session in sorted(sessions, key=lambda session: session.start_ns):
        looks = pending.setdefault((session.wearer, session.viewing), [])
        looks.append(session)
        if session.label:
            viewings.append(Viewing(tuple(looks), looks[0].start_ns, session.end_ns, True))
            looks.clear()
    return viewings
