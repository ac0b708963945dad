"""What a lesson is made of: many views of each example, and what must not be taken for one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from dhn_edge.arrays import Bytes
from dhn_edge.model_format.spec import ClassifierSpec
from dhn_training.data.signs import SignPicture
from dhn_training.synthesis.augmentation import in_surroundings_of, random_view
from dhn_training.synthesis.designs import Designer
from dhn_training.synthesis.renderer import DRAWN_TRACK
from dhn_training.synthesis.sprites import redrawn, taped_out

_SWAPPED_SHARE = 0.6


def views_of(examples: Sequence[SignPicture], count: int, designer: Designer, rng: Generator) -> list[Bytes]:
    """Of one class's examples, with each physical sign as often as any other."""
    tracks: dict[str, list[SignPicture]] = {}
    for sign in examples:
        tracks.setdefault(sign.track, []).append(sign)
    frames, views = list(tracks.values()), []
    for index in range(count):
        own = frames[index % len(frames)]
        sign = as_photographed(own[rng.integers(len(own))], designer, rng)
        view = random_view(replace(sign, track=DRAWN_TRACK), rng)
        if sign.track != DRAWN_TRACK and rng.random() < _SWAPPED_SHARE:
            view = in_surroundings_of(view, designer.renderer.backgrounds.square(rng, len(view)), rng)
        views.append(view)
    return views


def as_photographed(sign: SignPicture, designer: Designer, rng: Generator) -> SignPicture:
    """A drawing as a camera might see it; a photograph as it is."""
    if sign.sprite is None:
        return sign
    return designer.renderer.picture_of(redrawn(sign.sprite, rng), sign.label, rng)


def drawn_signs(spec: ClassifierSpec, count: int, designer: Designer, rng: Generator) -> list[SignPicture]:
    designs = designer.designs(spec.labels, count, rng)
    return [designer.renderer.picture_of(design.sprite[:], design.label, rng) for design in designs]


def near_misses(
    examples: Sequence[SignPicture], others: Sequence[SignPicture], count: int, designer: Designer, rng: Generator
) -> list[Bytes]:
    """An example's frame and light around another sign's middle, or the example crossed out.

    Otherwise the lesson could be passed by knowing the frame, or by knowing a photograph from a drawing.
    """
    view, misses = partial(random_view, rng=rng), []
    for index in range(count):
        example = as_photographed(examples[index % len(examples)], designer, rng)
        tight = example.tight
        if rng.random() < 0.1:
            picture = taped_out(tight, rng, single_strip=False)
        else:
            picture = _grafted(others[int(rng.integers(len(others)))].tight, tight, rng)
        misses.append(view(SignPicture(picture, (0, 0, picture.shape[1], picture.shape[0]), "", DRAWN_TRACK)))
    return misses


def _grafted(other: Bytes, example: Bytes, rng: Generator) -> Bytes:
    height, width = example.shape[:2]
    other = cv2.convertScaleAbs(cv2.resize(other, (width, height)), alpha=(example.mean() + 1) / (other.mean() + 1))
    down, across = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    middle = np.clip((rng.uniform(0.62, 0.85) - np.hypot(down - 0.08, across)) * 8, 0, 1).astype(np.float32)
    return cv2.blendLinear(other, example, middle, 1 - middle)
