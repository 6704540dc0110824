"""Labelled gaze from either of its two homes: a store, or a fixation table."""

from pathlib import Path

from gazear.records.errors import InputError
from gazear.records.session import Session
from gazear.relevance.choice.viewing import Viewing, viewings_of
from gazear.relevance.fixation_table import read_trials
from gazear.store.store import Store


def is_store(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(15) == b"SQLite format 3"
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Give a store or a fixation table.") from None


def read_sessions(path: str | Path) -> list[Session]:
    if is_store(Path(path)):
        return Store(path).sessions()
    return [session for trial in read_trials(Path(path)) for session in trial.sessions()]


def read_viewings(path: str | Path) -> list[Viewing]:
    if is_store(Path(path)):
        return viewings_of(Store(path).sessions())
    return [trial.viewing() for trial in read_trials(Path(path))]
