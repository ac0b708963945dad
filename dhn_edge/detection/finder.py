"""Proposes sign boxes in a frame. The network knows signs of 7 to 56 pixels, and a pyramid brings the rest to it."""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Floats, Inputs, Integers
from dhn_edge.imaging.boxes import iou
from dhn_edge.model_format.finder_grid import CELL, CELL_CENTRE, LARGEST_SIGN, MAX_LEVEL_SIDE, PIXELS_ABREAST

_CHEAP_PIXELS = 640 * 360
_TRUSTED_SIZE = 48
_MOST_CELLS = 2000
_SAME_SIGN = 0.5
_TOO_CLOSE = 0.3
_SAME_BOX = 0.75

# On a log scale a sign in shade has the same contrast as one in the sun.
_LOG_INTENSITY = np.rint(255 * np.log1p(np.arange(256) / 8) / np.log1p(255 / 8)).astype(np.uint8)


def finder_inputs(pictures: Bytes) -> Inputs:
    """The network's input for BGR pictures (N, H, W, 3)."""
    count, height, width = pictures.shape[:3]
    tall = pictures.reshape(-1, width, 3)[:, : width - width % PIXELS_ABREAST]
    return {"canvas": cv2.LUT(tall, _LOG_INTENSITY).reshape(count, height, -1, 3 * PIXELS_ABREAST)}


def find_boxes(
    frame: Bytes, run: Callable[[Inputs], Floats], threshold: float, still: bool = False
) -> tuple[Floats, Floats]:
    """Boxes (N, 4) in the frame's pixels, which may reach past its edge, and their scores (N,)."""
    proposals = []
    for number, level in enumerate(_pyramid(frame, still)):
        cells = run(finder_inputs(level[None]))[0]
        rows, columns = np.nonzero(cells[0] > math.log(threshold / (1 - threshold)))
        if len(rows):
            scale = (frame.shape[1] / level.shape[1], frame.shape[0] / level.shape[0])
            proposals.append(_decode(cells[:, rows, columns].T, np.array([columns, rows]).T, scale, number))
    return _merge(np.concatenate(proposals)) if proposals else (np.empty((0, 4)), np.empty(0))


def _pyramid(frame: Bytes, still: bool) -> Iterator[Bytes]:
    """The frame at its first scale, and then ever smaller, until a third of the frame is small enough.

    A stream shows a sign at many sizes, so its steps are of four. A still has steps of two, for truer boxes.
    """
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
        level = _scaled(level if still else _scaled(level, 0.5), 0.5)


def _scaled(picture: Bytes, scale: float) -> Bytes:
    return cv2.resize(picture, (max(1, int(picture.shape[1] * scale)), max(1, int(picture.shape[0] * scale))))


def _decode(cells: Floats, places: Integers, scale: tuple[float, float], level: int) -> Floats:
    """For cells (N, 5) at places (N, 2): rows of x1, y1, x2, y2 in the frame, the score, the rank and the level."""
    centres, sizes = (places + cells[:, 1:3]) * CELL + CELL_CENTRE, np.exp(cells[:, 3:]) * CELL
    proposals = np.full((len(cells), 7), level, np.float32)
    proposals[:, :2], proposals[:, 2:4] = (centres - sizes / 2) * scale, (centres + sizes / 2) * scale
    proposals[:, 4] = 1 / (1 + np.exp(-cells[:, 0]))
    # Near its largest size the network may box only part of a sign, so the next level's box goes first.
    proposals[:, 5] = proposals[:, 4] / (1 + (np.maximum(sizes[:, 0], sizes[:, 1]) > _TRUSTED_SIZE))
    return proposals


def _merge(proposals: Floats) -> tuple[Floats, Floats]:
    """One box for each sign: the mean of the cells that agree on it."""
    proposals = proposals[np.argsort(-proposals[:, 5])[:_MOST_CELLS]]
    boxes, scores, levels = proposals[:, :4], proposals[:, 4], proposals[:, 6]
    overlap = iou(boxes, boxes)
    free = np.ones(len(boxes), bool)
    kept = []
    while free.any():
        kept.append(int(free.argmax()))
        # A part of a large sign may look like a small one, so other levels keep their boxes for the classifier.
        free &= overlap[kept[-1]] < np.where(levels == levels[kept[-1]], _TOO_CLOSE, _SAME_BOX)
    agreeing_scores = (overlap[kept] > _SAME_SIGN) * scores
    votes = np.square(agreeing_scores) * (levels[kept, None] == levels)
    return votes @ boxes / votes.sum(axis=1, keepdims=True), agreeing_scores.max(axis=1, initial=0)
