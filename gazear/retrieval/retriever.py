"""Attaches content to `relevant` events without ever holding up a live stream."""

import asyncio
import inspect
import threading
import time
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import Any

from gazear.records.catalog import Object
from gazear.records.events import DwellEvent, Event, Relevant, Status
from gazear.retrieval.providers import Provider

_MOST_FETCHES = 32
_MOST_CACHED = 256


class Retriever:
    def __init__(self, provider: Provider, timeout_s: float, cache_s: float) -> None:
        self._provider, self._timeout_s, self._cache_s = provider, timeout_s, cache_s
        self._fresh_until: dict[str, float] = {}
        self._fetches: dict[str, Future[Any]] = {}
        self._fetched_session: int | None = None
        self._deadline = 0.0
        self.waiting: Relevant | None = None

    def prefetch(self, event: DwellEvent) -> None:
        """Start fetching once per session, unless an earlier fetch for the object is fresh or still under way."""
        if event.session.id == self._fetched_session:
            return
        self._fetched_session = event.session.id
        now, under_way = time.monotonic(), [name for name, fetch in self._fetches.items() if not fetch.done()]
        self._fresh_until = {
            name: until for name, until in list(self._fresh_until.items())[-_MOST_CACHED:] if until > now
        }
        self._fetches = {
            name: fetch
            for name, fetch in self._fetches.items()
            if name in under_way or (name in self._fresh_until and not fetch.exception())
        }
        if event.object.name not in self._fetches and len(under_way) < _MOST_FETCHES:
            self._fresh_until[event.object.name] = now + self._cache_s
            fetch = self._fetches[event.object.name] = Future()
            # Not a pool: its threads are joined at exit, so a provider that hangs would hang the program.
            threading.Thread(target=self._fetch, args=(event.object, fetch), daemon=True).start()

    def hold(self, event: Relevant) -> None:
        self.prefetch(event)
        self.waiting, self._deadline = event, time.monotonic() + self._timeout_s

    def release(self, *, block: bool) -> list[Event]:
        """The held event, once its content has come or its time is up."""
        event = self.waiting
        if event is None:
            return []
        name, fetch = event.object.name, self._fetches.get(event.object.name)
        if fetch and not fetch.done():
            left_s = self._deadline - time.monotonic()
            if block:
                wait([fetch], max(left_s, 0))
            elif left_s > 0:
                return []
        self.waiting = None
        if not fetch or not fetch.done():
            message = f"Content for '{name}' took over {self._timeout_s} s. Raise content_timeout_s to wait longer."
            return [Status(event.timestamp_ns, "content_late", message), event]
        if error := fetch.exception():
            message = f"Fetching content for '{name}' raised {error!r}. Check the content or its provider."
            return [Status(event.timestamp_ns, "content_failed", message), event]
        return [replace(event, content=fetch.result())]

    def _fetch(self, item: Object, fetch: Future[Any]) -> None:
        try:
            content = self._provider(item)
            fetch.set_result(asyncio.run(content) if inspect.iscoroutine(content) else content)
        except Exception as error:
            fetch.set_exception(error)
