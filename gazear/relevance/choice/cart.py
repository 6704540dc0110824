"""The second paper's decision tree: which of two pictures is the target."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gazear.records.errors import InputError, TrainingError
from gazear.records.session import Fixation
from gazear.records.units import MILLISECOND_NS
from gazear.relevance.choice.pair_features import NAMES, SUBSETS, PairGaze, pair_features
from gazear.relevance.choice.viewing import Viewing

_SAMPLE_MS = 1000 / 60
_LONGEST_MS = 600_000
_FEWEST = 4


class Node(NamedTuple):
    """A leaf has `below` and `above` of -1."""

    feature: int
    threshold: float
    below: int
    above: int
    right: float
    """The chance that the right picture is the target."""


class Layout(NamedTuple):
    """How a table's objects are placed on the screen."""

    sides: tuple[str, str] | None = None
    """The left and right object, if they are the same two in every trial."""
    middle_x: float | None = None
    width: float = 1


@dataclass(frozen=True)
class CartModel:
    nodes: tuple[Node, ...]
    layout: Layout = Layout()  # noqa: RUF009

    def right_probability(self, gaze: PairGaze) -> float:
        features, node = pair_features(gaze), self.nodes[0]
        while node.below >= 0:
            node = self.nodes[node.below if features[node.feature] <= node.threshold else node.above]
        return node.right

    def preferences(self, viewing: Viewing) -> dict[str, float]:
        if not viewing.sessions:
            return {}
        gaze, (left, right) = _on_screen(viewing, self.layout)
        chance = self.right_probability(gaze)
        return {name: share for name, share in ((left, 1 - chance), (right, chance)) if name}

    def rules(self) -> str:
        return "\n".join(self._lines(0, ""))

    @classmethod
    def fit_pairs(
        cls, gazes: Sequence[PairGaze], right_is_target: Sequence[bool], subset: str = "alpha"
    ) -> "CartModel":
        """The depth is chosen by cross-validation."""
        from sklearn.model_selection import GridSearchCV, KFold
        from sklearn.tree import DecisionTreeClassifier

        if subset not in SUBSETS:
            raise InputError(f"unknown subset '{subset}'. Choose from {', '.join(SUBSETS)}.")
        if len(gazes) < _FEWEST or len(set(right_is_target)) < 2:
            raise TrainingError(
                f"a tree needs at least {_FEWEST} labelled trials of two objects, with the choice on each side in "
                f"some. There are {len(gazes)}, with {sum(right_is_target)} on the right."
            )
        columns = np.array(SUBSETS[subset]) - 1
        grower = DecisionTreeClassifier(min_samples_leaf=max(len(gazes) // 200, 1), random_state=0)
        search = GridSearchCV(grower, {"max_depth": [1, 2, 3, 4, 6]}, cv=KFold(_FEWEST))
        tree = search.fit(
            np.array([pair_features(gaze) for gaze in gazes])[:, columns], right_is_target
        ).best_estimator_.tree_
        chances = (tree.value[:, 0, 1] * tree.n_node_samples + 1) / (tree.n_node_samples + 2)
        parts = columns[np.maximum(tree.feature, 0)], tree.threshold, tree.children_left, tree.children_right, chances
        return cls(tuple(map(Node, *(part.tolist() for part in parts))))

    @classmethod
    def fit(cls, viewings: Sequence[Viewing], subset: str = "alpha", at_ms: float = math.inf) -> "CartModel":
        """From trials of two objects, as they stood at `at_ms`."""
        layout, gazes, targets = _layout(viewings), [], []
        for viewing in viewings:
            gaze, (left, right) = _on_screen(viewing, layout)
            labels = {session.object.name: session.label for session in viewing.sessions if session.label is not None}
            labels |= dict.fromkeys(viewing.chosen, True)
            if labels and labels.get(left) != labels.get(right):
                gazes.append(gaze.until(at_ms))
                targets.append(labels.get(right, not labels.get(left)))
        if gazes and not any(len(gaze.samples) for gaze in gazes):
            raise TrainingError(f"no trial has any gaze by {at_ms:g} ms. onset_ms must count from each trial's start.")
        return replace(cls.fit_pairs(gazes, targets, subset), layout=layout)

    def _lines(self, index: int, indent: str) -> Iterator[str]:
        node = self.nodes[index]
        if node.below < 0:
            yield f"{indent}{'right' if node.right > 0.5 else 'left'} ({max(node.right, 1 - node.right):.0%})"
            return
        yield f"{indent}if {NAMES[node.feature]} (#{node.feature + 1}) <= {node.threshold:.4g}:"
        yield from self._lines(node.below, indent + "    ")
        yield f"{indent}else:"
        yield from self._lines(node.above, indent + "    ")


def _places(viewing: Viewing) -> dict[str, float]:
    """Each object's mean x, in the order seen; NaN where it is unknown."""
    xs: dict[str, list[float]] = {}
    for session in viewing.sessions:
        known = (
            [] if session.physical_units else [each.x_deg for each in session.fixations if not math.isnan(each.x_deg)]
        )
        xs.setdefault(session.object.name, []).extend(known)
    if len(xs) > 2 or len(viewing.candidates) > 2:
        raise InputError("a 'cart' model compares two objects, and here are more. Use the kind 'choice'.")
    return {name: sum(known) / len(known) if known else math.nan for name, known in xs.items()}


def _layout(viewings: Sequence[Viewing]) -> Layout:
    places = [_places(viewing) for viewing in viewings]
    pairs = np.array(
        [sorted(each.values()) for each in places if len(each) == 2 and not math.isnan(sum(each.values()))]
    )
    if len(pairs):
        left_x, right_x = np.median(pairs, axis=0).tolist()
        return Layout(None, (left_x + right_x) / 2, (right_x - left_x) / 0.7 or 1)
    names = sorted({name for each in places for name in each})
    return Layout((names[0], names[1]) if len(names) == 2 else None)


def _on_screen(viewing: Viewing, layout: Layout) -> tuple[PairGaze, tuple[str, str]]:
    """Fixations as 60 Hz samples, and the left and right object ("" if unknown).

    Without positions each object stands at its side's middle: by the layout's names, or else the first seen is left.
    """
    places, fixations = _places(viewing), list[Fixation]()
    if layout.middle_x is not None and places and not math.isnan(sum(places.values())):
        left, right, *_ = *sorted(places, key=places.__getitem__), ""
        sides = (right, left) if not right and places[left] > layout.middle_x else (left, right)
        fixations = [
            each._replace(x_deg=0.5 + (each.x_deg - layout.middle_x) / layout.width, y_deg=each.y_deg / layout.width)
            for each in viewing.fixations
            if not math.isnan(each.x_deg)
        ]
    else:
        named = layout.sides if layout.sides and set(places) <= set(layout.sides) else places
        left, right, *_ = *list(viewing.candidates or named), "", ""
        sides = left, right
        for session in viewing.sessions:
            fixations += [
                each._replace(x_deg=0.15 if session.object.name == left else 0.85, y_deg=0.5)
                for each in session.fixations
            ]
    rows = np.array(
        [
            (start - viewing.start_ns, end - viewing.start_ns, x, y, pupil or math.nan)
            for start, end, x, y, pupil in fixations
        ]
    ).reshape(-1, 5)
    rows[:, :2] /= MILLISECOND_NS
    samples = [
        (at_ms, *rest)
        for start, end, *rest in rows.tolist()
        for at_ms in np.arange(start, min(max(end, start + 1), start + _LONGEST_MS), _SAMPLE_MS)
    ]
    return PairGaze(np.reshape(samples, (-1, 4)), rows[:, :4]), sides
