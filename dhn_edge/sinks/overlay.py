"""A frame with its signs and the limit in force drawn on it."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from dhn_edge.imaging.boxes import Box
from dhn_edge.imaging.frames import Frame, bgr_from
from dhn_edge.results import FrameResult, Sign
from dhn_edge.sinks.lines import describe_limit

type Colour = tuple[int, int, int]

_ACCEPTED, _FLAGGED, _FAULT, _PLAIN = (90, 220, 60), (0, 180, 255), (80, 80, 255), (235, 235, 235)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_PADDING, _GAP = 3, 5  # pixels around a caption's text, and between it and its box


def annotate(frame: Frame, result: FrameResult) -> Frame:
    banners = []
    if result.path is None:
        colour = _FLAGGED if result.speed_limit.state == "uncertain" else _PLAIN
        banners.append((describe_limit(result.speed_limit), colour))
    if result.health != "ok":
        banners.append((f"source is {result.health}", _FAULT))
    return draw_signs(frame, result.signs, banners)


def draw_signs(frame: Frame, signs: Sequence[Sign], banners: Sequence[tuple[str, Colour]] = ()) -> Frame:
    """A copy of the frame, in which no caption covers another. `banners` go into its top left corner."""
    pen = _Pen(frame.each_plane(np.copy))
    scale = max(0.4, frame.size[1] / 1300)
    thickness = max(1, round(3 * scale))
    taken: list[Box] = []
    captions = []
    for text, colour in banners:
        width, height = _size_of(text, 1.6 * scale)
        top = (taken[-1][3] if taken else 0) + 2 * _GAP
        taken.append((2 * _GAP, top, 2 * _GAP + width, top + height))
        captions.append((text, taken[-1], 1.6 * scale, colour))
    for sign in sorted(signs, key=lambda sign: sign.box[1]):
        x1, y1, x2, y2 = sign.box
        colour, text = _FLAGGED if sign.prediction.needs_review else _ACCEPTED, _text_of(sign)
        pen.draw(cv2.rectangle, (x1 - 1, y1 - 1, x2, y2), colour, thickness)
        others = [each.box for each in signs]
        if place := place_caption(_size_of(text, scale), sign.box, frame.size, taken, others):
            taken.append(place)
            captions.append((text, place, scale, colour))
            middle = (place[1] + place[3]) // 2
            start, end = (x2, place[0]) if place[0] >= x2 else (x1, place[2])
            pen.draw(cv2.line, (start, min(max(middle, y1), y2), end, middle), colour, 1, cv2.LINE_AA)
    for text, (x1, y1, x2, y2), size, colour in captions:
        pen.draw(cv2.rectangle, (x1, y1, x2 - 1, y2 - 1), colour, -1)
        baseline = y2 - _PADDING - cv2.getTextSize("g", _FONT, size, 1)[1]
        cv2.putText(pen.frame.planes[0], text, (x1 + _PADDING, baseline), _FONT, size, (0, 0, 0), 1, cv2.LINE_AA)
    return pen.frame


class _Pen:
    """Draws on a frame's own planes, so that a recording need never be BGR."""

    def __init__(self, frame: Frame):
        self.frame = frame

    def draw(self, shape: Callable[..., object], ends: Box, colour: Colour, thickness: int, *options: int) -> None:
        values = list(colour)
        if self.frame.yuv:
            matrix = bgr_from(self.frame.yuv)
            values = np.linalg.solve(matrix[:, :3], colour - matrix[:, 3]).tolist()
        for index, plane in enumerate(self.frame.planes):
            step, channels = 2 if index else 1, plane.size // (plane.shape[0] * plane.shape[1])
            x1, y1, x2, y2 = (side // step for side in ends)
            shape(plane, (x1, y1), (x2, y2), values[:channels], thickness // step or 1, *options)
            del values[:channels]


def place_caption(
    size: Sequence[int], box: Box, frame: Sequence[int], captions: Sequence[Box], signs: Sequence[Box]
) -> Box | None:
    """The nearest place beside a box that is free of captions, and if possible of signs. None in a full frame."""
    places = (
        place
        for obstacles in ([*captions, *signs], captions)
        for place in _places_beside(size, box, frame)
        if not any(_overlap(place, other) for other in obstacles)
    )
    return next(places, None)


def _places_beside(size: Sequence[int], box: Box, frame: Sequence[int]) -> Iterator[Box]:
    """Beside the box, since above it is the next sign on the pole: level with it, and then ever further off."""
    width, height = size
    lefts = [left for left in (box[2] + _GAP, box[0] - _GAP - width) if 0 <= left <= frame[0] - width] or [0]
    level = (box[1] + box[3] - height) // 2
    for rows in range(2 * frame[1] // height + 1):
        for top, left in itertools.product({level + rows * height // 2, level - rows * height // 2}, lefts):
            if 0 <= top <= frame[1] - height:
                yield left, top, left + width, top + height


def _overlap(one: Box, other: Box) -> bool:
    return one[0] <= other[2] and other[0] <= one[2] and one[1] <= other[3] and other[1] <= one[3]


def _text_of(sign: Sign) -> str:
    prediction = sign.prediction
    text = (
        f"? {prediction.reasons[0]}" if prediction.needs_review else f"{prediction.label} {prediction.confidence:.0%}"
    )
    return " + ".join((text, *sign.conditions))


def _size_of(text: str, scale: float) -> tuple[int, int]:
    (width, _), _ = cv2.getTextSize(text, _FONT, scale, 1)
    (_, height), _ = cv2.getTextSize("Ag", _FONT, scale, 1)
    return width + 2 * _PADDING, height + 2 * _PADDING
