"""Gaussian process classification with a probit likelihood, by the Laplace approximation."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr

from gazear.records.units import Array


class Posterior(NamedTuple):
    weights: Array
    """The log likelihood's gradient at the mode."""
    precision: Array
    """(K + W⁻¹)⁻¹, with W the log likelihood's curvature there."""

    def probabilities(self, similarities: Array) -> Array:
        """p(y = +1) for rows of kernel values against the training set. The kernel's diagonal is 1."""
        variances = 1 - (similarities @ self.precision * similarities).sum(1)
        probabilities: Array = ndtr(similarities @ self.weights / np.sqrt(1 + np.maximum(variances, 0)))
        return probabilities


def fit_posterior(kernel: Array, labels: Array) -> Posterior:
    """Newton's method on the latent values. It needs no Cholesky factor, so the paper's kernel works too."""
    signs, latent = np.where(labels, 1.0, -1.0), np.zeros(len(labels))
    for _ in range(100):
        hazard = np.exp(-(latent**2) / 2 - math.log(math.tau) / 2 - log_ndtr(signs * latent))
        gradient, curvature = signs * hazard, hazard * (hazard + signs * latent)
        system = np.eye(len(labels)) + curvature[:, None] * kernel
        latent, before = kernel @ np.linalg.solve(system, curvature * latent + gradient), latent
        if abs(latent - before).max() < 1e-9:
            break
    return Posterior(gradient, np.linalg.solve(system, np.diag(curvature)))
