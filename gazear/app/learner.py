"""Keeps the default model up to date as presses come in."""

import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gazear.records.errors import GazearError
from gazear.relevance.model_file import load_predictor
from gazear.relevance.training import Model, train
from gazear.store.store import Store

# Training on more takes long enough for Python's lock to starve the stream, so another process does it.
_MOST_IN_PROCESS = 300


class Learner:
    def __init__(self, store: Store, wanted: Callable[[], bool], adopt: Callable[[Model], bool]) -> None:
        """`adopt` puts a model to use, or returns False if the user has meanwhile chosen another."""
        self._store, self._wanted, self._adopt = store, wanted, adopt
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._stale = False

    def request(self) -> None:
        """Learn in the background. Requests that come meanwhile are served by one more round."""
        with self._lock:
            self._stale = self._wanted()
            if self._stale and self._thread is None:
                self._thread = threading.Thread(target=self._work, name="gazear-learner", daemon=True)
                self._thread.start()

    def wait(self) -> None:
        if thread := self._thread:
            thread.join()

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._stale:
                    self._thread = None
                    return
                self._stale = False
            # With too few labels the working model stays; a failing store is reported by the run itself.
            with suppress(GazearError, OSError):
                if self._adopt(model := self._train()):
                    self._store.save_model(model, provisional=True)

    def _train(self) -> Model:
        if self._store.count_labelled() <= _MOST_IN_PROCESS:
            return train(self._store.sessions(labelled=True)).model
        with tempfile.TemporaryDirectory(prefix="gazear-") as folder:
            path = Path(folder, "model.json")
            subprocess.run(
                [sys.executable, "-m", "gazear", "train", self._store.path, "--model", path],
                capture_output=True,
                stdin=subprocess.DEVNULL,
            )
            return load_predictor(path)
