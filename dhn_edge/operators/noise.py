"""The sensor noise of each picture in a batch (paper, section 4.1)."""

import math

import cv2
import numpy as np

from dhn_edge.arrays import Floats

# Rounding to whole grey levels is noise too. The floor also keeps every later division finite.
ROUNDING_NOISE = 0.3
_FLAT_SHARE = 0.1
_SECOND_DIFFERENCE = np.array([1, -2, 1], np.float32)
_RESPONSE_TO_SIGMA = math.sqrt(math.pi / 2) / 6
_SMOOTH = np.array([1, 2, 1], np.float32)
_DIFFERENCE = np.array([-1, 0, 1], np.float32)
_CLIPPED_RANK = np.float32(1e6)


def estimate_noise(grey: Floats) -> Floats:
    """Standard deviation of the noise, in grey levels, for grey pictures (N, H, W) in 0-255. Returns (N,).

    It is read from the flattest tenth of each picture, where a second difference sees noise and little else.
    """
    count, height, width = grey.shape
    tall = grey.reshape(-1, width)
    response = np.abs(cv2.sepFilter2D(tall, -1, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE))
    slope = np.abs(cv2.sepFilter2D(tall, -1, _DIFFERENCE, _SMOOTH))
    slope += np.abs(cv2.sepFilter2D(tall, -1, _SMOOTH, _DIFFERENCE))
    # Clipped pixels look flat and free of noise, whatever the sensor did.
    slope[(tall < 0.5) | (tall > 254.5)] = _CLIPPED_RANK

    # The rim is dropped: there the filters reach into the next picture of the stack.
    slope = slope.reshape(count, height, width)[:, 1:-1, 1:-1].reshape(count, -1)
    response = response.reshape(count, height, width)[:, 1:-1, 1:-1].reshape(count, -1)
    rank = int(slope.shape[1] * _FLAT_SHARE)
    flat = (slope <= np.partition(slope, rank, axis=1)[:, rank, None]).astype(np.float32)
    mean_response = np.einsum("np,np->n", response, flat) / flat.sum(axis=1)
    return np.maximum(mean_response * _RESPONSE_TO_SIGMA, ROUNDING_NOISE)
