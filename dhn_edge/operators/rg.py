"""Normalised rg colour, its illumination correction and its distance from grey (paper, section 4.2)."""

import cv2
import numpy as np

from dhn_edge.arrays import Floats

GREY = 1 / 3
DEGREES_OF_FREEDOM = 2
_NEAR_GREY = 0.05
# What the illumination correction leaves of a tint, in rg units. Without it a clean, faintly tinted wall is "colour".
_RESIDUAL_TINT = 0.004
# One grey level is added to each channel, so that black comes out as grey.
_BLACK_LEVEL = np.float32(1)


def chromaticity(bgr: Floats) -> tuple[Floats, Floats]:
    """For BGR pictures (N, H, W, 3): r and g as (2, N, H * W), and the sum of the channels as (N, H * W)."""
    planes = cv2.transpose(bgr.reshape(-1, 3)).reshape(3, len(bgr), -1) + _BLACK_LEVEL
    intensity = planes[0] + planes[1] + planes[2]
    return planes[:0:-1] / intensity, intensity


def correct_illumination(rg: Floats) -> Floats:
    """Scale r and g of each picture so that its nearly grey pixels become grey on average."""
    red, green = np.abs(rg - GREY)
    near_grey = (np.maximum(red, green) < _NEAR_GREY).astype(np.float32)
    # One perfectly grey pixel is counted in, so that a picture with no grey in it is left alone.
    total = np.add.reduce(rg * near_grey, axis=2, keepdims=True, initial=GREY)
    return rg * (np.add.reduce(near_grey, axis=1, keepdims=True, initial=1) * GREY / total)


def squared_distance_from_grey(tint: Floats, intensity: Floats, channel_noise: Floats) -> Floats:
    """Mahalanobis distance of `tint` (rg minus 1/3) under H0, "this pixel is grey".

    This is equation 8 inverted at r = g = 1/3, for equal noise (N,) in the three channels.
    """
    red, green = tint
    variance = np.square(channel_noise[:, None] / intensity) + _RESIDUAL_TINT**2
    return 2 * (red * (red + green) + green * green) / variance
