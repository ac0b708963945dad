"""Runs the finder's network on tiles, and turns its cells into boxes."""

import math
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Floats, Inputs
from dhn_edge.detection.tiles import Tile, pyramid
from dhn_edge.imaging.boxes import iou
from dhn_edge.imaging.frames import Frame
from dhn_edge.model_format.finder_grid import CELL, CELL_CENTRE, MAX_LEVEL_SIDE, PIXELS_ABREAST

# A proposal is a row of x1, y1, x2, y2 in the frame's pixels, and these.
SCORE, _RANK, LEVEL, TILE = range(4, 8)
_NO_PROPOSALS = np.empty((0, 8), np.float32)

_TRUSTED_SIZE = 48
_MOST_CELLS = 2000
_SAME_SIGN = 0.5
_TOO_CLOSE = 0.3
_SAME_BOX = 0.75
_BLANK = 128  # what the network pads a picture with
_WORTH_A_RUN = 96 * 96  # pixels; on a processor, a larger tile is quicker by itself than padded among others
_CANVAS_STEP = 256  # pixels; a GPU plans its work for each shape, so it is given few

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
    """Search a whole picture. Gives what `merge` does."""
    return merge(propose(list(pyramid(Frame(frame), still)), run, threshold))


def propose(tiles: Sequence[Tile], run: Callable[[Inputs], Floats], threshold: float, on_gpu: bool = False) -> Floats:
    """A proposal for each cell that scores above the threshold. The tiles may come from several frames."""
    parts = []
    for group in _groups(tiles, on_gpu):
        canvas, tops = _canvas([tiles[index].picture for index in group], _CANVAS_STEP if on_gpu else CELL)
        cells = run(canvas)[0]
        rows, columns = (cells[0] > math.log(threshold / (1 - threshold))).nonzero()
        if len(rows):
            table = np.array([_placing(tiles[index], top, index) for index, top in zip(group, tops, strict=True)], "f")
            placings = table[np.searchsorted(tops, rows * CELL, "right") - 1] if len(group) > 1 else table
            parts.append(_decode(cells[:, rows, columns].T, np.array([columns, rows], "f").T, placings))
    return parts[0] if len(parts) == 1 else np.concatenate([_NO_PROPOSALS, *parts])


def _groups(tiles: Sequence[Tile], on_gpu: bool) -> Iterator[list[int]]:
    """The indices of the tiles that share each canvas."""
    group: list[int] = []
    height = 0
    for index, tile in enumerate(tiles):
        rows, columns = tile.picture.shape[:2]
        if not on_gpu and rows * columns > _WORTH_A_RUN:
            yield [index]
            continue
        if group and height + rows > MAX_LEVEL_SIDE:
            yield group
            group, height = [], 0
        group.append(index)
        height += _rows_taken(rows)
    if group:
        yield group


def _canvas(pictures: Sequence[Bytes], step: int) -> tuple[Inputs, list[int]]:
    """The network's input, with the pictures one under another, and the first row of each."""
    if len(pictures) == 1 and step == CELL:
        return finder_inputs(pictures[0][None]), [0]
    tops = [0]
    for picture in pictures[:-1]:
        tops.append(tops[-1] + _rows_taken(len(picture)))
    height, width = tops[-1] + len(pictures[-1]), max(picture.shape[1] for picture in pictures)
    canvas = np.full((height + -height % step, width + -width % step, 3), _BLANK, np.uint8)
    for picture, top in zip(pictures, tops, strict=True):
        cv2.LUT(picture, _LOG_INTENSITY, dst=canvas[top : top + len(picture), : picture.shape[1]])
    return {"canvas": canvas.reshape(1, len(canvas), -1, 3 * PIXELS_ABREAST)}, tops


def _rows_taken(rows: int) -> int:
    """Whole cells, and a blank row of them."""
    return rows + -rows % CELL + CELL


def _placing(tile: Tile, top: int, index: int) -> tuple[float, ...]:
    """The frame's pixels for each of the canvas's, the place of its first cell, the zone, the level and the index."""
    (x1, y1, x2, y2), (height, width) = tile.box, tile.picture.shape[:2]
    across, down = (x2 - x1) / width, (y2 - y1) / height
    left, upper, right, lower = tile.zone
    origin = x1 + CELL_CENTRE * across, y1 + (CELL_CENTRE - top) * down
    return across, down, *origin, left, upper, min(right, x2 + across), min(lower, y2 + down), tile.level, index


def _decode(cells: Floats, places: Floats, placings: Floats) -> Floats:
    """The proposals of cells (N, 5) at places (N, 2), without those outside their tile's zone."""
    cell = placings[:, :2] * CELL
    places = places * cell + placings[:, 2:4]
    centres, sizes = places + cells[:, 1:3] * cell, np.exp(cells[:, 3:])
    halves = sizes * cell / 2
    proposals = np.empty((len(cells), 8), np.float32)
    proposals[:, :2], proposals[:, 2:4], proposals[:, LEVEL:] = centres - halves, centres + halves, placings[:, 8:]
    proposals[:, SCORE] = scores = 1 / (1 + np.exp(-cells[:, 0]))
    # Near its largest size the network may box only part of a sign, so the next level's box goes first.
    proposals[:, _RANK] = scores / (1 + (np.maximum(sizes[:, 0], sizes[:, 1]) > _TRUSTED_SIZE / CELL))
    inside = (places >= placings[:, 4:6]) & (places <= placings[:, 6:8])
    return proposals[inside[:, 0] & inside[:, 1]]


def merge(proposals: Floats) -> tuple[Floats, Floats]:
    """One box for each sign, which may reach past the frame's edge, and its score: from the cells that agree on it."""
    if not len(proposals):
        return proposals[:, :4], proposals[:, SCORE]
    proposals = proposals[np.argsort(-proposals[:, _RANK])[:_MOST_CELLS]]
    boxes, scores, levels = proposals[:, :4], proposals[:, SCORE], proposals[:, LEVEL]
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
