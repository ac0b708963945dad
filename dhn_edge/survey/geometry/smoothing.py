"""A Kalman smoother for a vehicle's path, which finds out for itself how noisy the fixes are.

Points are complex numbers, east + i north, in metres. The state is position, velocity and acceleration, driven by
white jerk. Both axes have the same model, and so share one covariance.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from dhn_edge.arrays import Floats

type Points = NDArray[np.complex128]

# Each pair of a fix's scatter (m) and the jerk's density (m²/s⁵) is tried, and the likeliest is used.
_SCATTER, _JERK = np.array(list(itertools.product((0.03, 0.12, 0.4, 1, 2, 3.2, 5, 9), (0.02, 0.3, 4)))).T
# A few fixes fit any model. Noise is then the safer explanation, and wild driving needs evidence.
_LOG_PRIOR = 0.2 * np.log(_SCATTER) - 0.5 * np.log(np.maximum(_JERK, 0.3))
_FIRST_VARIANCES = np.diag([1e4, 30.0**2, 1.5**2])
_POWERS = np.array([[5, 4, 3], [4, 3, 2], [3, 2, 1]])
_DIVISORS = np.array([[20, 8, 6], [8, 3, 2], [6, 2, 1]])


def smooth(times: Floats, points: Points) -> tuple[Points, Floats]:
    """Position and velocity (N, 2) at each time, and their standard errors along one axis. NaN stands for no fix."""
    steps = np.diff(times, prepend=times[0])
    motions = np.eye(3) + np.eye(3, k=1) * steps[:, None, None] + np.eye(3, k=2) * steps[:, None, None] ** 2 / 2
    noises = steps[:, None, None] ** _POWERS / _DIVISORS
    likeliest = int(np.argmax(_LOG_PRIOR + _filter(points, motions, noises, _SCATTER, _JERK, None)))
    kept: list[tuple[Points, Floats]] = []
    _filter(points, motions, noises, _SCATTER[[likeliest]], _JERK[[likeliest]], kept)
    states, covariances = (np.array(each) for each in zip(*kept, strict=True))

    # Rauch, Tung and Striebel's backward pass.
    carried = motions[1:] @ covariances[:-1]
    predicted = carried @ motions[1:].mT + _JERK[likeliest] * noises[1:]
    gains = np.linalg.solve(predicted, carried).mT
    for index in reversed(range(len(gains))):
        gain = gains[index]
        states[index] += gain @ (states[index + 1] - motions[index + 1] @ states[index])
        covariances[index] += gain @ (covariances[index + 1] - predicted[index]) @ gain.T
    return states[:, :2], np.sqrt(np.abs(covariances[:, (0, 1), (0, 1)]))


def _filter(
    points: Points,
    motions: Floats,
    noises: Floats,
    scatters: Floats,
    jerks: Floats,
    kept: list[tuple[Points, Floats]] | None,
) -> Floats:
    """The log-likelihood of each of several models, run side by side. The first one's steps go into `kept`."""
    states = np.tile(np.array([points[np.isfinite(points)][0], 0, 0]), (len(jerks), 1))
    covariances = np.tile(_FIRST_VARIANCES, (len(jerks), 1, 1))
    likelihoods = np.zeros(len(jerks))
    for point, motion, noise in zip(points.tolist(), motions, noises, strict=True):
        states = states @ motion.T
        covariances = motion @ covariances @ motion.T + jerks[:, None, None] * noise
        if point == point:
            surprise, variance = point - states[:, 0], covariances[:, 0, 0] + scatters**2
            gains = covariances[:, 0] / variance[:, None]
            states = states + gains * surprise[:, None]
            covariances = covariances - gains[:, :, None] * covariances[:, None, 0]
            likelihoods -= np.log(variance) + np.abs(surprise) ** 2 / variance / 2
        if kept is not None:
            kept.append((states[0], covariances[0]))
    return likelihoods
