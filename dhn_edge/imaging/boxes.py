"""Geometry of boxes, as arrays (N, 4) of x1, y1, x2, y2."""

from collections.abc import Sequence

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


def rounded(box: Sequence[float]) -> Box:
    x1, y1, x2, y2 = box
    return round(x1), round(y1), round(x2), round(y2)


def longer_side[Side: (int, float)](box: Sequence[Side]) -> Side:
    return max(box[2] - box[0], box[3] - box[1])


def overlap(one: Sequence[float], other: Sequence[float]) -> float:
    """`iou` of one pair, for which arrays would cost more than they save."""
    across = min(one[2], other[2]) - max(one[0], other[0])
    if across <= 0 or (down := min(one[3], other[3]) - max(one[1], other[1])) <= 0:
        return 0.0
    both = (one[2] - one[0]) * (one[3] - one[1]) + (other[2] - other[0]) * (other[3] - other[1])
    return across * down / (both - across * down)


def moved_with(box: Box, before: Box, after: Box) -> Box:
    """Each side moves as far as the same side of another box did."""
    x1, y1, x2, y2 = (side + new - old for side, old, new in zip(box, before, after, strict=True))
    return x1, y1, x2, y2
