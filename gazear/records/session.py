"""Fixations and dwell sessions."""

import math
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from gazear.records.catalog import Object
from gazear.records.units import SECOND_NS


class Mode(StrEnum):
    MANUAL = "manual"
    AUTOMATIC = "automatic"


class EndReason(StrEnum):
    LOOKED_AWAY = "looked_away"
    OBJECT_LOST = "object_lost"
    GAZE_LOST = "gaze_lost"
    DATA_GAP = "data_gap"
    NEW_WEARER = "new_wearer"
    SOURCE_ENDED = "source_ended"
    STOPPED = "stopped"


class Fixation(NamedTuple):
    """Positions have head motion taken out, so only differences between them have meaning."""

    start_ns: int
    end_ns: int
    x_deg: float
    y_deg: float
    pupil_mm: float | None = None


class Context(NamedTuple):
    """The wearer's recent attention as a session begins. Sums fade with age."""

    earlier_dwell_s: float = 0
    earlier_visits: float = 0
    first_visit_s: float = 0
    last_visit_s: float = 0
    longest_visit_s: float = 0
    lately_s: float = 0
    """Earlier dwell again, but fading within seconds."""
    away_s: float = 0
    visits_since: int = 0
    """Sessions on other objects since the last on this one."""
    order: int = 0
    """How many objects had been looked at before this one first was."""
    rivals_s: tuple[float, ...] = ()
    """Dwell on each other object, the most first."""
    rival_visits: float = 0
    rival_longest_s: float = 0
    rival_lately_s: float = 0
    all_visits: float = 0
    usual_visit_s: float = 0
    visit_spread: float = 0
    previous_visit_s: float = 0
    previous_dwell_s: float = 0
    """All dwell on the object of the session before."""
    revisit_rate: float = 0
    visits_since_new: int = 0
    idle_s: float = 0
    """Time since the session before."""
    between_s: float = 0
    """All time between sessions."""
    usual_pupil_mm: float = 0


@dataclass(frozen=True, slots=True)
class Session:
    """The stretch for which attention stays on one object, as known at one moment."""

    id: int
    object: Object
    start_ns: int
    end_ns: int
    """The last sample on the object so far."""
    dwell_ns: int
    """Time really spent on the object: blinks, glances away and gaps are left out."""
    fixations: tuple[Fixation, ...] = field(default=(), repr=False)
    context: Context = field(default=Context(), repr=False)
    end_reason: EndReason | None = None
    label: bool | None = None
    probability: float | None = None
    wearer: str = ""
    viewing: str = field(default="", repr=False)
    """The recording or trial, in a store or table."""
    presses_ns: tuple[int, ...] = field(default=(), repr=False)
    """Known for sessions from a store."""
    physical_units: bool = field(default=True, repr=False)
    """False for a table's, whose positions and pupil sizes are in units of its own."""

    @property
    def dwell_s(self) -> float:
        return self.dwell_ns / SECOND_NS

    @property
    def duration_s(self) -> float:
        return (self.end_ns - self.start_ns) / SECOND_NS

    def until(self, end_ns: int) -> "Session":
        """As it stood earlier. Dwell is taken to have grown with the time spent fixating."""
        if end_ns >= self.end_ns:
            return self
        begun = [each for each in self.fixations if each.start_ns < end_ns]
        if begun and begun[-1].end_ns > end_ns:
            begun[-1] = begun[-1]._replace(end_ns=end_ns)
        part_ns, whole_ns = (sum([each.end_ns - each.start_ns for each in part]) for part in (begun, self.fixations))
        dwell_ns = self.dwell_ns * part_ns // whole_ns if whole_ns else self.dwell_ns
        return replace(self, end_ns=end_ns, dwell_ns=min(dwell_ns, end_ns - self.start_ns), fixations=tuple(begun))

    def in_units(self, physical: bool) -> "Session":
        """For a model that was trained in other units, positions and pupil sizes are as good as unknown."""
        if physical == self.physical_units:
            return self
        return replace(self, fixations=tuple(Fixation(*each[:2], math.nan, math.nan) for each in self.fixations))
