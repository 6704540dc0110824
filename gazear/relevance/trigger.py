"""Scores open sessions, and decides when one becomes relevant."""

from dataclasses import replace

from gazear.records.events import DwellEvent, Event, Relevant, Status
from gazear.records.settings import Settings
from gazear.records.units import to_ns
from gazear.relevance.predictor import Predictor, reasons


class Trigger:
    def __init__(self, predictor: Predictor, settings: Settings) -> None:
        self.predictor, self._settings = predictor, settings
        self._cooling_until_ns: dict[str, int] = {}
        self._fired_session: int | None = None
        self._failed: Predictor | None = None

    def score(self, event: DwellEvent) -> tuple[DwellEvent, Event | None]:
        """The event with its probability, and the `Relevant` or `Status` that follows from it."""
        session, now_ns = event.session, event.timestamp_ns
        if session.duration_s < self._settings.delay_s:
            return event, None
        try:
            probability = float(self.predictor.probability(session))
            if not 0 <= probability <= 1:
                raise ValueError(f"{probability} is not a probability")
            why = (
                reasons(self.predictor, session)
                if probability >= self._settings.threshold and session.id != self._fired_session
                else ()
            )
        except Exception as error:
            reported, self._failed = self._failed is self.predictor, self.predictor
            message = f"The model raised {error!r}, so this session has no score. Fix or replace the model."
            return event, None if reported else Status(now_ns, "model_failed", message)
        event = replace(event, session=replace(session, probability=probability))
        if (
            probability < self._settings.threshold
            or session.end_reason is not None
            or event.sighting.doubted
            or session.id == self._fired_session
            or now_ns < self._cooling_until_ns.get(session.object.name, now_ns)
        ):
            return event, None
        self._fired_session = session.id
        self._cooling_until_ns = {name: end for name, end in self._cooling_until_ns.items() if end > now_ns}
        self._cooling_until_ns[session.object.name] = now_ns + to_ns(self._settings.cooldown_s)
        return event, Relevant(now_ns, event.session, event.uv, event.sighting, reasons=why)

    def end_cooldown(self, name: str | None = None) -> None:
        """Of one object, or of all."""
        self._cooling_until_ns = {
            other: end for other, end in self._cooling_until_ns.items() if name not in (None, other)
        }
