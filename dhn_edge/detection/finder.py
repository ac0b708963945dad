"""Runs the finder's network on tiles, and turns its cells into boxes."""

import math
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from dhn_edge.arrays import Bytes, Floats, Inputs
from dhn_edge.detection.tiles import TRUSTED_SIZE, Tile, pyramid
from dhn_edge.imaging.boxes import overlap
from dhn_edge.imaging.frames import Frame
from dhn_edge.model_format.finder_grid import CELL, CELL_CENTRE, MAX_LEVEL_SIDE, PIXELS_ABREAST

_MOST_CELLS = 2000
_SAME_SIGN = 0.5
_TOO_CLOSE = 0.3
_SAME_BOX = 0.75
_WILDEST = 6.0  # of a log size, which an untrained network might overflow
_BLANK = 128  # what the network pads a picture with
_WORTH_A_RUN = 96 * 96  # pixels; on a processor, a larger tile is quicker by itself than padded among others
_CANVAS_STEP = 256  # pixels; a GPU plans its work for each shape, so it is given few

# On a log scale a sign in shade has the same contrast as one in the sun.
_LOG_INTENSITY = np.rint(255 * np.log1p(np.arange(256) / 8) / np.log1p(255 / 8)).astype(np.uint8)
# Looking two bytes up at once is over twice as fast.
_LOG_OF_PAIRS = _LOG_INTENSITY[np.arange(2**16, dtype=np.uint16).view(np.uint8)].view(np.uint16)


class Proposal(NamedTuple):
    rank: float
    score: float
    level: int
    box: tuple[float, float, float, float]  # in the frame's pixels; it may reach past the edge


def finder_inputs(pictures: Bytes) -> Inputs:
    """The network's input for BGR pictures (N, H, W, 3)."""
    count, height, width = pictures.shape[:3]
    logs = cv2.LUT(_in_pairs(pictures.reshape(-1, width, 3)), _LOG_OF_PAIRS)
    return {"canvas": logs.view(np.uint8).reshape(count, height, -1, 3 * PIXELS_ABREAST)}


def _in_pairs(picture: Bytes) -> NDArray[np.uint16]:
    """Its rows, without the last pixels that the network cannot take."""
    width = picture.shape[1] - picture.shape[1] % PIXELS_ABREAST
    return np.ascontiguousarray(picture).reshape(len(picture), -1)[:, : 3 * width].view(np.uint16)


def find_boxes(
    frame: Bytes, run: Callable[[Inputs], Floats], threshold: float, still: bool = False
) -> tuple[Floats, Floats]:
    """The boxes (N, 4) and scores (N,) in a whole picture."""
    found = merge([each for own in propose(list(pyramid(Frame(frame), still)), run, threshold) for each in own])
    return np.array([each.box for each in found]).reshape(-1, 4), np.array([each.score for each in found])


def propose(
    tiles: Sequence[Tile], run: Callable[[Inputs], Floats], threshold: float, on_gpu: bool = False
) -> list[list[Proposal]]:
    """For each tile, a proposal from each cell that scores above the threshold.

    Such cells are few, so from here on plain numbers are quicker than arrays.
    """
    proposals: list[list[Proposal]] = [[] for _ in tiles]
    for group in _groups(tiles, on_gpu):
        canvas, tops = _canvas([tiles[index].picture for index in group], _CANVAS_STEP if on_gpu else CELL)
        grid = run(canvas)[0]
        cells = grid.reshape(len(grid), -1)
        [places] = (cells[0] > math.log(threshold / (1 - threshold))).nonzero()
        if len(places) > _MOST_CELLS:
            places = places[np.argsort(-cells[0, places])[:_MOST_CELLS]]
        for place, cell in zip(places.tolist(), cells.take(places, axis=1).T.tolist(), strict=True):
            row, column = divmod(place, grid.shape[2])
            slot = bisect(tops, row * CELL) - 1
            if proposal := _decode(cell, column * CELL, row * CELL - tops[slot], tiles[group[slot]]):
                proposals[group[slot]].append(proposal)
    return proposals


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
    places = _in_pairs(canvas)
    for pairs, top in zip(map(_in_pairs, pictures), tops, strict=True):
        cv2.LUT(pairs, _LOG_OF_PAIRS, dst=places[top : top + len(pairs), : pairs.shape[1]])
    return {"canvas": canvas.reshape(1, len(canvas), -1, 3 * PIXELS_ABREAST)}, tops


def _rows_taken(rows: int) -> int:
    """Whole cells, and a blank row of them."""
    return rows + -rows % CELL + CELL


def _decode(cell: list[float], x: float, y: float, tile: Tile) -> Proposal | None:
    """For the cell at this pixel of a tile, unless that lies outside the tile's zone."""
    (x1, y1, x2, y2), (rows, columns, _), (left, top, right, bottom) = tile.box, tile.picture.shape, tile.zone
    across, down = (x2 - x1) / columns, (y2 - y1) / rows
    if x >= columns or y >= rows:
        return None
    x, y = x1 + (x + CELL_CENTRE) * across, y1 + (y + CELL_CENTRE) * down
    if not (left <= x <= right and top <= y <= bottom):
        return None
    logit, offset_x, offset_y, log_width, log_height = cell
    width, height = math.exp(min(log_width, _WILDEST)) * CELL, math.exp(min(log_height, _WILDEST)) * CELL
    x, y = x + (offset_x * CELL - width / 2) * across, y + (offset_y * CELL - height / 2) * down
    score = 1 / (1 + math.exp(-logit))
    rank = score / 2 if max(width, height) > TRUSTED_SIZE else score  # so that the next level's box goes first
    return Proposal(rank, score, tile.level, (x, y, x + width * across, y + height * down))


def merge(proposals: list[Proposal]) -> list[Proposal]:
    """One for each sign: the mean of the cells that agree on it."""
    signs: list[tuple[Proposal, list[Proposal]]] = []
    for proposal in sorted(proposals, reverse=True)[:_MOST_CELLS]:
        is_new, (left, _, right, _) = True, proposal.box
        for best, agreeing in signs:
            if left < best.box[2] and best.box[0] < right:
                shared = overlap(proposal.box, best.box)
                # A part of a large sign may look like a small one, so other levels keep their boxes for the classifier.
                is_new &= shared < (_TOO_CLOSE if proposal.level == best.level else _SAME_BOX)
                if shared > _SAME_SIGN:
                    agreeing.append(proposal)
        if is_new:
            signs.append((proposal, [proposal]))
    return [_mean(*sign) for sign in signs]


def _mean(best: Proposal, agreeing: list[Proposal]) -> Proposal:
    own = [each for each in agreeing if each.level == best.level]
    votes = [each.score**2 for each in own]
    x1, y1, x2, y2 = (
        math.sumprod(votes, sides) / sum(votes) for sides in zip(*(each.box for each in own), strict=True)
    )
    return Proposal(best.rank, max(each.score for each in agreeing), best.level, (x1, y1, x2, y2))
