"""Local binary patterns, and their distance from a flat patch (paper, section 4.2)."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.operators.windows import NEIGHBOURS, Windows

UNDECIDED = 128
WINDOW_PIXELS = len(NEIGHBOURS) + 1
_WINDOW_MEAN = np.full(len(NEIGHBOURS), 1 / WINDOW_PIXELS, np.float32)


def ring_differences(grey: Floats, radius: int, points: int) -> Floats:
    """Neighbour minus centre for grey pictures (N, H, W), as (N, points, H * W). Edge pixels repeat outward.

    The neighbours are the whole pixels nearest to a circle, anticlockwise from three o'clock.
    """
    angles = np.arange(points) * (2 * np.pi / points)
    # Rounding twice sends every point that lies halfway between two pixels the same way.
    rows, columns = radius + (radius * np.array([-np.sin(angles), np.cos(angles)])).round(6).round().astype(int)
    padded = np.pad(grey, ((0, 0), (radius, radius), (radius, radius)), mode="edge")
    neighbours = sliding_window_view(padded, grey.shape[1:], axis=(1, 2))[:, rows, columns]
    neighbours -= grey[:, None]
    return neighbours.reshape(len(grey), points, -1)


def decimal_code(differences: Floats) -> Floats:
    """Bit i is set where neighbour i is at least the centre. The number is scaled into 0-0.5."""
    place_values = 2.0 ** np.arange(differences.shape[1])
    return (place_values / (2 * place_values.sum())).astype(np.float32) @ (differences >= 0).astype(np.float32)


def ring_distance_from_flat(differences: Floats, noise: Floats) -> Floats:
    """Squared Mahalanobis distance under H0, "this patch is flat": equation 13, inverted in closed form."""
    squares = np.einsum("npi,npi->ni", differences, differences)
    return (squares - np.square(differences.sum(axis=1)) / (differences.shape[1] + 1)) / np.square(noise)[:, None]


def window_variance(windows: Windows) -> Floats:
    """The variance (N, P) of each 3x3 window. Times 9 over the noise's, it is `ring_distance_from_flat` at radius 1."""
    mean = windows.filtered(_WINDOW_MEAN)
    mean_square = _WINDOW_MEAN @ np.square(windows.differences).transpose(1, 0, 2)
    return mean_square - mean * mean


def comparison_planes(windows: Windows, gain: Floats) -> Bytes:
    """Each neighbour's comparison with the centre, as (N * P, 8). This uses up the windows' differences.

    255 is "brighter", 0 is "darker", and a difference smaller than 1 / `gain` lies between, with 128 for a tie.
    """
    scaled = np.multiply(windows.differences, gain, out=windows.differences).reshape(len(NEIGHBOURS), -1)
    return cv2.transpose(cv2.addWeighted(scaled, UNDECIDED, scaled, 0, UNDECIDED, dtype=cv2.CV_8U))
