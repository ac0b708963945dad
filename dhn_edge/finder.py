"""Proposes sign boxes in a frame. The network knows signs of 7 to 56 pixels, and a pyramid brings the rest to it."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Feeds, Floats
from dhn_edge.boxes import overlaps

CELL = 8
CELL_CENTRE = 2  # where, in its cell, the network's strides and padding put the middle of its view
LARGEST_SIGN = 56
MAX_LEVEL_SIDE = 4096
_CHEAP_PIXELS = 640 * 360
_TRUSTED_SIZE = 48
_MOST_CELLS = 2000
_SAME_SIGN = 0.5
_TOO_CLOSE = 0.3

# On a log scale a sign in shade has the same contrast as one in the sun.
_LOG_INTENSITY = np.rint(255 * np.log1p(np.arange(256) / 8) / np.log1p(255 / 8)).astype(np.uint8)


def finder_feeds(pictures: Bytes) -> Feeds:
    """The network's input for BGR pictures (N, H, W, 3)."""
    return {"canvas": cv2.LUT(pictures.reshape(-1, *pictures.shape[2:]), _LOG_INTENSITY).reshape(pictures.shape)}


def find_boxes(
    frame: Bytes, run: Callable[[Feeds], Floats], threshold: float, still: bool = False
) -> tuple[Floats, Floats]:
    """Boxes (N, 4) in the frame's pixels, which may reach past its edge, and their scores (N,)."""
    proposals = [np.empty((0, 7), np.float32)]
    for number, level in enumerate(_pyramid(frame, still)):
        cells = _decode(run(finder_feeds(level[None]))[0], threshold)
        # Near its largest size the network may box only part of a sign, so the next level's box goes first.
        rank = cells[:, 4] * np.where((cells[:, 2:4] - cells[:, :2]).max(axis=1) > _TRUSTED_SIZE, 0.5, 1)
        cells[:, :4] *= (frame.shape[1] / level.shape[1], frame.shape[0] / level.shape[0]) * 2
        proposals.append(np.column_stack([cells, rank, np.full(len(cells), number)]))
    return _merge(np.concatenate(proposals))


def _pyramid(frame: Bytes, still: bool) -> Iterator[Bytes]:
    """The frame at its first scale, then at a quarter of that, and so on until a third of the frame is small enough."""
    height, width = frame.shape[:2]
    # A sign that is too small for a stream's half size comes closer in later frames. A still has no later frames.
    scale = min(
        1.0, MAX_LEVEL_SIDE / max(height, width) if still else max(0.5, (_CHEAP_PIXELS / (height * width)) ** 0.5)
    )
    level = frame if scale == 1 else _scaled(frame, scale)
    while min(level.shape[:2]) >= CELL:
        yield level
        if max(level.shape[:2]) <= 3 * LARGEST_SIGN:
            return
        level = _scaled(_scaled(level, 0.5), 0.5)


def _scaled(picture: Bytes, scale: float) -> Bytes:
    return cv2.resize(picture, (max(1, int(picture.shape[1] * scale)), max(1, int(picture.shape[0] * scale))))


def _decode(cells: Floats, threshold: float) -> Floats:
    """Rows of x1, y1, x2, y2 and score, for the cells of a map (5, H, W) that pass the threshold."""
    rows, columns = np.nonzero(cells[0] > np.log(threshold / (1 - threshold)))
    chosen = cells[:, rows, columns].T
    centres = (np.column_stack([columns, rows]) + chosen[:, 1:3]) * CELL + CELL_CENTRE
    halves = np.exp(chosen[:, 3:]) * (CELL / 2)
    return np.column_stack([centres - halves, centres + halves, 1 / (1 + np.exp(-chosen[:, 0]))])


def _merge(proposals: Floats) -> tuple[Floats, Floats]:
    """One box for each sign: the mean of the cells that agree on it."""
    proposals = proposals[np.argsort(-proposals[:, 5])[:_MOST_CELLS]]
    boxes, scores, levels = proposals[:, :4], proposals[:, 4], proposals[:, 6]
    overlap = overlaps(boxes, boxes)
    free = np.ones(len(boxes), bool)
    kept = []
    while free.any():
        kept.append(int(free.argmax()))
        free &= overlap[kept[-1]] < _TOO_CLOSE
    agreeing_scores = (overlap[kept] > _SAME_SIGN) * scores
    votes = np.square(agreeing_scores) * (levels[kept, None] == levels)
    return votes @ boxes / votes.sum(axis=1, keepdims=True), agreeing_scores.max(axis=1, initial=0)
