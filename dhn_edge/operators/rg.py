"""Normalised rg colour, its illumination correction and its distance from grey (paper, section 4.1)."""

import cv2
import numpy as np

from dhn_edge.arrays import Floats

GREY = 1 / 3
DEGREES_OF_FREEDOM = 2
_NEAR_GREY = 0.05
# What the illumination correction leaves of a tint, in rg units. Without it a clean, faintly tinted wall is "colour".
_RESIDUAL_TINT = 0.004


def chromaticity(bgr: Floats, black_level: float) -> tuple[Floats, Floats]:
    """Equation 7 for BGR pictures (N, H, W, 3): r and g as (2, N, H * W), and the channels' sum as (N, H * W).

    `black_level` is added to each channel, so that black comes out as grey.
    """
    planes: Floats = cv2.transpose(bgr.reshape(-1, 3)).reshape(3, len(bgr), -1)
    planes += black_level
    intensity = planes[0] + planes[1] + planes[2]
    return planes[:0:-1] / intensity, intensity


def corrected_tint(rg: Floats) -> Floats:
    """Equation 36, minus 1/3: r and g of each picture are scaled so that their nearly grey values average to grey."""
    near_grey = (np.abs(rg - GREY) < _NEAR_GREY).astype(np.float32)
    # One perfectly grey pixel is counted in, so that a picture with no grey in it is left alone.
    total = np.add.reduce(rg * near_grey, axis=2, keepdims=True, initial=GREY)
    return rg * (np.add.reduce(near_grey, axis=2, keepdims=True, initial=1) * GREY / total) - GREY


def distance_from_grey(tint: Floats, intensity: Floats, rgb_noise: Floats) -> Floats:
    """Squared Mahalanobis distance under H0, "this pixel is grey": equation 8 inverted at r = g = 1/3.

    `rgb_noise` (3, N) is each channel's standard deviation.
    """
    red_variance, green_variance, blue_variance = np.square(rgb_noise)[..., None]
    mean_variance = (red_variance + green_variance + blue_variance) / 3
    of_red, of_green = (red_variance + mean_variance) / 3, (green_variance + mean_variance) / 3
    between = (mean_variance - red_variance - green_variance) / 3
    red, green = tint * intensity
    return (of_green * red * red - 2 * between * red * green + of_red * green * green) / (
        of_red * of_green - between * between
    )


def scatter_at_equal_noise(tint: Floats, intensity: Floats, channel_variance: Floats) -> tuple[Floats, Floats]:
    """That distance as a numerator and a denominator, for one variance (N, 1) in all channels, and with a floor."""
    red, green = tint[0], tint[1]
    return red * (red + green) + green * green, channel_variance / 2 / (intensity * intensity) + _RESIDUAL_TINT**2 / 2
