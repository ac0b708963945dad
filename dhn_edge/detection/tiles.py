"""The parts of a frame that the finder is shown. It knows signs of 7 to 56 pixels, and scaling brings it the rest."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2

from dhn_edge.arrays import Bytes
from dhn_edge.imaging.boxes import Box
from dhn_edge.imaging.frames import Frame, Size
from dhn_edge.model_format.finder_grid import CELL, LARGEST_SIGN, MAX_LEVEL_SIDE

TRUSTED_SIZE = 48  # near its largest size the network may box only part of a sign
_CHEAP_PIXELS = 640 * 360
_MOST_PIXELS_IN_A_STREAM = 960 * 540
# In a tile's own pixels.
_STRIP_MARGIN = 24
_CONTEXT = 10
_COST_OF_COARSE_LEVELS = 0.15  # against that of the first
_ANYWHERE = (-math.inf, -math.inf, math.inf, math.inf)


class Tile(NamedTuple):
    picture: Bytes
    box: Box  # what it shows of the frame
    level: int  # how often the search's first scale was halved for it
    zone: Sequence[float]  # where in the frame it answers for the centres of signs; the rest is context


def _first_scale(size: Size, still: bool) -> float:
    """A sign that is too small for a stream's scale comes closer in later frames. A still has no later frames."""
    if still:
        return min(1.0, MAX_LEVEL_SIDE / max(size))
    pixels = size[0] * size[1]
    return min(1.0, max(0.5, (_CHEAP_PIXELS / pixels) ** 0.5), (_MOST_PIXELS_IN_A_STREAM / pixels) ** 0.5)


def pyramid(frame: Frame, still: bool, level: int = 0) -> Iterator[Tile]:
    """The whole frame from this level on, ever smaller, until a third of the frame is small enough.

    A stream shows a sign at many sizes, so its steps are of four. A still has steps of two, for truer boxes.
    """
    picture = _sampled(frame, frame.box, _times(frame.size, _first_scale(frame.size, still) / 2**level), level)
    while min(picture.shape[:2]) >= CELL:
        yield Tile(picture, frame.box, level, _ANYWHERE)
        if max(picture.shape[:2]) <= 3 * LARGEST_SIGN:
            return
        picture, level = (_halved(picture), level + 1) if still else (_halved(_halved(picture)), level + 2)


def sweep(frame: Frame, turn: int, turns: int) -> list[Tile]:
    """One of `turns` shares of a stream's pyramid, of about equal cost: a strip, and in the last the coarse levels."""
    scale, (width, height) = _first_scale(frame.size, still=False), frame.size
    share, reach = width * (1 + _COST_OF_COARSE_LEVELS) / turns, _STRIP_MARGIN / scale
    left, right = turn * share, (turn + 1) * share
    # The zones overlap, since a sign may cross from one to another between their turns.
    zone = (left - reach / 3, -math.inf, right + reach / 3, math.inf)
    strip = _tile(frame, (left - reach, 0, right + reach, height), scale, 0, zone)
    return [*strip, *(pyramid(frame, still=False, level=2) if turn == turns - 1 else ())]


def window(frame: Frame, box: Sequence[float], slack: float) -> list[Tile]:
    """The tile in which to find a sign that is within `slack` pixels of this box. There is none outside the frame."""
    x1, y1, x2, y2 = box
    scale, level = _first_scale(frame.size, still=False), 0
    while max(x2 - x1, y2 - y1) * scale > TRUSTED_SIZE:
        scale, level = scale / 2, level + 1
    reach = slack + _CONTEXT / scale
    return _tile(frame, (x1 - reach, y1 - reach, x2 + reach, y2 + reach), scale, level, None)


def _tile(frame: Frame, box: Sequence[float], scale: float, level: int, zone: Sequence[float] | None) -> list[Tile]:
    """On the cells of the whole frame at that scale, so that the network answers as it would there."""
    (width, height), cell = frame.size, CELL / scale
    x1, y1, x2, y2 = (round(round(side / cell) * cell) for side in box)
    x1, y1, x2, y2 = max(x1, 0), max(y1, 0), min(x2, width), min(y2, height)
    size = round((x2 - x1) * scale), round((y2 - y1) * scale)
    if min(size) < CELL:
        return []
    if zone is None:  # a cut edge has no context, while the frame's own edge never has any
        rim = cell / 2
        zone = (x1 + rim if x1 else -rim, y1 + rim if y1 else -rim, x2 - rim * (x2 < width), y2 - rim * (y2 < height))
    box = x1, y1, x2, y2
    return [Tile(_sampled(frame, box, size, level), box, level, zone)]


def _sampled(frame: Frame, box: Box, size: Size, level: int) -> Bytes:
    """Linear sampling skips pixels when it shrinks by more than two, so the last halving is a step of its own."""
    if level and box[2] - box[0] > 2.5 * size[0]:
        return _halved(frame.scaled(box, _times(size, 2)))
    return frame.scaled(box, size)


def _halved(picture: Bytes) -> Bytes:
    return cv2.resize(picture, _times((picture.shape[1], picture.shape[0]), 0.5))


def _times(size: Size, scale: float) -> Size:
    return max(1, int(size[0] * scale + 1e-6)), max(1, int(size[1] * scale + 1e-6))
