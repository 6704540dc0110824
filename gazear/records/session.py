"""Fixations and dwell sessions."""

from dataclasses import dataclass, field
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
    earlier_dwell_s: float = 0.0
    """This wearer's time on the object before the session, faded with age."""
    earlier_visits: float = 0.0
    """This wearer's sessions on the object before this one, faded likewise."""
    end_reason: EndReason | None = None
    label: bool | None = None
    probability: float | None = None

    @property
    def dwell_s(self) -> float:
        return self.dwell_ns / SECOND_NS

    @property
    def duration_s(self) -> float:
        return (self.end_ns - self.start_ns) / SECOND_NS
