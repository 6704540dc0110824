"""How much attention each object has had from this wearer lately."""

from typing import NamedTuple

from gazear.records.session import Session
from gazear.records.units import SECOND_NS

_FORGOTTEN_HALF_LIVES = 12


class _Entry(NamedTuple):
    timestamp_ns: int
    dwell_s: float
    visits: float


class History:
    """It fades, so that a long day does not make every glance relevant."""

    def __init__(self, half_life_s: float) -> None:
        self._half_life_ns = max(half_life_s * SECOND_NS, 1)
        self._entries: dict[str, _Entry] = {}

    def recall(self, name: str, now_ns: int) -> tuple[float, float]:
        """Faded dwell time in seconds, and the faded count of sessions."""
        timestamp_ns, dwell_s, visits = self._entries.get(name, (now_ns, 0.0, 0.0))
        kept = 0.5 ** (max(now_ns - timestamp_ns, 0) / self._half_life_ns)
        return dwell_s * kept, visits * kept

    def add(self, session: Session) -> None:
        name, now_ns = session.object.name, session.end_ns
        dwell_s, visits = self.recall(name, now_ns)
        self._entries.pop(name, None)
        self._entries[name] = _Entry(now_ns, dwell_s + session.dwell_s, visits + 1)
        oldest = next(iter(self._entries))
        if now_ns - self._entries[oldest].timestamp_ns > _FORGOTTEN_HALF_LIVES * self._half_life_ns:
            del self._entries[oldest]
