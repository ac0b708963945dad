"""Each pixel's eight neighbours. The noise estimate and the edge recipe's texture both start from them."""

from typing import NamedTuple

import numpy as np

from dhn_edge.arrays import Floats

NEIGHBOURS = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))  # down and right


class Windows(NamedTuple):
    """For the P pixels of each of N pictures that are not on its rim."""

    centres: Floats  # (N, P)
    differences: Floats  # (8, N, P), neighbour minus centre

    def filtered(self, masks: Floats) -> Floats:
        """The responses (N, M, P) to 3x3 masks that sum to zero, given as their M rows of weights for the neighbours.

        Each picture is a product of its own, which is small enough that BLAS starts no threads for it.
        """
        return masks @ self.differences.transpose(1, 0, 2)


def per_picture(values: Floats) -> Floats:
    """Values (N,) in the form that combines fastest with maps (N, P): NumPy's broadcasting costs more than one map."""
    return values[0] if len(values) == 1 else values[:, None]


def windows_of(grey: Floats) -> Windows:
    """`grey` is (N, H, W) and contiguous."""
    count, height, width = grey.shape
    strides = (*grey.strides[1:], *grey.strides)
    shifted: Floats = np.ndarray((3, 3, count, height - 2, width - 2), grey.dtype, grey, strides=strides)
    pixels = np.empty((len(NEIGHBOURS) + 1, *shifted.shape[2:]), grey.dtype)
    # Clockwise from the top left, and then the centre. Slices are much quicker than an array of indices.
    pixels[:3], pixels[3], pixels[4:7], pixels[7:] = shifted[0], shifted[1, 2], shifted[2, ::-1], shifted[1, :2]
    differences, centres = pixels[:-1].reshape(len(NEIGHBOURS), -1), pixels[-1].reshape(-1)
    differences -= centres
    return Windows(centres.reshape(count, -1), differences.reshape(len(NEIGHBOURS), count, -1))
