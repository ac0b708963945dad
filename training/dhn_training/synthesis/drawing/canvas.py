"""A square to draw one sign on. Coordinates run from -1 to 1, with y downward."""

import colorsys
import copy
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from dhn_edge.arrays import Bytes, Floats, Integers
from dhn_training.synthesis.drawing import glyphs
from dhn_training.synthesis.drawing.glyphs import Point

Colour = tuple[float, float, float, float]  # BGRA
type Drawing = Callable[[Canvas], object]

_SUBPIXEL_BITS = 3


class Canvas:
    """Holds one sign's paints, line weight and font, all chosen at random, since no two countries agree on them."""

    def __init__(self, rng: Generator, fonts: Sequence[str] = glyphs.TEXT_FONTS, size: int = 128):
        self.rng, self.size = rng, size
        self.pixels: Bytes = np.zeros((size, size, 4), np.uint8)  # alpha is premultiplied
        self.inner = 0.0  # the radius of the field of the last ring or triangle
        self._rarest = 0.0
        self.font = self.pick(fonts)
        self._spacing = self.pick((-2, 0, 0, 3, 7))
        self.weight = self.between(0.8, 1.25)
        self._matrix: Floats = np.array([[size / 2, 0, size / 2 - 0.5], [0, size / 2, size / 2 - 0.5]])
        self.red = self.paint((-0.04, 0.03), (0.55, 0.98), (0.55, 0.95))
        self.blue = self.paint((0.55, 0.66), (0.6, 1), (0.5, 0.95))
        self.yellow = self.paint((0.09, 0.16), (0.65, 1), (0.8, 1))
        self.white = self.paint((0, 1), (0, 0.08), (0.82, 1))
        self.black = self.paint((0, 1), (0, 0.3), (0.03, 0.27))

    def in_standard_paints(self) -> Canvas:
        """Choose the usual colours, and none of the rarer national variants."""
        self.red, self.blue, self.white = (40, 30, 195, 255), (170, 85, 15, 255), (235, 235, 235, 255)
        self._rarest = 0.45
        return self

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability and probability >= self._rarest

    def pick[Item](self, options: Sequence[Item]) -> Item:
        return options[int(self.rng.integers(len(options)))]

    def paint(self, hue: Point = (0, 1), saturation: Point = (0, 1), value: Point = (0.1, 1)) -> Colour:
        red, green, blue = colorsys.hsv_to_rgb(self.between(*hue) % 1, self.between(*saturation), self.between(*value))
        return 255 * blue, 255 * green, 255 * red, 255

    def at(self, x: float = 0, y: float = 0, scale: float = 1, turn: float = 0, mirror: bool = False) -> Canvas:
        """A view of the same pixels with its own origin, scale and clockwise turn in degrees."""
        cos, sin = scale * np.cos(np.radians(turn)), scale * np.sin(np.radians(turn))
        flip = -1 if mirror else 1
        view = copy.copy(self)
        view._matrix = self._matrix @ np.array([[flip * cos, -flip * sin, x], [sin, cos, y], [0, 0, 1]])
        return view

    def either_way(self) -> Canvas:
        return self.at(mirror=self.chance(0.5))

    def polygon(self, points: Sequence[Point], colour: Colour, rounding: float = 0) -> None:
        cv2.fillPoly(self.pixels, [self._place(points)], colour, cv2.LINE_AA, _SUBPIXEL_BITS)
        if rounding:
            self._polyline([*points, points[0]], 2 * rounding, colour)

    def box(self, x1: float, y1: float, x2: float, y2: float, colour: Colour, rounding: float = 0) -> None:
        self.polygon([(x1, y1), (x2, y1), (x2, y2), (x1, y2)], colour, rounding)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        centre = self._place([(x, y)])[0].tolist()
        pixels = round(self._length(radius) * (1 << _SUBPIXEL_BITS))
        cv2.circle(self.pixels, centre, pixels, colour, -1, cv2.LINE_AA, _SUBPIXEL_BITS)

    def stroke(self, points: Sequence[Point], width: float, colour: Colour) -> None:
        self._polyline(points, width * self.weight, colour)

    def arrow(self, points: Sequence[Point], width: float, colour: Colour) -> None:
        """A line whose last point is the tip of a solid or a barbed head."""
        tip = np.array(points[-1], float)
        along = tip - points[-2]
        along /= np.linalg.norm(along)
        across = np.array([along[1], -along[0]])
        length, half = width * self.between(1.9, 2.7), width * self.between(1.3, 1.9)
        base = tip - along * length
        self.stroke([*points[:-1], tuple(tip - along * length * 0.7)], width, colour)
        if self.weight * 100 % 1 < 0.6:  # one style for all the arrows of a sign
            head = [tip, base + across * half, base - across * half]
        else:
            barb, notch = along * length * 0.45, tip - along * length * 0.5
            wing = tip - along * length * 0.7
            left, right = wing + across * half, wing - across * half
            head = [tip, left, left - barb, notch, right - barb, right]
        self.polygon([tuple(corner) for corner in head], colour)

    def stamp(self, mask: Bytes, width: float, height: float, colour: Colour) -> None:
        """Paint a mask, stretched to this size, around the origin."""
        target = (max(2, round(self._length(width) * 1.5)), max(2, round(self._length(height) * 1.5)))
        mask = cv2.resize(
            mask, target, interpolation=cv2.INTER_AREA if mask.shape[1] > 2 * target[0] else cv2.INTER_LINEAR
        )
        to_view = np.array([[width / target[0], 0, -width / 2], [0, height / target[1], -height / 2], [0, 0, 1]])
        cover = cv2.warpAffine(mask, self._matrix @ to_view, (self.size, self.size))
        x, y, across, down = cv2.boundingRect(cover)
        if across:
            under, cover = (
                self.pixels[y : y + down, x : x + across],
                cover[y : y + down, x : x + across] / np.float32(255),
            )
            under[:] = cv2.blendLinear(cv2.add(np.zeros_like(under), colour), under, cover, 1 - cover)

    def mask_of(self, text: str) -> Bytes:
        if text.isdigit() and self.chance(0.35):
            return glyphs.road_number_mask(text, self.rng)
        return glyphs.text_mask(text, self.font if text.isascii() else glyphs.TEXT_FONTS[-1], self._spacing)

    def text(self, text: str, width: float, height: float, colour: Colour) -> None:
        """Text of this height, narrowed where it would pass this width."""
        mask = self.mask_of(text)
        natural = height * mask.shape[1] / mask.shape[0] * self.between(0.85, 1.15)
        self.stamp(mask, min(width, natural), height, colour)

    def icon(self, icon: str, colour: Colour, font: str = glyphs.SOLID_ICONS) -> None:
        """An icon that fills the view."""
        mask = glyphs.text_mask(icon, font)
        height, width = 2 * np.array(mask.shape) / max(mask.shape)
        self.stamp(mask, width * self.between(0.85, 1.05), height * self.between(0.85, 1.05), colour)

    def _polyline(self, points: Sequence[Point], width: float, colour: Colour) -> None:
        thickness = max(1, round(self._length(width)) - 1)  # smoothing adds about a pixel
        cv2.polylines(self.pixels, [self._place(points)], False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _place(self, points: Sequence[Point]) -> Integers:
        placed = np.asarray(points) @ self._matrix[:, :2].T + self._matrix[:, 2]
        return np.rint(placed * (1 << _SUBPIXEL_BITS)).astype(np.int32)

    def _length(self, length: float) -> float:
        return length * float(np.hypot(*self._matrix[:, 0]))
