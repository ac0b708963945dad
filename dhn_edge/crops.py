"""Bringing pictures of signs to the size that the operators take."""

from collections.abc import Sequence

import cv2
import numpy as np

from dhn_edge.arrays import Bytes

_MOST_SAMPLES_PER_SIDE = 4


def resize_crops(pictures: Sequence[Bytes], side: int) -> Bytes:
    """Stack BGR pictures of any sizes as (N, side, side, 3)."""
    crops = np.empty((len(pictures), side, side, 3), np.uint8)
    for picture, crop in zip(pictures, crops, strict=True):
        # Area averaging is fast only by a whole factor, and linear sampling aliases when it shrinks by much.
        factor = min(round(max(picture.shape[:2]) / side), _MOST_SAMPLES_PER_SIDE)
        if factor > 1:
            factor += factor % 2
            picture = cv2.resize(picture, (side * factor, side * factor))
            if factor > 2:
                picture = cv2.resize(picture, (side * 2, side * 2))
        cv2.resize(picture, (side, side), dst=crop)
    return crops
