"""The app: a source, a catalog, a model and your handlers."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from platformdirs import user_cache_path

from gazear.app.callbacks import Callbacks, Names, check_callable
from gazear.app.engine import Engine
from gazear.app.memory import Memory
from gazear.app.outputs import open_sinks
from gazear.app.run import Progress, Run
from gazear.app.signals import stopping_on_signals
from gazear.records.camera import Camera
from gazear.records.camera_file import load_camera
from gazear.records.catalog import Catalog
from gazear.records.catalog_file import load_catalog
from gazear.records.errors import GazearError, InputError
from gazear.records.events import Event, Press, Undo
from gazear.records.session import EndReason, Mode
from gazear.records.settings import Settings
from gazear.records.sighting import Sighting
from gazear.records.units import to_ns
from gazear.relevance.dwell_model import DwellModel
from gazear.relevance.model_file import load_model
from gazear.relevance.predictor import Predictor
from gazear.relevance.training import Training, train
from gazear.retrieval.providers import Provider, catalog_content
from gazear.retrieval.retriever import Retriever
from gazear.sources.opening import open_source
from gazear.sources.source import Source
from gazear.store.store import Store
from gazear.vision.boxes import Detector
from gazear.vision.search import Search
from gazear.vision.tracker import Tracker


class App(Callbacks):
    """Every method may be called from any thread, while the app runs.

    Args:
        source: A recording's folder, "demo", or a `Source`.
        objects: The catalog, or the path of its objects.yaml.
        mode: "automatic" scores sessions and fires `relevant`; "manual" collects labels.
        model: A model file or any `Predictor`. By default the store's latest, or else the dwell prior.
        store: The SQLite file; by default gazear.db beside the catalog. Automatic mode writes only to a named one.
        settings: Margins, times and the threshold.
        content: A function from an `Object` to its content, in place of the catalog's.
        detectors: Your own ways of finding objects.
        camera: A `Camera` or camera.yaml, in place of the source's lens data.
        press_events: Names of a recording's events that count as presses; `*` matches anything.
        speed: Play a recording at this multiple of real time. By default it runs at full speed, and "demo" at 1.
        wearer: The name under which sessions are stored.
        out: A folder for gaze.csv, sessions.csv and events.jsonl.
        video: A file for the scene with outlines, gaze and dwell drawn on it.
    """

    def __init__(
        self,
        source: str | Path | Source,
        objects: str | Path | Catalog | None = None,
        *,
        mode: str = "automatic",
        model: str | Path | Predictor | None = None,
        store: str | Path | None = None,
        settings: Settings | None = None,
        content: Provider = catalog_content,
        detectors: Sequence[Detector] = (),
        camera: str | Path | Camera | None = None,
        press_events: str | Sequence[str] = "press",
        speed: float | None = None,
        wearer: str | None = None,
        out: str | Path | None = None,
        video: str | Path | None = None,
    ) -> None:
        self.source = source if isinstance(source, Source) else open_source(source)
        catalog = load_catalog(objects) if isinstance(objects, str | Path) else objects
        self.catalog = catalog or self.source.catalog or Catalog()
        super().__init__(None if detectors else {item.name for item in self.catalog.objects})
        check_callable(content, "a content provider", "the object")
        if not all(isinstance(detector, Detector) for detector in detectors):
            raise InputError("wrap each detector function: detectors=[gazear.Detector(function)].")
        if speed is not None and (self.source.live or not speed > 0):
            raise InputError("speed must be above 0, and applies only to recordings and the simulator.")
        self.settings = settings or Settings()
        self.camera = load_camera(camera) if isinstance(camera, str | Path) else camera or self.source.camera
        self._content, self._detectors, self._wearer = content, tuple(detectors), wearer
        self._press_events = [press_events] if isinstance(press_events, str) else list(press_events)
        self._speed = speed or (1 if source == "demo" else None)
        self._out, self._video = (None if path is None else Path(path) for path in (out, video))
        self._search = Search(self.catalog, user_cache_path("gazear") / "pictures")
        self._memory = Memory(store, self.catalog, self.source)
        self._run: Run | None = None
        self._thread: threading.Thread | None = None
        self._ended: Future[None] = Future()
        self._lock, self._entered = threading.RLock(), False
        self.mode = mode
        self.model = model or (self.store.path.exists() and self.store.latest_model()) or DwellModel()

    @property
    def store(self) -> Store:
        return self._memory.store

    @property
    def running(self) -> bool:
        return self._run is not None and not self._run.closed

    @property
    def progress(self) -> Progress:
        return self._run.progress if self._run else Progress()

    @property
    def sightings(self) -> tuple[Sighting, ...]:
        """Every object in the latest frame."""
        return self._run.sightings if self._run else ()

    @property
    def mode(self) -> Mode:
        return self._mode

    @mode.setter
    def mode(self, mode: str) -> None:
        try:
            chosen = Mode(mode.lower())
        except (ValueError, AttributeError):
            raise InputError(f"unknown mode {mode!r}. Use 'manual' or 'automatic'.") from None
        self._memory.prepare(chosen)
        with self._engine() as engine:
            self._mode = chosen
            if engine:
                engine.set_mode(chosen)

    @property
    def model(self) -> Predictor:
        return self._model

    @model.setter
    def model(self, model: str | Path | Predictor) -> None:
        predictor = load_model(model) if isinstance(model, str | Path) else model
        if not isinstance(predictor, Predictor):
            raise InputError(f"a model is a file, or has a probability(session) method; {model!r} is neither.")
        with self._engine() as engine:
            self._model = predictor
            if engine:
                engine.trigger.predictor = predictor

    def press(self, timestamp_ns: int | None = None) -> Press:
        """Label what the wearer is looking at, now or at a capture time. Returns once it is stored."""
        if self._run is None:
            raise GazearError("the app is not running, so there is nothing to label. Start it first.")
        if timestamp_ns is not None and timestamp_ns > self._run.engine.now_ns + to_ns(60):
            raise InputError(f"the press at {timestamp_ns} ns is in the future. Use the source's clock.")
        return self._run.press(timestamp_ns).result()

    def undo(self) -> Undo | None:
        """Take back this run's latest press; None if there is none left."""
        with self._engine() as engine:
            return engine.undo() if engine else None

    def train(self, kind: str = "auto") -> Training:
        """Learn from the store's labels, keep the model there and use it. On failure the old one stays."""
        training = train(self.store.sessions() if self.store.path.exists() else [], kind)
        self.store.save_model(training.model)
        self.model = training.model
        return training

    def new_wearer(self, name: str | None = None) -> None:
        """End any session, and forget the attention history and cooldowns."""
        with self._engine() as engine:
            if engine and self._run:
                engine.close(EndReason.NEW_WEARER)
                self._run.flush()
            self._wearer = name
            self._memory.change_wearer(name)

    def run(self, seconds: float | None = None) -> Progress:
        """Run to the source's end, for `seconds` of its time, or until `stop()` or Ctrl-C."""
        self._launch(seconds, None)
        with stopping_on_signals(self._request_stop):
            self.wait()
        return self.progress

    def start(self, seconds: float | None = None) -> None:
        """Run in the background. If an event loop is running here, async handlers run on it."""
        loop = None
        with suppress(RuntimeError):
            loop = asyncio.get_running_loop()
        self._launch(seconds, loop)

    def wait(self, timeout_s: float | None = None) -> bool:
        """Wait for the run and its handlers to end; False on a timeout. Raises what made it fail."""
        if self._thread:
            self._thread.join(timeout_s)
            if self._thread.is_alive():
                return False
            self._ended.result()
        return True

    def stop(self) -> None:
        """Close open sessions and flush. Called from a handler or an event loop, it does not wait for that."""
        self._request_stop()
        if threading.current_thread() is not self._thread and not self._dispatcher.is_serving():
            self.wait()

    async def events(self, *types: str, object: Names = None) -> AsyncIterator[Event]:
        """Events until the run ends. It starts the app if need be, and then also stops it."""
        listener = self._dispatcher.add(None, self._interest(types, object))
        started = not self.running and not self._entered
        try:
            if started:
                self.start()
            elif not self.running:
                return
            while event := await asyncio.to_thread(listener.mailbox.get):
                yield event
            await asyncio.to_thread(self.wait)
        finally:
            self._dispatcher.remove(listener)
            if started:
                await asyncio.to_thread(self.stop)

    def __enter__(self) -> Self:
        self.start()
        self._entered = True
        return self

    def __exit__(self, *exception: object) -> None:
        self._entered = False
        self.stop()

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *exception: object) -> None:
        await asyncio.to_thread(self.__exit__)

    def _request_stop(self) -> None:
        self.progress.stopped = True

    @contextmanager
    def _engine(self) -> Iterator[Engine | None]:
        """The running engine, to change between two of its steps."""
        with self._lock, ExitStack() as stack:
            run = self._run
            if run:
                stack.enter_context(run.lock)
            yield run.engine if run and not run.closed else None
            if run and not run.closed:
                run.flush()

    def _launch(self, seconds: float | None, loop: asyncio.AbstractEventLoop | None) -> None:
        if seconds is not None and not 0 < seconds < 1e9:
            raise InputError(f"seconds must be above 0, not {seconds}.")
        with self._lock, ExitStack() as stack:
            if self._thread and self._thread.is_alive():
                raise GazearError("the app is running already. Stop it first.")
            sinks, notes = open_sinks(stack, self.source, self.camera, self.settings, self._out, self._video)
            tracker = Tracker(self._search, self.camera, self._detectors)
            engine = Engine(tracker, self._model, self.settings, self._mode, has_video=self.source.has_video)
            retriever = Retriever(self._content, self.settings.content_timeout_s)
            self._memory.begin_run(self._wearer)
            self._dispatcher.loop, self._ended = loop, Future()
            self._run = Run(
                self.source,
                engine,
                self._memory,
                retriever,
                self._dispatcher,
                sinks,
                self._press_events,
                self._speed,
            )
            arguments = self._run, stack.pop_all(), [*self._notes(), *notes], seconds and to_ns(seconds)
            self._thread = threading.Thread(target=self._play, args=arguments, name="gazear", daemon=True)
            self._thread.start()

    def _play(self, run: Run, files: ExitStack, notes: list[tuple[str, str]], limit_ns: int | None) -> None:
        try:
            with files:
                run.play(notes, limit_ns)
            self._ended.set_result(None)
        except Exception as error:
            self._ended.set_exception(error)
        finally:
            self._dispatcher.finish(hurried=lambda: run.progress.stopped)

    def _notes(self) -> Iterator[tuple[str, str]]:
        if self.source.simulated:
            yield "simulated", "The gallery and its visitor are simulated."
        if not self.source.has_video:
            yield (
                "no_video",
                f"{self.source.name} has no scene video, so gaze is read but no object is found.",
            )
        elif not self.catalog.objects and not self._detectors:
            yield "no_objects", "There are no objects to look for. Name a catalog to get dwell sessions."
        elif self.camera.assumed:
            assumption = f"There is no lens data, so a field of view of {self.camera.fov_deg:.0f}° is assumed"
            yield "lens_assumed", f"{assumption} and poses are approximate. A camera.yaml makes them exact."
