"""From a feature vector to a logit: the dwell prior, a linear departure from it, and with many labels a network."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazear.records.units import Array
from gazear.relevance.models.dwell import DwellModel
from gazear.relevance.models.logistic import fit_departure

_NETWORK_FROM = 1500
_HIDDEN = 64
_NETWORK_ROWS = 1_200_000
_MOST_SIGMAS = 4


def moments_of_known(features: Array) -> tuple[Array, Array]:
    """Each column's mean and 1 / deviation. One that was never seen to vary gets 0, and so never counts."""
    known = ~np.isnan(features)
    count = np.maximum(known.sum(0), 1)
    mean = np.where(known, features, 0).sum(0) / count
    spread = np.sqrt((np.where(known, features - mean, 0) ** 2).sum(0) / count)
    return mean, np.where(spread > 1e-9, 1 / np.maximum(spread, 1e-9), 0)


def z_scored(features: Array, mean: Array, scale: Array) -> Array:
    """What could not be measured counts as average."""
    scores = (features - mean) * scale
    return np.where(np.isnan(scores), 0, scores)


class Scorer(NamedTuple):
    """The first feature is the log of cumulative dwell."""

    mean: Array
    scale: Array
    slope: float
    bias: float
    weights: Array
    hidden_weights: Array
    hidden_biases: Array
    output_weights: Array

    def standardise(self, features: Array) -> Array:
        """Clipped, so that what is far outside its experience cannot make it certain."""
        return z_scored(features, self.mean, self.scale).clip(-_MOST_SIGMAS, _MOST_SIGMAS)

    def logits(self, features: Array) -> Array:
        inputs = self.standardise(features)
        hidden = np.maximum(inputs @ self.hidden_weights + self.hidden_biases, 0)
        logits: Array = self.slope * features[:, 0] + self.bias + inputs @ self.weights + hidden @ self.output_weights
        return logits

    @classmethod
    def fit(cls, features: Array, labels: Array, counts: Array, groups: Sequence[int] = ()) -> "Scorer":
        prior, width = DwellModel.fit_logs(features[:, 0], labels, counts), features.shape[1]
        nothing = np.zeros(width), np.zeros((width, 0)), np.zeros(0), np.zeros(0)
        scorer = cls(*moments_of_known(features), prior.slope, prior.intercept, *nothing)
        inputs = scorer.standardise(features)
        departure = fit_departure(inputs, labels, counts, scorer.logits(features), 1, groups)
        scorer = scorer._replace(bias=scorer.bias + departure[0], weights=departure[1:])
        return scorer._with_network(inputs, labels, counts) if counts.sum() >= _NETWORK_FROM else scorer

    def _with_network(self, inputs: Array, labels: Array, counts: Array) -> "Scorer":
        """Averaged in, with a share that grows with the number of labels."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        epochs = min(max(_NETWORK_ROWS // len(labels), 4), 40)
        network = MLPClassifier(
            _HIDDEN, alpha=0.3, batch_size=512, learning_rate_init=0.003, max_iter=epochs, random_state=0
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(inputs.astype(np.float32), labels, sample_weight=counts)
        (hidden, output), (hidden_biases, bias) = (
            [each.astype(float) for each in part] for part in (network.coefs_, network.intercepts_)
        )
        share = 0.8 * counts.sum() / (counts.sum() + 4000)
        return self._replace(
            slope=(1 - share) * self.slope,
            bias=(1 - share) * self.bias + share * bias[0],
            weights=(1 - share) * self.weights,
            hidden_weights=hidden,
            hidden_biases=hidden_biases,
            output_weights=share * output[:, 0],
        )
