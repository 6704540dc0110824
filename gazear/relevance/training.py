"""From labelled sessions to a model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from gazear.records.errors import InputError, TrainingError
from gazear.records.session import Session
from gazear.relevance.models.auto import AutoModel
from gazear.relevance.models.dwell import DwellModel
from gazear.relevance.models.paper import GaussianProcess, SupportVectorMachine

Model: TypeAlias = AutoModel | DwellModel | GaussianProcess | SupportVectorMachine
FITTERS: dict[str, Callable[[Sequence[Session]], Model]] = {
    "auto": AutoModel.fit,
    "dwell": DwellModel.fit,
    "gp": GaussianProcess.fit,
    "svm": SupportVectorMachine.fit,
}
_FEWEST = 4


class Training(NamedTuple):
    model: Model
    kind: str
    relevant: int
    irrelevant: int

    def __str__(self) -> str:
        return f"Trained the '{self.kind}' model on {self.relevant:,} relevant and {self.irrelevant:,} other sessions."


def train(sessions: Sequence[Session], kind: str = "auto") -> Training:
    """Unlabelled sessions are left out."""
    if kind not in FITTERS:
        raise InputError(f"unknown kind of relevance model '{kind}'. Choose from {', '.join(FITTERS)}.")
    labelled = [session for session in sessions if session.label is not None]
    relevant = sum(bool(session.label) for session in labelled)
    if len(labelled) < _FEWEST or relevant in (0, len(labelled)):
        raise TrainingError(
            f"training needs at least {_FEWEST} labelled sessions, some relevant and some not, and there are "
            f"{relevant} and {len(labelled) - relevant}. In manual mode, press for some objects but not for others; "
            "in a table, fill in the label column."
        )
    return Training(FITTERS[kind](labelled), kind, relevant, len(labelled) - relevant)
