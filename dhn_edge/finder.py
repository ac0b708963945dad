"""Proposes sign boxes in a frame. The network knows signs of 7 to 56 pixels, and a pyramid brings the rest to it."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Feeds, Floats
from dhn_edge.boxes import overlaps

CELL = 8
CELL_CENTRE = 2  # where, in its cell, the network's strides and padding put the middle of its view
LARGEST_SIGN = 56
_LEVEL_STEP = 4
_MOST_CELLS = 2000
_SAME_SIGN = 0.5
_TOO_CLOSE = 0.3

# On a log scale a sign in shade has the same contrast as one in the sun.
_LOG_INTENSITY = np.rint(255 * np.log1p(np.arange(256) / 8) / np.log1p(255 / 8)).astype(np.uint8)


def finder_feeds(pictures: Bytes) -> Feeds:
    """The network's input for BGR pictures (N, H, W, 3)."""
    return {"canvas": cv2.LUT(pictures.reshape(-1, *pictures.shape[2:]), _LOG_INTENSITY).reshape(pictures.shape)}


def find_boxes(frame: Bytes, run: Callable[[Feeds], Floats], threshold: float) -> tuple[Floats, Floats]:
    """Boxes (N, 4) in the frame's pixels, which may reach past its edge, and their scores (N,), best first."""
    proposals = [np.empty((0, 5), np.float32)]
    for level in _pyramid(frame):
        cells = _decode(run(finder_feeds(level[None]))[0], threshold)
        cells[:, :4] *= (frame.shape[1] / level.shape[1], frame.shape[0] / level.shape[0]) * 2
        proposals.append(cells)
    return _merge(np.concatenate(proposals))


def _pyramid(frame: Bytes) -> Iterator[Bytes]:
    """The frame at 1/2, 1/8, 1/32... until a sign of a third of the frame is small enough."""
    level, halvings = frame, 1
    while min(level.shape[:2]) >> halvings >= CELL:
        for _ in range(halvings):
            level = cv2.resize(level, (level.shape[1] // 2, level.shape[0] // 2))
        yield level
        if max(level.shape[:2]) <= 3 * LARGEST_SIGN:
            return
        halvings = _LEVEL_STEP // 2


def _decode(cells: Floats, threshold: float) -> Floats:
    """Rows of x1, y1, x2, y2 and score, for the cells of a map (5, H, W) that pass the threshold."""
    rows, columns = np.nonzero(cells[0] > np.log(threshold / (1 - threshold)))
    chosen = cells[:, rows, columns].T
    centres = (np.column_stack([columns, rows]) + chosen[:, 1:3]) * CELL + CELL_CENTRE
    halves = np.exp(chosen[:, 3:]) * (CELL / 2)
    return np.column_stack([centres - halves, centres + halves, 1 / (1 + np.exp(-chosen[:, 0]))])


def _merge(proposals: Floats) -> tuple[Floats, Floats]:
    """One box for each sign: the mean of the cells that agree on it."""
    proposals = proposals[np.argsort(-proposals[:, 4])[:_MOST_CELLS]]
    boxes, scores = proposals[:, :4], proposals[:, 4]
    overlap = overlaps(boxes, boxes)
    free = np.ones(len(boxes), bool)
    kept = []
    while free.any():
        kept.append(int(free.argmax()))
        free &= overlap[kept[-1]] < _TOO_CLOSE
    votes = (overlap[kept] > _SAME_SIGN) * np.square(scores)
    return votes @ boxes / votes.sum(axis=1, keepdims=True), scores[kept]
