"""Local binary patterns of radius 1, and their distance from a flat patch (paper, section 4.2)."""

from functools import cache

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Floats, Integers

NEIGHBOURS = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))
DEGREES_OF_FREEDOM = len(NEIGHBOURS)
UNDECIDED = 128
_WINDOW = (3, 3)


def local_variance(grey: Floats) -> Floats:
    """Variance of each 3x3 window of grey pictures (N, H, W). The rim of each picture is not meaningful."""
    tall = grey.reshape(-1, grey.shape[2])
    mean = cv2.blur(tall, _WINDOW)
    return cv2.absdiff(cv2.blur(tall * tall, _WINDOW), mean * mean).reshape(grey.shape)


def squared_distance_from_flat(variance: Floats, noise: Floats) -> Floats:
    """Mahalanobis distance under H0, "this patch is flat". Equation 13, inverted, is the window's scatter."""
    return variance * ((len(NEIGHBOURS) + 1) / np.square(noise))[:, None, None]


def comparison_planes(grey: Floats, gain: Floats) -> Bytes:
    """Each neighbour's comparison with the centre, as (N, H - 2, W - 2, 8).

    255 is "brighter", 0 is "darker", and a difference smaller than 1 / `gain` lies between, with 128 for a tie.
    """
    count, height, width = grey.shape
    # In the flattened stack a neighbour is a fixed offset away, so each plane is one contiguous run of it.
    centre = width + 1
    length = grey.size - 2 * centre
    runs: Floats = np.ndarray((2 * centre + 1, length), grey.dtype, grey, strides=(grey.itemsize, grey.itemsize))
    differences = runs[_offsets(width)]
    differences -= runs[centre]
    differences *= gain.reshape(-1)[centre:-centre]
    planes = cv2.convertScaleAbs(np.maximum(differences, -1, out=differences), alpha=UNDECIDED, beta=UNDECIDED)
    depth = len(NEIGHBOURS)
    strides = (height * width * depth, width * depth, depth, 1)
    return np.ndarray((count, height - 2, width - 2, depth), np.uint8, cv2.transpose(planes), strides=strides).copy()


@cache
def _offsets(width: int) -> Integers:
    return np.array([(1 + down) * width + 1 + right for down, right in NEIGHBOURS])
