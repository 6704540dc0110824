"""What every device shares: a receiving thread, a watchdog, reconnection and status events."""

import asyncio
import threading
import time
from abc import abstractmethod
from collections.abc import Coroutine, Generator
from typing import Any, Literal

from gazear.records.events import Status
from gazear.records.units import SECOND_NS
from gazear.sources.live.clock import DeviceClock
from gazear.sources.live.inbox import Inbox
from gazear.sources.source import Item, Source

ANSWER_S = 1.5
SILENCE_S = 1.5
_BACKOFF_S = (0.1, 0.2, 0.5, 1.0)
_LONG_LAG_NS = SECOND_NS // 2


class Trouble(Exception):
    """Ends a connection, with the status event that explains it."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Link:
    """One run's line from a device to the app."""

    def __init__(self, clock: DeviceClock) -> None:
        self.inbox, self.clock = Inbox(), clock
        self.heard_at: dict[str, float] = {}
        self.first_ns: int | None = None
        self._said: dict[str, str] = {}

    def stamp(self, stream: str, device_ns: int) -> int:
        """Call as each sample or frame arrives."""
        self.heard_at[stream] = time.monotonic()
        timestamp_ns = self.clock.stamp(stream, device_ns, time.monotonic_ns())
        self.first_ns = timestamp_ns if self.first_ns is None else self.first_ns
        while self.clock.jumps_ns:
            jump_s = self.clock.jumps_ns.pop() / SECOND_NS
            message = f"The device's clock jumped by {jump_s:+.1f} s. Timestamps carry on as if it had not."
            self.inbox.put(Status(timestamp_ns, "clock_jump", message))
        return timestamp_ns

    def now_ns(self) -> int | None:
        return self.clock.now_ns(time.monotonic_ns())

    def silent(self, stream: str, since: float, seconds: float = SILENCE_S) -> bool:
        return time.monotonic() - max(self.heard_at.get(stream, since), since) > seconds

    def say(self, code: str, message: str, level: Literal["info", "warning"] = "warning", topic: str = "") -> None:
        """Once, until something else has been said on the same topic."""
        if self._said.get(topic or code) != message:
            self._said[topic or code] = message
            self.inbox.put(Status(self.now_ns() or time.time_ns(), code, message, level))

    def has_said(self, topic: str) -> bool:
        return topic in self._said


class Device(Source):
    live = True
    _link: Link | None = None

    def read(self) -> Generator[Item, None, None]:
        link = self._link = Link(DeviceClock())
        stop = threading.Event()
        receiver = threading.Thread(
            target=lambda: asyncio.run(self._run(link, stop)), name="gazear-device", daemon=True
        )
        receiver.start()
        try:
            yield from link.inbox.drain()
        finally:
            stop.set()
            receiver.join(2 * ANSWER_S)

    def now_ns(self) -> int | None:
        return self._link.now_ns() if self._link else None

    @property
    def dropped_frames(self) -> int:
        return self._link.inbox.dropped_frames if self._link else 0

    @abstractmethod
    async def _connect(self, link: Link) -> None:
        """Stream until that fails, and then raise."""

    @abstractmethod
    def _unreachable(self) -> str:
        """What to check when the device does not answer."""

    def _side_work(self, link: Link) -> list[Coroutine[Any, Any, None]]:
        """What runs beside the connection, and outlives it."""
        return []

    async def _watch_gaze(self, link: Link, remedy: str) -> None:
        """Raises once gaze stops, since a connection that is open proves nothing."""
        since = time.monotonic()
        while not link.silent("gaze", since):
            self._note_health(link, since)
            await asyncio.sleep(0.1)
        raise Trouble("no_packets", f"Connected to {self.name}, but no packets come. {remedy}")

    def _note_health(self, link: Link, since: float) -> None:
        """Call now and then while gaze is not silent."""
        if link.heard_at.get("gaze", 0) > since:
            link.say("connected", f"Receiving from {self.name}.", "info", topic="link")
        if link.clock.lag_ns("video", behind="gaze") > _LONG_LAG_NS:
            link.say("video_lag", "The video is over 0.5 s behind the gaze, and events wait for it. Check the network.")

    async def _run(self, link: Link, stop: threading.Event) -> None:
        tasks = [asyncio.create_task(work) for work in (self._keep_connected(link), *self._side_work(link))]
        while not stop.is_set():
            await asyncio.sleep(0.05)
        # A library that is tidying up can swallow one cancellation.
        while pending := [task for task in tasks if task.cancel()]:
            await asyncio.wait(pending, timeout=0.5)

    async def _keep_connected(self, link: Link) -> None:
        failures = 0
        while True:
            started = time.monotonic()
            try:
                await self._connect(link)
            except Exception as error:
                while isinstance(error, ExceptionGroup):
                    error = error.exceptions[0]
                streamed = link.heard_at.get("gaze", 0) > started
                failures = 0 if streamed else failures + 1
                if not isinstance(error, Trouble):
                    code, what = (
                        ("disconnected", "was lost") if "gaze" in link.heard_at else ("unreachable", "does not answer")
                    )
                    cause = "" if isinstance(error, OSError | EOFError) else f" ({type(error).__name__})"
                    error = Trouble(code, f"{self.name} {what}{cause}. {self._unreachable()}")
                link.say(error.code, f"{error} Still trying.", topic="link")
            await asyncio.sleep(_BACKOFF_S[min(failures, len(_BACKOFF_S) - 1)])
