"""Geometry of boxes, as arrays (N, 4) of x1, y1, x2, y2."""

import numpy as np

from dhn_edge.arrays import Floats

Box = tuple[int, int, int, int]  # x1, y1, x2, y2 in pixels; x2 and y2 are exclusive


def areas(boxes: Floats) -> Floats:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def intersections(first: Floats, second: Floats) -> Floats:
    """The area that each of `first` shares with each of `second`, as (N, M)."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    np.maximum(sides, 0, out=sides)
    return sides[..., 0] * sides[..., 1]


def iou(first: Floats, second: Floats) -> Floats:
    """Intersection over union, as (N, M)."""
    shared = intersections(first, second)
    return shared / (areas(first)[:, None] + areas(second) - shared)
