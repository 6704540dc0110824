"""The `--out` folder: gaze.csv, sessions.csv and events.jsonl."""

import csv
import io
import json
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path

from gazear.app.engine import Output
from gazear.records.errors import InputError
from gazear.records.events import DwellEnd, LabelEvent
from gazear.records.files import as_text, unused_path
from gazear.records.session import Session

_FILES = ("gaze.csv", "sessions.csv", "events.jsonl")
_GAZE_COLUMNS = ("timestamp_ns", "x_px", "y_px", "pupil_mm", "object", "u", "v")
_SESSION_COLUMNS = (
    "object",
    "start_ns",
    "end_ns",
    "end_reason",
    "label",
    "probability",
    "dwell_s",
    "session",
)


class Results:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.set_aside = self._make_room()
        """Where an earlier run's results were moved to."""
        with ExitStack() as stack:
            self._files = gaze, sessions, self._events = [
                stack.enter_context((folder / name).open("w", encoding="utf-8", newline="")) for name in _FILES
            ]
            self._closing = stack.pop_all()
        self._gaze, self._sessions = gaze, csv.writer(sessions, lineterminator="\n")
        self._gaze.write(",".join(_GAZE_COLUMNS) + "\n")
        self._sessions.writerow(_SESSION_COLUMNS)
        self._relabelled: dict[str, str] = {}

    def write(self, output: Output) -> None:
        self._gaze.write("".join(self._gaze_lines(output)))
        for event in output.events:
            self._events.write(json.dumps(event.to_dict(), ensure_ascii=False) + "\n")
            if isinstance(event, DwellEnd):
                self._sessions.writerow(_session_row(event.session))
                for file in self._files:
                    file.flush()
            elif isinstance(event, LabelEvent) and event.session and event.session.end_reason:
                self._relabelled[str(event.session.id)] = _label(event.session)

    def close(self) -> None:
        self._closing.close()
        if self._relabelled:
            self._relabel()

    def _gaze_lines(self, output: Output) -> Iterator[str]:
        for mapped in output.gaze:
            (time_ns, x, y, pupil, _), hit = mapped.sample, mapped.hit
            position = "," if x is None else f"{x:.4f},{y:.4f}"
            on = f"{_cell(hit.name)},{hit.u:.4f},{hit.v:.4f}" if hit else ",,"
            yield f"{time_ns},{position},{'' if pupil is None else f'{pupil:.4f}'},{on}\n"

    def _relabel(self) -> None:
        """A press or undo can come after its session's row was written."""
        path, draft = self._folder / "sessions.csv", self._folder / "sessions.csv.new"
        with (
            path.open(encoding="utf-8", newline="") as old,
            draft.open("w", encoding="utf-8", newline="") as new,
        ):
            writer = csv.DictWriter(new, _SESSION_COLUMNS, lineterminator="\n")
            writer.writeheader()
            for row in csv.DictReader(old):
                writer.writerow(row | {"label": self._relabelled.get(row["session"], row["label"])})
        draft.replace(path)

    def _make_room(self) -> Path | None:
        self._folder.mkdir(parents=True, exist_ok=True)
        present = [path for name in _FILES if (path := self._folder / name).exists()]
        if not present:
            return None
        if len(present) < len(_FILES):
            raise InputError(f"{present[0]} exists and is not from an earlier run. Choose another output folder.")
        (earlier := unused_path(self._folder / "earlier")).mkdir()
        for path in present:
            path.rename(earlier / path.name)
        return earlier


@lru_cache(maxsize=1024)
def _cell(name: str) -> str:
    """Quoted once, and not on each of 200 rows a second."""
    csv.writer(line := io.StringIO()).writerow([as_text(name)])
    return line.getvalue().removesuffix("\r\n")


def _label(session: Session) -> str:
    return "" if session.label is None else str(int(session.label))


def _session_row(session: Session) -> tuple[object, ...]:
    probability = "" if session.probability is None else f"{session.probability:.4f}"
    times = session.start_ns, session.end_ns
    ending = session.end_reason, _label(session), probability
    return as_text(session.object.name), *times, *ending, f"{session.dwell_s:.3f}", session.id
