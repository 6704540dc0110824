"""A choice that is being made live."""

from collections import deque
from dataclasses import replace

from gazear.records.catalog import Object
from gazear.records.events import Choice
from gazear.records.session import Session
from gazear.relevance.choice.viewing import Chooser, Viewing

_MOST_LOOKS = 200
_NEWS = 0.1


class Comparison:
    def __init__(
        self, candidates: tuple[Object, ...], model: Chooser, start_ns: int | None, lasts_ns: int | None
    ) -> None:
        """`start_ns` is None if the stream has yet to begin."""
        self._candidates, self._model = {item.name: item for item in candidates}, model
        self.start_ns, self._lasts_ns = start_ns, lasts_ns
        self._looks: deque[Session] = deque(maxlen=_MOST_LOOKS)
        self._announced: Choice | None = None

    def is_over(self, now_ns: int) -> bool:
        self.start_ns = now_ns if self.start_ns is None else self.start_ns
        return self._lasts_ns is not None and now_ns >= self.start_ns + self._lasts_ns

    def follow(self, session: Session, now_ns: int) -> Choice | None:
        """Returns the choice if its favourite has changed, or its confidence by a tenth."""
        start_ns = self.start_ns or 0
        if session.object.name not in self._candidates or session.end_ns <= start_ns:
            return None
        if session.start_ns < start_ns:
            fixations = tuple(
                each._replace(start_ns=max(each.start_ns, start_ns))
                for each in session.fixations
                if each.end_ns > start_ns
            )
            dwell_ns = min(session.dwell_ns, session.end_ns - start_ns)
            session = replace(session, start_ns=start_ns, dwell_ns=dwell_ns, fixations=fixations)
        if self._looks and self._looks[-1].id == session.id:
            self._looks.pop()
        self._looks.append(session)
        choice, before = self.choice(now_ns), self._announced
        if before and before.preferred == choice.preferred and abs(before.confidence - choice.confidence) < _NEWS:
            return None
        self._announced = choice
        return choice

    def choice(self, now_ns: int, *, final: bool = False, decided: bool = False) -> Choice:
        """`decided` means that the wearer ended it, and not a timer."""
        even = dict.fromkeys(self._candidates, 1 / len(self._candidates))
        if not self._looks:
            return Choice(now_ns, None, even, final)
        viewing = Viewing(tuple(self._looks), self.start_ns or 0, now_ns, decided, candidates=tuple(self._candidates))
        preferences = self._model.preferences(viewing)
        return Choice(now_ns, self._candidates[max(preferences, key=preferences.__getitem__)], preferences, final)
