"""One pass of a source through the engine, and out to the store, files and handlers."""

import threading
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Protocol

from gazear.app.dispatcher import Dispatcher
from gazear.app.engine import Engine, Output
from gazear.app.memory import Memory
from gazear.records.errors import GazearError
from gazear.records.events import DwellEnd, DwellStart, Event, Press, Relevant, Status
from gazear.records.samples import Mark
from gazear.records.session import EndReason, Mode
from gazear.records.sighting import Sighting
from gazear.retrieval.retriever import Retriever
from gazear.sources.pacing import paced
from gazear.sources.source import Item, Source


class Sink(Protocol):
    def write(self, output: Output) -> None: ...
    def close(self) -> None: ...


@dataclass
class Progress:
    """How far a run has come."""

    first_ns: int = 0
    elapsed_ns: int = 0
    """On the source's clock."""
    samples: int = 0
    samples_on_objects: int = 0
    frames: int = 0
    sessions: int = 0
    relevant: int = 0
    presses: int = 0
    stopped: bool = False
    """Whether it was told to stop."""


@dataclass(eq=False)
class Run:
    """Other threads use the engine under `lock`, and then call `flush`."""

    source: Source
    engine: Engine
    memory: Memory
    retriever: Retriever
    dispatcher: Dispatcher
    sinks: Sequence[Sink]
    press_events: Sequence[str]
    speed: float | None
    progress: Progress = field(default_factory=Progress)
    sightings: tuple[Sighting, ...] = ()
    lock: threading.Lock = field(default_factory=threading.Lock)
    closed: bool = False
    _presses: dict[int, Future[Press]] = field(default_factory=dict)
    _outbox: deque[Event] = field(default_factory=deque)

    @property
    def _replaying(self) -> bool:
        """At full speed, where waiting for a handler or for content costs the wearer nothing."""
        return not self.source.live and self.speed is None

    def play(self, notes: Sequence[tuple[str, str]], limit_ns: int | None) -> None:
        reason = EndReason.STOPPED
        try:
            with closing(self.source.read()) as items:
                if self._consume(paced(items, self.speed) if self.speed else items, notes, limit_ns):
                    reason = EndReason.SOURCE_ENDED
        finally:
            self._close(reason)

    def press(self, timestamp_ns: int | None) -> Future[Press]:
        with self.lock:
            if self.closed:
                raise GazearError("the app is not running, so there is nothing to label. Start it first.")
            if timestamp_ns is None:
                timestamp_ns = self.source.now_ns() or self.engine.now_ns
            future: Future[Press] = Future()
            self._presses[self._press(timestamp_ns)] = future
            return future

    def flush(self) -> None:
        """Store and write what the engine has made. Events are in the store before anyone hears of them."""
        output = self.engine.take()
        output.events = [passed for event in output.events for passed in self._with_content(event)]
        output.events += self.retriever.release(block=False)
        self._emit(output)

    def deliver(self) -> None:
        """Outside the lock, since a replay waits here for handlers that may want it."""
        while self._outbox:
            if news := self.dispatcher.send(self._outbox.popleft(), patient=self._replaying and not self._presses):
                with self.lock:
                    self._emit(Output(list(news)))

    def _consume(self, items: Iterable[Item], notes: Sequence[tuple[str, str]], limit_ns: int | None) -> bool:
        """Returns whether the source came to its end."""
        first_ns, engine = None, self.engine
        for item in items:
            with self.lock:
                if first_ns is None:
                    first_ns = self.progress.first_ns = item.timestamp_ns
                    self._emit(Output([Status(first_ns, code, message, "info") for code, message in notes]))
                elapsed_ns = item.timestamp_ns - first_ns
                if self.progress.stopped or (limit_ns is not None and elapsed_ns > limit_ns):
                    return False
                if isinstance(item, Mark):
                    if any(fnmatchcase(item.name.lower(), pattern.lower()) for pattern in self.press_events):
                        self._press(item.timestamp_ns)
                elif isinstance(item, Status):
                    self._emit(Output([item]))
                elif engine.feed(item) or self.retriever.waiting:
                    self.progress.elapsed_ns = elapsed_ns
                    self.flush()
            if self._outbox:
                self.deliver()
        return True

    def _press(self, timestamp_ns: int) -> int:
        timestamp_ns = self.engine.press(timestamp_ns)
        self.memory.expect_press(timestamp_ns, self.engine.mode)
        return timestamp_ns

    def _with_content(self, event: Event) -> list[Event]:
        retriever = self.retriever
        if isinstance(event, Relevant):
            retriever.hold(event)
            return retriever.release(block=self._replaying)
        if isinstance(event, DwellStart) and self.engine.mode is Mode.AUTOMATIC:
            retriever.prefetch(event)
        elif isinstance(event, DwellEnd) and retriever.waiting:
            # The wearer left before the content came, so nothing fired and nothing has to cool down.
            retriever.waiting = None
            self.engine.trigger.end_cooldown(event.object.name)
        return [event]

    def _emit(self, output: Output) -> None:
        progress = self.progress
        for event in output.events:
            self.memory.keep(event, self.engine.mode)
            self._outbox.append(event)
            progress.sessions += isinstance(event, DwellEnd)
            progress.relevant += isinstance(event, Relevant)
            if isinstance(event, Press):
                progress.presses += 1
                if future := self._presses.pop(event.timestamp_ns, None):
                    future.set_result(event)
        for sink in self.sinks:
            sink.write(output)
        progress.samples += len(output.gaze)
        progress.samples_on_objects += len([each for each in output.gaze if each.hit])
        progress.frames += len(output.shots)
        if output.shots:
            self.sightings = output.shots[-1].view.sightings

    def _close(self, reason: EndReason) -> None:
        try:
            with self.lock:
                self.closed = True
                self.engine.close(reason)
                self.flush()
        finally:
            for future in self._presses.values():
                future.set_exception(GazearError("the run failed before this press was stored."))
            self.deliver()
