"""Delivers events to handlers, each on its own thread, so that none can harm another."""

import asyncio
import inspect
import logging
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from gazear.app.mailbox import STUCK_S, Mailbox
from gazear.records.events import Event, Status

Handler: TypeAlias = Callable[[Any], object]
HANDLING: ContextVar[Event] = ContextVar("HANDLING")
"""Within a handler, its event."""
_PATIENCE_AT_THE_END_S = 15.0
_log = logging.getLogger("gazear")


class Interest(NamedTuple):
    """None stands for any."""

    types: frozenset[str] | None
    objects: frozenset[str] | None

    def covers(self, event: Event) -> bool:
        return (self.types is None or event.type in self.types) and (
            self.objects is None or (event.object is not None and event.object.name in self.objects)
        )


@dataclass(eq=False)
class Listener:
    handler: Handler | None
    """None if its owner empties the mailbox."""
    interests: list[Interest]
    mailbox: Mailbox = field(default_factory=Mailbox)
    thread: threading.Thread | None = None


class Dispatcher:
    def __init__(self) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None
        """Where async handlers run; without one, each has a loop of its own."""
        self._listeners: list[Listener] = []
        self._lock, self._here = threading.Lock(), threading.local()

    def add(self, handler: Handler | None, interest: Interest) -> Listener:
        """A function that is added for several events gets them all in order."""
        with self._lock:
            listener = next((each for each in self._listeners if handler and each.handler == handler), None)
            if listener is None:
                self._listeners = [*self._listeners, listener := Listener(handler, [])]
            listener.interests.append(interest)
            return listener

    def remove(self, which: Handler | Listener) -> bool:
        with self._lock:
            found = [each for each in self._listeners if which in (each, each.handler)]
            self._listeners = [each for each in self._listeners if each not in found]
        for listener in found:
            listener.mailbox.close(discard=True)
        return bool(found)

    def send(self, event: Event, *, patient: bool) -> list[Status]:
        """Returns news of any listener that has just begun to lose events."""
        news = []
        for listener in self._listeners:
            if any(interest.covers(event) for interest in listener.interests):
                mailbox, had_dropped = listener.mailbox, listener.mailbox.dropped
                if listener.handler and listener.thread is None:
                    listener.thread = threading.Thread(
                        target=self._serve, args=(listener.handler, mailbox), daemon=True
                    )
                    listener.thread.start()
                mailbox.put(event, patient=patient)
                if mailbox.dropped and not had_dropped:
                    message = f"{_name(listener.handler)} cannot keep up and is losing events. Make it return sooner."
                    news.append(Status(event.timestamp_ns, "handler_slow", message))
        return news

    def finish(self, hurried: Callable[[], bool]) -> None:
        """Let handlers work off their events while they make headway, or only briefly once `hurried`."""
        working = [(each, each.mailbox) for each in self._listeners if each.thread]
        for listener in self._listeners:
            listener.mailbox.close()
            if listener.handler:
                listener.mailbox, listener.thread = Mailbox(), None
        began = moved = time.monotonic()
        for listener, mailbox in working:
            done, left = mailbox.wait(0)
            while not done and time.monotonic() < (began + STUCK_S if hurried() else moved + _PATIENCE_AT_THE_END_S):
                before, (done, left) = left, mailbox.wait(0.05)
                moved = moved if left == before else time.monotonic()
            if not done:
                message = (
                    "%s is still busy, with %d more events to come. It is not waited for, and ends with the program."
                )
                _log.warning(message, _name(listener.handler), left)

    def is_serving(self) -> bool:
        """Whether the caller is a handler, or on their loop: either way, waiting for them would never end."""
        with suppress(RuntimeError):
            if asyncio.get_running_loop() is self.loop:
                return True
        return hasattr(self._here, "serving")

    def _serve(self, handler: Handler, mailbox: Mailbox) -> None:
        self._here.serving = True
        runner = asyncio.Runner()
        while event := mailbox.get():
            try:
                HANDLING.set(event)
                result = handler(event)
                if inspect.isawaitable(result):
                    if self.loop and self.loop.is_running():
                        asyncio.run_coroutine_threadsafe(_awaited(result), self.loop).result()
                    else:
                        runner.run(_awaited(result), context=copy_context())
            except BaseException:
                _log.exception("%s raised on %s; it stays registered.", _name(handler), event.type)
        runner.close()


async def _awaited(result: Awaitable[object]) -> None:
    await result


def _name(handler: Handler | None) -> str:
    return f"The handler {getattr(handler, '__qualname__', handler)}" if handler else "An events() loop"
