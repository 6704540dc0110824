"""Logistic regression that starts from a prior's opinion, and leaves it only on evidence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from gazear.records.units import Array

_VARIANCES = (0.001, 0.004, 0.016, 0.064, 0.25)
_RELUCTANCE = 2.5
"""Nats of evidence that any departure has to earn; with a handful of labels, several times that."""
_FEW = 2000


class Fit(NamedTuple):
    weights: Array
    precision: Array
    log_evidence: float


def fit_logistic(
    inputs: Array, labels: Array, counts: Array, offsets: Array, variances: Array, start: Array | None = None
) -> Fit:
    """The posterior mode of weights with zero-mean Gaussian priors. A row counts `counts` times."""

    def log_posterior(weights: Array) -> float:
        logits = offsets + inputs @ weights
        return float(counts @ (labels * logits - np.logaddexp(0, logits)) - (weights**2 / variances).sum() / 2)

    weights = np.zeros(len(variances)) if start is None else start
    best = log_posterior(weights)
    for _ in range(50):
        predicted = expit(offsets + inputs @ weights)
        precision = inputs.T * (counts * predicted * (1 - predicted)) @ inputs + np.diag(1 / variances)
        step = np.linalg.solve(precision, inputs.T @ (counts * (labels - predicted)) - weights / variances)
        # Newton overshoots where the prior's opinion is far from the labels'.
        while (reached := log_posterior(weights + step)) < best and abs(step).max() > 1e-9:
            step = step / 2
        weights, gain, best = weights + step, reached - best, reached
        if gain < 1e-4:
            break
    return Fit(weights, precision, best - (np.linalg.slogdet(precision)[1] + np.log(variances).sum()) / 2)


def fit_departure(
    inputs: Array, labels: Array, counts: Array, offsets: Array, bias_variance: float, groups: Sequence[int] = ()
) -> Array:
    """A bias, then a weight per input, averaged by their evidence over priors from "no weights at all" to loose.

    With few labels, each group of inputs (given by its length) is also tried alone,
    so that the rest do not drown it.
    """
    inputs, fits = np.column_stack([np.ones(len(inputs)), inputs]), []
    everything = np.arange(1, inputs.shape[1])
    alone = np.split(everything, np.cumsum(groups)[:-1]) if groups and counts.sum() < _FEW else []
    for columns, variances in [
        (everything[:0], (1,)),
        (everything, _VARIANCES),
        *((own, _VARIANCES[2:]) for own in alone),
    ]:
        used, start = np.append(0, columns), None
        for variance in variances:
            prior = np.append(bias_variance, np.full(len(columns), variance))
            start, _, log_evidence = fit_logistic(inputs[:, used], labels, counts, offsets, prior, start)
            weights = np.zeros(inputs.shape[1])
            weights[used] = start
            fits.append((weights, log_evidence - _RELUCTANCE * (1 + (30 / counts.sum()) ** 2) * bool(len(columns))))
    averaged: Array = softmax([evidence for _, evidence in fits]) @ np.array([weights for weights, _ in fits])
    return averaged
