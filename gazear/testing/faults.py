"""The ways in which an emulator can misbehave."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from gazear.records.errors import InputError


@dataclass(frozen=True, slots=True, kw_only=True)
class Faults:
    """They apply from `from_s` to `until_s` of the recording. A clock that has jumped or drifted stays so."""

    loss: float = 0
    """The share of packets that are lost."""
    reorder: float = 0
    """The share of packets that come 12 ms late, behind later ones."""
    silence: bool = False
    """Connections stay open, and nothing is sent."""
    gaze_delay_s: float = 0
    video_delay_s: float = 0
    skew_ppm: float = 0
    clock_jump_s: float = 0
    unknown_payload: bool = False
    restart: bool = False
    """The device is switched off, and back on at `until_s`."""
    uncalibrated: bool = False
    """Core only: pupil data, but no gaze."""
    from_s: float = 0
    until_s: float = math.inf

    @classmethod
    def parse(cls, texts: Iterable[str]) -> "Faults":
        """From texts such as `loss=0.02` and `silence`."""
        kinds, chosen = {field.name: field.type for field in fields(cls)}, dict[str, Any]()
        for text in texts:
            name, _, value = text.lower().partition("=")
            name = name.replace("-", "_")
            try:
                chosen[name] = not value or value in ("1", "true", "yes") if kinds[name] is bool else float(value)
            except (KeyError, ValueError):
                listed = ", ".join(name if kind is bool else f"{name}=N" for name, kind in kinds.items())
                raise InputError(f"'{text}' is not a fault. There are {listed}.") from None
        return cls(**chosen)

    def at(self, elapsed_s: float) -> "Faults":
        return self if self.from_s <= elapsed_s < self.until_s else Faults()

    def clock_error_s(self, elapsed_s: float) -> float:
        drifted_s = max(min(elapsed_s, self.until_s) - self.from_s, 0) * self.skew_ppm / 1e6
        return drifted_s + (self.clock_jump_s if elapsed_s >= self.from_s else 0)
