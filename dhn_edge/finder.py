"""Proposes sign boxes in a frame. The network knows signs of 7 to 56 pixels, and a pyramid brings the rest to it."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Feeds, Floats
from dhn_edge.boxes import overlaps
from dhn_edge.crops import resize_crops

Run = Callable[[Feeds], Floats]

CELL = 8
CELL_CENTRE = 2  # where, in its cell, the network's strides and padding put the middle of its view
# Pixels that lie side by side are fed as channels. That is the same memory, and int8 kernels need many channels.
PIXELS_ABREAST = 4
LARGEST_SIGN = 56
MAX_LEVEL_SIDE = 4096
_CHEAP_PIXELS = 640 * 360
_TRUSTED_SIZE = 48
_HINT_SCORE = 0.03
_SMALL_SIGN = 20  # pixels of the first level
_CELLS_PER_HINT = 400
_PATCH = 56
_AROUND = np.ones((3, 3), np.uint8)
_MOST_CELLS = 2000
_SAME_SIGN = 0.5
_TOO_CLOSE = 0.3

# On a log scale a sign in shade has the same contrast as one in the sun.
_LOG_INTENSITY = np.rint(255 * np.log1p(np.arange(256) / 8) / np.log1p(255 / 8)).astype(np.uint8)


def finder_feeds(pictures: Bytes) -> Feeds:
    """The network's input for BGR pictures (N, H, W, 3)."""
    count, height, width = pictures.shape[:3]
    tall = pictures.reshape(-1, width, 3)[:, : width - width % PIXELS_ABREAST]
    return {"canvas": cv2.LUT(tall, _LOG_INTENSITY).reshape(count, height, -1, 3 * PIXELS_ABREAST)}


def find_boxes(frame: Bytes, run: Run, threshold: float, still: bool = False) -> tuple[Floats, Floats]:
    """Boxes (N, 4) in the frame's pixels, which may reach past its edge, and their scores (N,).

    A sign that is too small for a stream's first level comes closer in later frames. A still has no later frames, so
    it gets a second search, at twice the scale, wherever the first level saw a hint of a small sign.
    """
    proposals = []
    for number, level in enumerate(_pyramid(frame)):
        cells = run(finder_feeds(level[None]))[0]
        scale = np.array((frame.shape[1] / level.shape[1], frame.shape[0] / level.shape[0]) * 2, np.float32)
        proposals.append(_ranked(_decode(cells, threshold), scale, number))
        if still and number == 0 and level is not frame:
            proposals.append(_search_closely(frame, _hints(cells) * scale[:2], scale[0] / 2, run, threshold))
    return _merge(np.concatenate(proposals)) if sum(map(len, proposals)) else (np.empty((0, 4)), np.empty(0))


def _ranked(found: Floats, scale: Floats, level: int) -> Floats:
    """Rows of x1, y1, x2, y2 in the frame's pixels, then the score, the rank and the level."""
    proposals = np.empty((len(found), 7), np.float32)
    proposals[:, :4], proposals[:, 4], proposals[:, 6] = found[:, :4] * scale, found[:, 4], level
    # Near its largest size the network may box only part of a sign, so the next level's box goes first.
    proposals[:, 5] = found[:, 4] / (1 + ((found[:, 2:4] - found[:, :2]).max(axis=1) > _TRUSTED_SIZE))
    return proposals


def _hints(cells: Floats) -> Floats:
    """The centres (N, 2) of the likeliest small signs, in the level's pixels."""
    peaks = cells.copy()
    peaks[0, (cells[0] < cv2.dilate(cells[0], _AROUND)) | (cells[3] > np.log(_SMALL_SIGN / CELL))] = -np.inf
    found = _decode(peaks, _HINT_SCORE)
    found = found[np.argsort(-found[:, 4])[: max(cells[0].size // _CELLS_PER_HINT, 1)]]
    return (found[:, :2] + found[:, 2:4]) / 2


def _search_closely(frame: Bytes, centres: Floats, scale: float, run: Run, threshold: float) -> Floats:
    """Patches around the centres are stacked into one picture, so that the network runs once."""
    side = round(_PATCH * scale)
    if not len(centres) or side > min(frame.shape[:2]):
        return np.empty((0, 7), np.float32)
    centres = centres[: MAX_LEVEL_SIDE // _PATCH]
    corners = np.clip(centres - side / 2, 0, np.subtract(frame.shape[1::-1], side)).astype(int)
    stack = resize_crops([frame[y : y + side, x : x + side] for x, y in corners.tolist()], _PATCH)
    found = _decode(run(finder_feeds(stack.reshape(1, -1, _PATCH, 3)))[0], threshold)
    patch = np.clip((found[:, 1] + found[:, 3]) // (2 * _PATCH), 0, len(corners) - 1).astype(int)
    found[:, 1:4:2] -= _PATCH * patch[:, None]
    proposals = _ranked(found, np.full(4, side / _PATCH), level=-1)
    proposals[:, :4] += np.tile(corners[patch], 2)
    # What lies off the hint may be cut by the patch's edge.
    offsets = (proposals[:, :2] + proposals[:, 2:4]) / 2 - centres[patch]
    return proposals[np.abs(offsets).max(axis=1) < side / 5]


def _pyramid(frame: Bytes) -> Iterator[Bytes]:
    """The frame at its first scale, then at a quarter of that, and so on until a third of the frame is small enough."""
    height, width = frame.shape[:2]
    scale = min(1.0, max(0.5, (_CHEAP_PIXELS / (height * width)) ** 0.5))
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
