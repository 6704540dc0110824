"""From labelled sessions to a model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from gazear.records.errors import InputError, TrainingError
from gazear.records.session import Session
from gazear.records.units import Array
from gazear.relevance.dwell_model import DwellModel
from gazear.relevance.gp_model import GaussianProcess

Model: TypeAlias = DwellModel | GaussianProcess
_FITTERS: dict[str, Callable[[Sequence[Session]], Model]] = {
    "dwell": DwellModel.fit,
    "gp": GaussianProcess.fit,
}
KINDS = ("auto", *_FITTERS)
_FEWEST_OF_EACH = 2
_FOLDS = 4
_MOST_COMPARED = 600


class Training(NamedTuple):
    model: Model
    kind: str
    relevant: int
    irrelevant: int

    def __str__(self) -> str:
        return f"Trained a '{self.kind}' model on {self.relevant} pressed and {self.irrelevant} unpressed sessions."


def train(sessions: Sequence[Session], kind: str = "auto") -> Training:
    """Unlabelled sessions are left out. `auto` is `dwell` unless `gp` clearly predicts held-out labels better."""
    if kind not in KINDS:
        raise InputError(f"unknown kind of model '{kind}'. Choose from {', '.join(KINDS)}.")
    labelled = [session for session in sessions if session.label is not None]
    relevant = sum(bool(session.label) for session in labelled)
    if min(relevant, len(labelled) - relevant) < _FEWEST_OF_EACH:
        raise TrainingError(
            f"training needs at least {_FEWEST_OF_EACH} pressed and {_FEWEST_OF_EACH} unpressed sessions, and "
            f"there are {relevant} and {len(labelled) - relevant}. Look around in manual mode, and press for "
            "some objects but not for others."
        )
    if kind == "auto":
        gains = _held_out_errors(labelled, "dwell") - _held_out_errors(labelled, "gp")
        kind = "gp" if gains.mean() > gains.std() / len(gains) ** 0.5 else "dwell"
    return Training(_FITTERS[kind](labelled), kind, relevant, len(labelled) - relevant)


def _held_out_errors(sessions: Sequence[Session], kind: str) -> Array:
    """Squared errors, in folds that each have their share of both labels."""
    ordered = sorted(sessions[-_MOST_COMPARED:], key=lambda session: bool(session.label))
    errors = []
    for fold in range(_FOLDS):
        model = _FITTERS[kind]([session for index, session in enumerate(ordered) if index % _FOLDS != fold])
        errors += [(model.probability(session) - bool(session.label)) ** 2 for session in ordered[fold::_FOLDS]]
    return np.array(errors)
