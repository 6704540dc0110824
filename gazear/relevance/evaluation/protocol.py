"""The first paper's evaluation: every method, at every delay, over many splits."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from sklearn.metrics import roc_auc_score

from gazear.records.errors import InputError, TrainingError
from gazear.records.session import Session
from gazear.records.units import SECOND_NS, Array, to_ns
from gazear.relevance.evaluation import splits
from gazear.relevance.evaluation.methods import BASELINES, MODELS, Methods, Scores
from gazear.relevance.evaluation.result import Evaluation
from gazear.relevance.evaluation.windows import window_auc

MOST_TRAINING, MOST_TEST = 6000, 1200
_DELAYS_S = (0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 9, 12, 18, 25, 40, 60)
_MOST_DELAYS = 6


def evaluate(
    sessions: Sequence[Session],
    split: str = "person",
    *,
    objects: Sequence[str] | None = None,
    seed: int = 0,
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> Evaluation:
    """`split` is "person", "objects" (people and objects both held out) or "random" (the paper's).

    `objects` names what each session's object really is, where that is not its own name.
    """
    kept = [index for index, session in enumerate(sessions) if session.label is not None]
    names = [objects[index] if objects else sessions[index].object.name for index in kept]
    spans: dict[tuple[str, str, str], list[tuple[int, int]]] = {}
    for each in sessions:
        spans.setdefault((each.wearer, each.viewing, each.object.name), []).append((each.start_ns, each.end_ns))
    sessions, random = [sessions[index] for index in kept], np.random.default_rng(seed)
    labels = np.array([bool(session.label) for session in sessions], bool)
    method, parts = _splits(sessions, names, split, random) if sessions else ("", iter(()))
    drawn = [
        (random.permutation(training)[:MOST_TRAINING], random.permutation(test)[:MOST_TEST]) for training, test in parts
    ]
    usable = [pair for pair in drawn if all(0 < labels[part].sum() < len(part) for part in pair) and len(pair[0]) >= 4]
    if not usable:
        raise TrainingError(
            f"with {labels.sum()} relevant and {(~labels).sum()} other sessions, no split has both kinds on both "
            "sides. Label more sessions, or try --split random."
        )
    delays_s, results, windows, thresholds_s = _delays_s(sessions), [], [], []
    for done, (training, test) in enumerate(usable):
        on_progress(done, len(usable))
        known, unknown = [sessions[index] for index in training], [sessions[index] for index in test]
        methods = Methods(known, spans, random)
        results.append([methods.score([_cut(session, delay_s) for session in unknown]) for delay_s in delays_s])
        windows.append(window_auc(known, unknown, random))
        thresholds_s.append(methods.thresholds["dwell threshold"])
    tested = np.concatenate([test for _, test in usable])
    return Evaluation(
        method=method,
        sessions=len(sessions),
        relevant=int(labels.sum()),
        people=len({session.wearer for session in sessions}),
        minutes=_minutes(sessions),
        delays_s=delays_s,
        measures={
            name: np.array(
                [
                    [_measures(at[name], labels[test]) for at in result]
                    for result, (_, test) in zip(results, usable, strict=True)
                ]
            )
            for name in MODELS + BASELINES
        },
        scores={
            name: np.hstack([[at[name].values for at in result] for result in results]) for name in MODELS + BASELINES
        },
        labels=labels[tested],
        durations_s=np.array([sessions[index].duration_s for index in tested]),
        window_aucs=np.array(windows),
        dwell_threshold_s=float(np.median(thresholds_s)),
    )


def _splits(
    sessions: Sequence[Session], objects: Sequence[str], split: str, random: np.random.Generator
) -> tuple[str, Iterator[splits.Split]]:
    people, viewings = [each.wearer for each in sessions], [(each.wearer, each.viewing) for each in sessions]
    if split == "objects":
        return "people and objects held out", splits.by_people_and_objects(people, objects, random)
    if split not in ("person", "random"):
        raise InputError(f"unknown split '{split}'. Choose from person, objects, random.")
    if split == "person" and len(set(people)) > 1:
        return "people held out", splits.by_group(people, splits.PERSON_SPLITS, random)
    if split == "person" and len(set(viewings)) > 1:
        return "viewings held out, since the data names only one person", splits.by_group(
            viewings, splits.PERSON_SPLITS, random
        )
    method = "random 75/25 splits, which share people and so flatter a model"
    return method, splits.by_group(range(len(sessions)), splits.RANDOM_SPLITS, random)


def _delays_s(sessions: Sequence[Session]) -> list[float]:
    """Spread over the range in which most sessions end; infinity stands for the whole session."""
    low_s, high_s = np.percentile([session.duration_s for session in sessions], [10, 95])
    within = [delay_s for delay_s in _DELAYS_S if low_s / 4 <= delay_s <= high_s] or [_DELAYS_S[0]]
    return [*within[:: math.ceil(len(within) / _MOST_DELAYS)], math.inf]


def _cut(session: Session, delay_s: float) -> Session:
    return session if delay_s >= session.duration_s else session.until(session.start_ns + to_ns(delay_s))


def _measures(scores: Scores, labels: Array) -> tuple[float, float, float]:
    """Accuracy, AUC and F1."""
    f1 = 2 * (scores.decisions & labels).sum() / (scores.decisions.sum() + labels.sum())
    return float((scores.decisions == labels).mean()), float(roc_auc_score(labels, scores.values)), float(f1)


def _minutes(sessions: Sequence[Session]) -> float:
    extents: dict[tuple[str, str], tuple[int, int]] = {}
    for each in sessions:
        start_ns, end_ns = extents.get((each.wearer, each.viewing), (each.start_ns, each.end_ns))
        extents[each.wearer, each.viewing] = min(start_ns, each.start_ns), max(end_ns, each.end_ns)
    return max(sum(end_ns - start_ns for start_ns, end_ns in extents.values()), 1) / SECOND_NS / 60
