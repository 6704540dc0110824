"""Choice among any number of objects: each is scored on its history, and the scores compete."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from gazear.attention.history import History
from gazear.records.errors import TrainingError
from gazear.records.settings import Settings
from gazear.records.units import Array
from gazear.relevance.choice.viewing import Viewing
from gazear.relevance.features import HISTORY_GROUPS, history_features
from gazear.relevance.models.scorer import Scorer

WIDTH = sum(HISTORY_GROUPS.values()) + 2
_MOMENTS = (0.2, 0.45, 0.75)
_MOST_ROWS = 150_000
_FEWEST = 4


def _candidates(viewing: Viewing) -> tuple[list[str], Array]:
    history = History(Settings().history_half_life_s)
    for session in viewing.sessions:
        history.add(session)
    seen = list(dict.fromkeys(session.object.name for session in viewing.sessions))
    last, rows = viewing.sessions[-1].object.name if seen else None, []
    names = list(dict.fromkeys([*seen, *viewing.candidates]))
    for name in names:
        context = history.context(name, viewing.now_ns)
        rows.append([*history_features(0, context), name == last, context.visits_since == 1])
    return names, np.array(rows).reshape(-1, WIDTH)


@dataclass(frozen=True, eq=False)
class ChoiceModel:
    """Untrained, it goes by cumulative dwell, and at the end by the last look too."""

    during: Scorer | None = None
    at_end: Scorer | None = None

    def preferences(self, viewing: Viewing) -> dict[str, float]:
        names, features = _candidates(viewing)
        if not names:
            return {}
        if scorer := self.at_end if viewing.ended else self.during:
            shares = expit(scorer.logits(features)) + 1e-12
        else:
            shares = softmax(0.7 * features[:, 0] + (1.3 if viewing.ended else 0.3) * features[:, -2])
        return dict(zip(names, (shares / shares.sum()).tolist(), strict=True))

    @classmethod
    def fit(cls, viewings: Sequence[Viewing]) -> "ChoiceModel":
        """Each viewing also teaches how it stood at three earlier moments."""
        usable = [each for each in viewings if 0 < len(each.chosen) < len({look.object.name for look in each.sessions})]
        if len(usable) < _FEWEST:
            raise TrainingError(
                f"a choice model needs at least {_FEWEST} trials in which a chosen object (label 1) and another were "
                f"both looked at, and there are {len(usable)}."
            )
        usable = usable[:: math.ceil(sum(len(each.sessions) for each in usable) / _MOST_ROWS)]
        earlier = [
            each.until(each.start_ns + round(share * (each.now_ns - each.start_ns)))
            for each in usable
            for share in _MOMENTS
        ]
        return cls(_fit(earlier, 1 / len(_MOMENTS)), _fit(usable, 1))


def _fit(viewings: Sequence[Viewing], count: float) -> Scorer | None:
    blocks, labels = [], []
    for viewing in viewings:
        names, features = _candidates(viewing)
        if len(names) > 1 and (chosen := viewing.chosen):
            blocks.append(features)
            labels += [name in chosen for name in names]
    return Scorer.fit(np.vstack(blocks), np.array(labels), np.full(len(labels), count)) if blocks else None
