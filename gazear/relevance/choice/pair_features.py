"""The 30 features of Lopez, Revel, Lingrand and Precioso, "One Gaze Is Worth Ten Thousand (Key-)Words"."""

import math
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gazear.records.units import Array

_DISPERSION_DEG, _SHORTEST_MS = 0.6, 120
RUNNING_MEANS_MS = (800, 960)

NAMES = (
    "sample count",
    *(f"largest pupil {side}" for side in ("left", "right")),
    "fixation count",
    "fixation share",
    *(f"spread of gaze in {axis}, {where}" for where in ("left", "right", "both") for axis in "xy"),
    "mean distance between fixations",
    *(f"spread of fixations in {axis}, {where}" for where in ("left", "right", "both") for axis in "xy"),
    "first picture seen",
    "last picture seen",
    "picture with the largest pupil",
    "first picture fixated",
    "last picture fixated",
    "first fixation's duration",
    "last fixation's duration",
    "fixations in the first visit",
    "fixations in the last visit",
    "total fixation duration",
    "fixations left",
    "fixations right",
    # These are not among the 30.
    "mean x",
    "mean y",
    *(f"mean x by {at_ms} ms" for at_ms in RUNNING_MEANS_MS),
)

# By the paper's numbers, which start at 1.
SUBSETS = {
    "alpha": list(range(1, 31)),
    "beta": [number for number in range(1, 31) if number != 20],
    "gamma": [number for number in range(1, 31) if number not in (20, 23)],
    "delta": [number for number in range(1, 33) if number not in (20, 23)],
    "means": [33, 34],
}


class PairGaze(NamedTuple):
    """Gaze on two pictures. x and y run from 0 to 1 over the screen, so x below 0.5 is the left picture."""

    samples: Array
    """Rows of time in ms from the pictures' appearing, x, y and pupil size (NaN if unknown)."""
    fixations: Array
    """Rows of start and end in ms, x and y."""

    @classmethod
    def from_samples(cls, samples: Array, screen_deg: tuple[float, float]) -> "PairGaze":
        """Fixations are found as the paper does: a dispersion under 0.6° for at least 120 ms."""
        fixations, first, degrees = [], 0, samples[:, 1:3] * screen_deg
        while first < len(samples):
            last = first
            while last + 1 < len(samples) and np.ptp(degrees[first : last + 2], axis=0).max() < _DISPERSION_DEG:
                last += 1
            if samples[last, 0] - samples[first, 0] >= _SHORTEST_MS:
                fixations.append([samples[first, 0], samples[last, 0], *samples[first : last + 1, 1:3].mean(0)])
                first = last
            first += 1
        return cls(samples, np.reshape(fixations, (-1, 4)))

    def until(self, at_ms: float) -> "PairGaze":
        begun = self.fixations[self.fixations[:, 0] < at_ms]
        return PairGaze(
            self.samples[self.samples[:, 0] <= at_ms], np.minimum(begun, [math.inf, at_ms, math.inf, math.inf])
        )


def pair_features(gaze: PairGaze) -> Array:
    """In the order of `NAMES`. A picture is 0 for left and 1 for right; with no data, 0.5."""
    times_ms, places, pupils = gaze.samples[:, 0], gaze.samples[:, 1:3], np.nan_to_num(gaze.samples[:, 3])
    spots, durations_ms = gaze.fixations[:, 2:], gaze.fixations[:, 1] - gaze.fixations[:, 0]
    seen_right, fixated_right = places[:, 0] >= 0.5, spots[:, 0] >= 0.5
    visits = [len(list(run)) for _, run in groupby(fixated_right.tolist())]
    count = len(spots)
    # A saccade is a stretch of samples between fixations, or a direct jump from one to the next.
    saccades = (
        count - 1 + (times_ms[0] < gaze.fixations[0, 0]) * 1 + (times_ms[-1] > gaze.fixations[-1, 1]) * 1
        if count and len(times_ms)
        else 1
    )

    def spreads(points: Array, right: Array) -> list[float]:
        return [
            side
            for part in (points[~right], points[right], points)
            for side in (np.ptp(part, axis=0) if len(part) else (0, 0))
        ]

    def ends(values: Array | list[int], default: float) -> tuple[float, float]:
        return (values[0], values[-1]) if len(values) else (default, default)

    def mean(values: Array) -> float:
        return float(values.mean()) if len(values) else 0.5

    return np.array(
        [
            len(times_ms),
            pupils[~seen_right].max(initial=0),
            pupils[seen_right].max(initial=0),
            count,
            count / (count + saccades),
            *spreads(places, seen_right),
            np.linalg.norm(np.diff(spots, axis=0), axis=1).mean() if count > 1 else 0,
            *spreads(spots, fixated_right),
            *ends(seen_right, 0.5),
            seen_right[pupils.argmax()] if pupils.any() else 0.5,
            *ends(fixated_right, 0.5),
            *ends(durations_ms, 0),
            *ends(visits, 0),
            durations_ms.sum(),
            count - fixated_right.sum(),
            fixated_right.sum(),
            mean(places[:, 0]),
            mean(places[:, 1]),
            *(mean(places[times_ms <= at_ms, 0]) for at_ms in RUNNING_MEANS_MS),
        ],
        float,
    )
