"""A drawn drive past signs, for the sample clip, the tests and the benchmarks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.imaging.boxes import Box
from dhn_training.synthesis import corruptions
from dhn_training.synthesis.drawing.canvas import Canvas, Drawing
from dhn_training.synthesis.photograph import paste
from dhn_training.synthesis.sprites import trimmed

_SPEED = 12.0  # metres a second
_EYE_HEIGHT, _SIGN_WIDTH, _LOWEST_SIGN = 1.3, 0.8, 1.9  # metres
_NEAREST, _FARTHEST = 2.0, 140.0
_GAP = 0.02
_SPRITE = 256  # pixels for a sign's width
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Post:
    """Signs on one pole, from the top down. Metres are ahead of the start, and to the right of the camera."""

    signs: Sequence[Drawing]
    ahead: float
    aside: float = 3.2


class Road:
    def __init__(self, posts: Sequence[Post], size: tuple[int, int] = (1280, 720), seed: int = 0):
        self._rng = np.random.default_rng(seed)
        self._posts, self._size = posts, size
        self._focal, self._horizon = 0.9 * size[0], 0.56 * size[1]
        self._sprites = [[self._sprite(drawing) for drawing in post.signs] for post in posts]
        self._backdrop = self._draw_backdrop()
        sides = self._rng.choice((-1, 1), 90)
        self._trees = np.column_stack([sides * self._rng.uniform(9, 24, 90), self._rng.uniform(0, 400, 90)])
        self._leaves = self._rng.normal(0, 1, (90, 9, 3))

    def frames(self, seconds: float, fps: int = 30) -> Iterator[Bytes]:
        return (self.frame(index / fps)[0] for index in range(round(seconds * fps)))

    def frame(self, time: float) -> tuple[Bytes, list[Box]]:
        """The picture at a time, and the boxes of the signs in it."""
        picture, travelled, boxes = self._backdrop.copy(), _SPEED * time, []
        for near in np.arange(-(travelled % 9), _FARTHEST, 9):
            near, far = max(near, _NEAREST), max(near + 3.5, _NEAREST)
            self._fill(picture, [(-1.85, 0, near), (-1.7, 0, near), (-1.7, 0, far), (-1.85, 0, far)], (225, 225, 225))
        for tree in np.argsort(-((self._trees[:, 1] - travelled) % 400)):
            self._draw_tree(picture, tree, (self._trees[tree, 1] - travelled) % 400)
        for post, sprites in sorted(zip(self._posts, self._sprites, strict=True), key=lambda pair: -pair[0].ahead):
            if _NEAREST < (depth := post.ahead - travelled) < _FARTHEST:
                boxes += self._draw_post(picture, post.aside, depth, sprites)
        soft = cv2.GaussianBlur(picture, (3, 3), 0.6)
        grain = cv2.resize(corruptions.noise(np.full((180, 320, 3), 128, np.uint8), self._rng, 0.05), self._size)
        return cv2.addWeighted(soft, 1, grain, 1, -128), boxes

    def _project(self, points: Sequence[tuple[float, float, float]]) -> Floats:
        aside, height, depth = np.transpose(points)
        x = self._size[0] / 2 + self._focal * aside / depth
        return np.column_stack([x, self._horizon + self._focal * (_EYE_HEIGHT - height) / depth])

    def _fill(self, picture: Bytes, points: Sequence[tuple[float, float, float]], colour: Sequence[float]) -> None:
        corners = np.rint(self._project(points) * (1 << _SUBPIXEL_BITS)).astype(np.int32)
        cv2.fillConvexPoly(picture, corners, colour, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _draw_backdrop(self) -> Bytes:
        width, height = self._size
        sky = cv2.resize(np.array([[(215, 160, 105)], [(240, 225, 205)]], np.uint8), (width, round(self._horizon)))
        picture = np.vstack([sky, np.full((height - len(sky), width, 3), (70, 130, 105), np.uint8)])
        for left, right, colour in ((-5.6, 2.1, (92, 90, 88)), (1.7, 1.85, (225,) * 3), (-5.35, -5.2, (225,) * 3)):
            self._fill(picture, [(left, 0, _NEAREST), (right, 0, _NEAREST), (right, 0, 900), (left, 0, 900)], colour)
        return picture

    def _draw_tree(self, picture: Bytes, tree: int, depth: float) -> None:
        if depth < 2 * _NEAREST:
            return
        aside, haze = self._trees[tree, 0], min(depth / 500, 1)
        self._fill(picture, _upright(aside, 0.2, 4, depth), (50, 65, 85))
        for across, up, shade in self._leaves[tree]:
            centre = self._project([(aside + 0.9 * across, 5 + 0.8 * up, depth)])[0] * (1 << _SUBPIXEL_BITS)
            colour = np.multiply((45, 100, 65), 1 + 0.12 * shade) * (1 - haze) + np.multiply((200, 190, 170), haze)
            radius = round(self._focal * 1.3 / depth * (1 << _SUBPIXEL_BITS))
            cv2.circle(picture, centre.astype(int).tolist(), radius, colour.tolist(), -1, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _draw_post(self, picture: Bytes, aside: float, depth: float, sprites: Sequence[Bytes]) -> list[Box]:
        top = _LOWEST_SIGN + sum(len(sprite) for sprite in sprites) * _SIGN_WIDTH / _SPRITE
        self._fill(picture, _upright(aside, 0.035, top - 0.3, depth), (130, 130, 130))
        boxes = []
        for sprite in sprites:
            metres = np.multiply(sprite.shape[1::-1], _SIGN_WIDTH / _SPRITE)
            x, y = self._project([(aside - metres[0] / 2, top, depth)])[0]
            top, (width, height) = top - metres[1] - _GAP, metres * self._focal / depth
            left, upper, across, down = int(np.floor(x)), int(np.floor(y)), int(width) + 2, int(height) + 2
            small = cv2.resize(sprite, (across, down), interpolation=cv2.INTER_AREA)
            under = picture[max(upper, 0) : max(upper + down, 0), max(left, 0) : max(left + across, 0)]
            if under.size:
                placement = np.array([[width / across, 0, x - max(left, 0)], [0, height / down, y - max(upper, 0)]])
                paste(under, cv2.warpAffine(small, placement, under.shape[1::-1]), 0, 0)
                boxes.append((round(x), round(y), round(x + width), round(y + height)))
        return boxes

    def _sprite(self, drawing: Drawing) -> Bytes:
        canvas = Canvas(self._rng, size=_SPRITE).in_standard_paints()
        drawing(canvas)
        return trimmed(canvas.pixels)


def _upright(aside: float, half_width: float, height: float, depth: float) -> list[tuple[float, float, float]]:
    left, right = aside - half_width, aside + half_width
    return [(left, 0, depth), (right, 0, depth), (right, height, depth), (left, height, depth)]
