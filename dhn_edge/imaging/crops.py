"""Cutting signs out, and bringing them to the size that the operators take."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from dhn_edge.arrays import Bytes
from dhn_edge.imaging.boxes import Box
from dhn_edge.imaging.frames import Frame

_MOST_SAMPLES_PER_SIDE = 4


@dataclass(frozen=True)
class Crop:
    """A sign with a margin, and its tight box within that."""

    picture: Bytes
    box: Box

    @staticmethod
    def around(frame: Frame, box: Box, margin: float) -> Crop:
        """A copy of a box that lies in the frame, with this share of its size added on each side."""
        x1, y1, x2, y2 = box
        rim = round(margin * max(x2 - x1, y2 - y1))
        left, top = max(x1 - rim, 0), max(y1 - rim, 0)
        picture = frame.cut((left, top, min(x2 + rim, frame.size[0]), min(y2 + rim, frame.size[1])))
        return Crop(picture.copy(), (x1 - left, y1 - top, x2 - left, y2 - top))

    @property
    def tight(self) -> Bytes:
        x1, y1, x2, y2 = self.box
        return self.picture[y1:y2, x1:x2]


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
