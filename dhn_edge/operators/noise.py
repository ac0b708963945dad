"""The sensor noise of each picture in a batch (paper, section 4.1)."""

import math

import numpy as np

from dhn_edge.arrays import Floats

# Rounding to whole grey levels is noise too. The floor also keeps every later division finite.
ROUNDING_NOISE = 0.3
_FLAT_SHARE = 0.1
_RESPONSE_TO_SIGMA = math.sqrt(math.pi / 2) / 6
_CLIPPED_RANK = np.float32(1e6)


def estimate_noise(grey: Floats) -> Floats:
    """Standard deviation of the noise, in grey levels, for grey pictures (N, H, W) in 0-255. Returns (N,).

    It is read from the flattest tenth of each picture, where a second difference sees noise and little else.
    """
    count, height, width = grey.shape
    # Written out on the flattened stack, the 3x3 filters share their sums, and have none of a filter call's set-up.
    pixels = grey.reshape(-1)
    left, twice, right = pixels[:-2], pixels[1:-1] * 2, pixels[2:]
    sides = left + right
    curve, smooth, step = sides - twice, sides + twice, right - left
    above, level, below = slice(None, -2 * width), slice(width, -width), slice(2 * width, None)
    response = np.abs(curve[above] + curve[below] - curve[level] * 2)
    slope = np.abs(step[above] + step[below] + step[level] * 2) + np.abs(smooth[below] - smooth[above])
    # Clipped pixels look flat and free of noise, whatever the sensor did.
    np.putmask(slope, np.abs(twice[level] - 255) > 254, _CLIPPED_RANK)

    # The rim is dropped: there the filters reach into the next row or picture.
    shape, strides = (count, height - 2, width - 2), grey.strides
    slope = np.ndarray(shape, grey.dtype, slope, strides=strides).reshape(count, 1, -1)
    response = np.ndarray(shape, grey.dtype, response, strides=strides).reshape(count, -1, 1)
    rank = int(slope.shape[2] * _FLAT_SHARE)
    ranked = slope.copy()
    ranked.partition(rank)
    flat = (slope <= ranked[..., rank, None]).astype(np.float32)
    mean_response = (flat @ response).ravel() / np.add.reduce(flat, axis=2).ravel()
    return np.maximum(mean_response * _RESPONSE_TO_SIGMA, ROUNDING_NOISE)
