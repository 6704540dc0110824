"""An evaluation's figures, and what follows from them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import wilcoxon

from gazear.records.units import Array
from gazear.relevance.evaluation.methods import MODELS, PRIOR

MEASURES = ("accuracy", "AUC", "F1")
MOST_FALSE_PER_MINUTE = 1.0
THRESHOLDS = np.round(np.arange(0.05, 0.96, 0.05), 2)
_FEWEST_SPLITS = 6


class Operation(NamedTuple):
    """What the default model would do live at these settings, without cooldowns."""

    delay_s: float
    threshold: float
    precision: float
    recall: float
    false_per_minute: float


def calibration(probabilities: Array, labels: Array) -> tuple[Array, float]:
    """Rows of mean prediction, share relevant and count, by tenths; and the expected calibration error."""
    tenths = np.minimum(probabilities * 10, 9).astype(int)
    rows = np.array(
        [
            (probabilities[tenths == n].mean(), labels[tenths == n].mean(), (tenths == n).sum())
            for n in np.unique(tenths)
        ]
    )
    return rows, float(abs(rows[:, 0] - rows[:, 1]) @ rows[:, 2] / len(labels))


@dataclass(frozen=True, eq=False)
class Evaluation:
    method: str
    sessions: int
    relevant: int
    people: int
    minutes: float
    delays_s: list[float]
    measures: dict[str, Array]
    """By method: (split, delay, measure)."""
    scores: dict[str, Array]
    """By method: (delay, test session), with all splits' test sets in a row, as in `labels` and `durations_s`."""
    labels: Array
    durations_s: Array
    window_aucs: Array
    dwell_threshold_s: float

    @property
    def splits(self) -> int:
        return len(self.window_aucs)

    def auc(self, name: str) -> float:
        """On whole sessions, averaged over the splits."""
        return float(self.measures[name][:, -1, 1].mean())

    def p_value(self, name: str, baseline: str, measure: str = "AUC", delay: int = -1) -> float:
        """Wilcoxon's signed-rank test over the splits, of `name` being better."""
        ours, theirs = (self.measures[each][:, delay, MEASURES.index(measure)] for each in (name, baseline))
        gains = (ours - theirs)[abs(ours - theirs) > 1e-12]
        return float(wilcoxon(gains, alternative="greater").pvalue) if len(gains) else 1.0

    def beats_prior(self, name: str) -> bool:
        return self.auc(name) > self.auc(PRIOR) + 0.005 and self.p_value(name, PRIOR) < 0.05

    def verdict(self) -> list[str]:
        lines = []
        for name in MODELS:
            figures = f"AUC {self.auc(name):.3f} against {self.auc(PRIOR):.3f}, p = {self.p_value(name, PRIOR):.2g}"
            outcome = "beats" if self.beats_prior(name) else "does not beat"
            lines.append(f"'{name}' {outcome} simply adding up dwell time ({figures}).")
        if "objects" not in self.method:
            lines.append("The test objects were also in training. Use --split objects to see how it does on new ones.")
        if self.splits < _FEWEST_SPLITS:
            lines.append(
                f"With only {self.splits} splits, a real gain is hard to tell from chance. More people would help."
            )
        if best := self.suggestion():
            lines.append(
                f"Suggested for 'auto': --delay {best.delay_s:g} --threshold {best.threshold:g}. It would fire for "
                f"{best.recall:.0%} of the relevant sessions and be right {best.precision:.0%} of the time, with "
                f"{best.false_per_minute:.1f} false triggers a minute."
            )
        else:
            lines.append(
                f"No setting clearly beats guessing with under {MOST_FALSE_PER_MINUTE:g} false trigger a minute."
            )
        return lines

    def operations(self) -> list[Operation]:
        """A session fires if it lasts the delay, and reaches the threshold then or at any later delay."""
        peaks = np.maximum.accumulate(self.scores["auto"][::-1])[::-1]
        per_minute, found = self.sessions / len(self.labels) / self.minutes, []
        for delay_s, peak in zip(self.delays_s[:-1], peaks, strict=False):
            for threshold in THRESHOLDS.tolist():
                fired = self.labels[(peak >= threshold) & (self.durations_s >= delay_s)]
                shares = fired.sum() / max(len(fired), 1), fired.sum() / self.labels.sum(), (~fired).sum() * per_minute
                found.append(Operation(delay_s, threshold, *map(float, shares)))
        return found

    def suggestion(self) -> Operation | None:
        """The shortest delay whose F1 is within 0.02 of the best, among settings with few false triggers."""
        # Firing on everything is no use, however rare sessions are.
        worthwhile = self.labels.mean() + 0.2 * (1 - self.labels.mean())
        f1s = {
            each: 2 / (1 / each.precision + 1 / each.recall)
            for each in self.operations()
            if each.precision >= worthwhile and each.false_per_minute <= MOST_FALSE_PER_MINUTE
        }
        good = [each for each, f1 in f1s.items() if f1 >= max(f1s.values()) - 0.02]
        return min(good, key=lambda each: (each.delay_s, -f1s[each]), default=None)
