"""From a squared Mahalanobis distance under H0 to how sure it is, in 0-1, that a pixel shows more than noise."""

import math

import numpy as np

from dhn_edge.arrays import Floats

# Pure noise has a mean squared distance of 1 for each degree of freedom, which this maps to 0.07.
_NOISE_MULTIPLE = 14.0
# Appendix C.3: where H0's range of noncentrality ends and the alternative's begins, and where that one ends.
_FIXED_SPLITS = np.array([0.0, 100.0, 1000.0, 0.0])
_SPLITS_IN_MEDIANS = np.array([0.0, 0.0, 0.0, 0.5])
_END_IN_MEDIANS = 1.75


def edge_confidence(scatter: Floats, noise_variance: Floats, degrees_of_freedom: int) -> Floats:
    """For a squared distance of `scatter / noise_variance`. Its scale is fixed by the noise model alone.

    The paper sets its scale from the picture's own median, so that half of a blank wall counts as signal.
    """
    return 1 - np.exp(scatter / (noise_variance * (-_NOISE_MULTIPLE * degrees_of_freedom)))


def bayesian_confidence(squared_distance: Floats, degrees_of_freedom: int, null_prior: float) -> Floats:
    """Equation 1 for pictures (N, pixels), averaged over appendix C.3's four splits."""
    median = np.median(squared_distance, axis=1)[:, None, None].astype(np.float64)
    split = _FIXED_SPLITS[:, None] + _SPLITS_IN_MEDIANS[:, None] * median
    null_mean, null_variance = mixture_moments(degrees_of_freedom, np.zeros(1), split)
    mean, variance = mixture_moments(degrees_of_freedom, split, _END_IN_MEDIANS * median)

    # Two Gaussian likelihoods give log odds that are a parabola in the distance.
    square = (1 / null_variance - 1 / variance) / 2
    linear = mean / variance - null_mean / null_variance
    constant = (null_mean**2 / null_variance - mean**2 / variance + np.log(null_variance / variance)) / 2
    constant += math.log((1 - null_prior) / null_prior)
    # Its falling arm comes from the Gaussians' tails, not from the hypotheses, so it is held level at the vertex.
    vertex = np.divide(-linear, 2 * square, out=np.zeros_like(linear), where=square != 0)
    distance = np.maximum(squared_distance[:, None], np.where(square > 0, vertex, 0))
    np.minimum(distance, np.where(square < 0, vertex, np.inf), out=distance)
    log_odds = (square * distance + linear) * distance + constant
    return 0.5 + 0.5 * np.tanh(log_odds.astype(np.float32) / 2).mean(axis=1)


def mixture_moments(degrees_of_freedom: int, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Mean and variance of a chi-squared variable whose noncentrality is uniform in a range: equations 5 and 6."""
    return degrees_of_freedom + (low + high) / 2, 2 * degrees_of_freedom + 2 * (low + high) + (high - low) ** 2 / 12
