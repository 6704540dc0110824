"""The app: a source, a catalog, a model and your handlers."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from gazear.app.callbacks import check_callable
from gazear.app.engine import Engine
from gazear.app.lifecycle import Lifecycle
from gazear.app.memory import Memory
from gazear.app.outputs import Outputs
from gazear.app.run import Run
from gazear.records.camera import Camera
from gazear.records.camera_file import load_camera
from gazear.records.catalog import Catalog
from gazear.records.catalog_file import load_catalog
from gazear.records.errors import GazearError, InputError
from gazear.records.events import Press, Undo
from gazear.records.session import EndReason, Mode
from gazear.records.settings import Settings
from gazear.records.sighting import Sighting
from gazear.records.units import whole_ns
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


class App(Lifecycle):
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
        scene: For a tracker that sends no video: a camera's number, a stream's URL or a file.
        scene_delay_s: How much later than the gaze that video comes.
        press_events: Names of a recording's events that count as presses; `*` matches anything.
        speed: Play a recording at this multiple of real time. By default it runs at full speed, and "demo" at 1.
        wearer: The name under which sessions are stored.
        out: A folder for gaze.csv, sessions.csv and events.jsonl.
        video: A file for the scene with outlines, gaze and dwell drawn on it.
        record: A new folder in which to save the source as a plain recording.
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
        scene: str | Path | None = None,
        scene_delay_s: float = 0,
        press_events: str | Sequence[str] | None = None,
        speed: float | None = None,
        wearer: str | None = None,
        out: str | Path | None = None,
        video: str | Path | None = None,
        record: str | Path | None = None,
    ) -> None:
        _check_type("source", source, str, Path, Source)
        _check_type("objects", objects, str, Path, Catalog)
        _check_type("camera", camera, str, Path, Camera)
        _check_type("settings", settings, Settings)
        for detector in detectors:
            _check_type("each detector", detector, Detector)
        check_callable(content, "a content provider", "the object")
        self.source = (
            source if isinstance(source, Source) else open_source(source, scene=scene, scene_delay_s=scene_delay_s)
        )
        catalog = load_catalog(objects) if isinstance(objects, str | Path) else objects
        self.catalog = catalog or self.source.catalog or Catalog()
        super().__init__(None if detectors else {item.name for item in self.catalog.objects})
        if speed is not None and (self.source.live or not speed > 0):
            raise InputError("speed must be above 0, and applies only to recordings and the simulator.")
        self.settings = settings or Settings()
        self._camera = load_camera(camera) if isinstance(camera, str | Path) else camera
        self._content, self._detectors, self._wearer = content, tuple(detectors), wearer
        press_events = self.source.press_events if press_events is None else press_events
        self._press_events = [press_events] if isinstance(press_events, str) else list(press_events)
        self._speed = speed or (1 if source == "demo" else None)
        self._outputs = Outputs(*(None if path is None else Path(path) for path in (out, video, record)))
        self._search = Search(self.catalog, user_cache_path("gazear") / "pictures")
        self._memory = Memory(store, self.catalog, self.source)
        self.mode = mode
        self.model = model or (self.store.path.exists() and self.store.latest_model()) or DwellModel()

    @property
    def store(self) -> Store:
        return self._memory.store

    @property
    def camera(self) -> Camera:
        return self._camera or self.source.camera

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
        self._refuse_from_engine()
        return self._run.press(None if timestamp_ns is None else whole_ns(timestamp_ns)).result()

    def undo(self) -> Undo | None:
        """Take back this run's latest press; None if there is none left."""
        self._refuse_from_engine()
        return self._run.undo() if self._run else None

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

    @contextmanager
    def _engine(self) -> Iterator[Engine | None]:
        """The running engine, to change between two of its steps."""
        self._refuse_from_engine()
        with self._lock, ExitStack() as stack:
            run = self._run
            if run:
                stack.enter_context(run.lock)
            yield run.engine if run and not run.closed else None
            if run and not run.closed:
                run.flush()

    def _prepare(self, files: ExitStack) -> Run:
        source, recording_id = self.source, self._memory.begin_run(self._wearer)
        sinks, recorder = self._outputs.open(files, source, self.camera, self.settings.margin_deg, recording_id)
        notes = {}
        if moved := [str(sink.set_aside) for sink in sinks if sink.set_aside]:
            notes["set_aside"] = f"Earlier output was moved to {' and '.join(moved)}."
        if source.simulated:
            notes["simulated"] = "The gallery and its visitor are simulated."
        if not source.has_video:
            notes["no_video"] = f"{source.name} has no scene video, so gaze is read but no object is found."
        elif not self.catalog.objects and not self._detectors:
            notes["no_objects"] = "There are no objects to look for. Name a catalog to get dwell sessions."
        tracker = Tracker(self._search, self.camera, self._detectors)
        return Run(
            source=source,
            engine=Engine(tracker, self._model, self.settings, self._mode, has_video=source.has_video),
            memory=self._memory,
            retriever=Retriever(self._content, self.settings.content_timeout_s),
            dispatcher=self._dispatcher,
            sinks=sinks,
            recorder=recorder,
            notes=notes,
            press_events=self._press_events,
            speed=self._speed,
            camera_is_given=self._camera is not None,
        )


def _check_type(name: str, value: object, *kinds: type) -> None:
    if value is not None and not isinstance(value, kinds):
        raise InputError(f"{name} must be a {' or '.join(kind.__name__ for kind in kinds)}, not {value!r:.60}.")
