"""Local binary patterns of radius 1, and their distance from a flat patch (paper, section 4.2)."""

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Floats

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
    # In the flattened stack a neighbour is a fixed offset away, so each plane is one contiguous subtraction.
    pixels = grey.reshape(-1)
    first, last = width + 1, pixels.size - width - 1
    differences = np.zeros((len(NEIGHBOURS), pixels.size), np.float32)
    centre = pixels[first:last]
    for plane, (down, right) in zip(differences[:, first:last], NEIGHBOURS, strict=True):
        offset = down * width + right
        np.subtract(pixels[first + offset : last + offset], centre, out=plane)
    differences *= gain.reshape(-1)
    planes = cv2.addWeighted(differences, UNDECIDED, differences, 0, UNDECIDED, dtype=cv2.CV_8U)
    return np.ascontiguousarray(cv2.transpose(planes).reshape(count, height, width, -1)[:, 1:-1, 1:-1])
