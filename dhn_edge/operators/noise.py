"""The sensor noise of each picture in a batch (paper, section 4.1)."""

import math

import cv2
import numpy as np

from dhn_edge.arrays import Floats

# Rounding to whole grey levels is noise too. The floor also keeps every later division finite.
ROUNDING_NOISE = 0.3
_FLAT_SHARE = 0.1
_SECOND_DIFFERENCE = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32)
_RESPONSE_TO_SIGMA = math.sqrt(math.pi / 2) / 6
_SOBEL = np.outer([1, 2, 1], [-1, 0, 1]).astype(np.float32)
_SOBEL_DOWN = _SOBEL.T.copy()
_CLIPPED_RANK = np.float32(1e6)


def estimate_noise(grey: Floats) -> Floats:
    """Standard deviation of the noise, in grey levels, for grey pictures (N, H, W) in 0-255. Returns (N,).

    It is read from the flattest tenth of each picture, where a second difference sees noise and little else.
    """
    count, height, width = grey.shape
    tall = grey.reshape(-1, width)
    response = cv2.filter2D(tall, -1, _SECOND_DIFFERENCE)
    slope = np.abs(cv2.filter2D(tall, -1, _SOBEL))
    slope += np.abs(cv2.filter2D(tall, -1, _SOBEL_DOWN))
    # Clipped pixels look flat and free of noise, whatever the sensor did.
    np.putmask(slope, np.abs(tall - 127.5) > 127, _CLIPPED_RANK)

    # The rim is dropped: there the filters reach into the next picture of the stack.
    slope = slope.reshape(count, height, width)[:, 1:-1, 1:-1].reshape(count, 1, -1)
    response = np.abs(response.reshape(count, height, width)[:, 1:-1, 1:-1]).reshape(count, -1, 1)
    rank = int(slope.shape[2] * _FLAT_SHARE)
    ranked = slope.copy()
    ranked.partition(rank)
    flat = (slope <= ranked[..., rank, None]).astype(np.float32)
    mean_response = (flat @ response).ravel() / np.add.reduce(flat, axis=2).ravel()
    return np.maximum(mean_response * _RESPONSE_TO_SIGMA, ROUNDING_NOISE)
