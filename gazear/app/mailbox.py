"""A bounded queue of events between the engine and one listener."""

import threading
from collections import deque

from gazear.records.events import DwellProgress, Event

CAPACITY = 1024
STUCK_S = 3.0
_KEEP_UP_S = 0.02


class Mailbox:
    def __init__(self) -> None:
        self._events: deque[Event] = deque()
        self._changed = threading.Condition()
        self._busy = self._stuck = self._closed = False
        self.dropped = 0

    def put(self, event: Event, *, patient: bool) -> None:
        """When full, a live run drops the oldest progress event, or else the oldest event.

        A replay is `patient`. It waits for room unless the listener is stuck, and it gives an idle
        listener a moment to act, so that a handler that presses or stops does so at the right place.
        """
        with self._changed:
            if len(self._events) >= CAPACITY and patient and not self._stuck:
                self._stuck = not self._changed.wait_for(lambda: len(self._events) < CAPACITY, STUCK_S)
            if len(self._events) >= CAPACITY:
                stale = (index for index, old in enumerate(self._events) if isinstance(old, DwellProgress))
                del self._events[next(stale, 0)]
                self.dropped += 1
            was_idle = self._is_idle()
            self._events.append(event)
            self._changed.notify_all()
            if patient and was_idle:
                self._changed.wait_for(self._is_idle, _KEEP_UP_S)

    def get(self) -> Event | None:
        """The next event, or None once closed and empty. Asking again means that the last one is done."""
        with self._changed:
            self._busy = self._stuck = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._events or self._closed)
            self._busy = bool(self._events)
            return self._events.popleft() if self._events else None

    def close(self, *, discard: bool = False) -> None:
        with self._changed:
            self._closed = True
            if discard:
                self._events.clear()
            self._changed.notify_all()

    def wait(self, timeout_s: float) -> tuple[bool, int]:
        """Whether everything has been handled within the time, and how many events are left."""
        with self._changed:
            return self._changed.wait_for(self._is_idle, timeout_s), len(self._events)

    def _is_idle(self) -> bool:
        return not self._events and not self._busy
