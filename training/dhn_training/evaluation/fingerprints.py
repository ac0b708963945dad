"""Twelve bytes by which a picture is known again, after it has been resized or encoded anew.

A usual perceptual hash keeps the signs of the cosine coefficients, and so takes all crops of one class for the same
picture. These bits are the parities of finely quantised coefficients, so they agree only between copies. Models store
them: a change to anything here needs a new name for the blocks in `leaks.py`.
"""

import hashlib
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import batched
from typing import Literal

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Flags, Floats

type Subject = Literal["crop", "scene"]

BYTES = 12
_BITS = 8 * BYTES
_FREQUENCIES = 16
_BY_FREQUENCY = np.argsort((np.mgrid[:_FREQUENCIES, :_FREQUENCIES] ** 2).sum(axis=0).ravel(), kind="stable")
# Only a small crop's coarsest structure survives JPEG. That of scenes, sky above road, is much the same in all.
_BANDS: dict[Subject, slice] = {"crop": slice(1, 29), "scene": slice(64, 256)}
_STEP = 0.035  # of a coefficient, as a share of the band's length
# Unrelated pictures agree by 0 with a standard deviation of 0.11, and equal ones by 1.
_LEAST_AGREEMENT = 0.72
_AT_ONCE = 512


def fingerprints(pictures: Iterable[Bytes], subject: Subject) -> bytes:
    return b"".join(np.packbits(_soft_bits(picture, subject) > 0).tobytes() for picture in pictures)


def agreeing(pictures: Iterable[Bytes], subject: Subject, blocks: list[bytes]) -> Flags:
    """Whether each picture is among each block's fingerprints, as (pictures, blocks)."""
    known = [np.unpackbits(np.frombuffer(block, np.uint8)).reshape(-1, _BITS) * np.float32(2) - 1 for block in blocks]
    found = [np.zeros((0, len(blocks)), bool)]
    for batch in batched((_soft_bits(picture, subject) for picture in pictures), _AT_ONCE, strict=False):
        # A bit near the edge of its step may have been flipped by the copying, so it has less say.
        votes = np.stack(batch) / np.abs(batch).sum(axis=1, keepdims=True)
        found.append(np.stack([(votes @ bits.T).max(axis=1) > _LEAST_AGREEMENT for bits in known], axis=1))
    return np.concatenate(found)


def _soft_bits(picture: Bytes, subject: Subject) -> Floats:
    grey = cv2.cvtColor(picture.astype(np.float32), cv2.COLOR_BGR2GRAY)
    band = (_cosines(grey.shape[0]) @ grey @ _cosines(grey.shape[1]).T).ravel()[_BY_FREQUENCY[_BANDS[subject]]]
    steps = band @ _mixing(len(band)) / (max(np.linalg.norm(band), 0.01) * _STEP)
    return np.sin(np.pi * steps + np.arange(1, _BITS + 1)).astype(np.float32)


@lru_cache(512)
def _cosines(side: int) -> Floats:
    """Each cosine's integral over each pixel, so that the coefficients do not depend on the picture's size."""
    frequencies = np.arange(1, _FREQUENCIES)[:, None] * np.pi
    integrals = np.diff(np.sin(frequencies * np.linspace(0, 1, side + 1))) / frequencies * np.sqrt(2)
    return np.vstack([np.full(side, 1 / side), integrals]).astype(np.float32)


@cache
def _mixing(coefficients: int) -> Floats:
    """Random directions, from a hash because NumPy's generators may change between releases."""
    signs = np.unpackbits(np.frombuffer(hashlib.shake_128(b"dhn-edge").digest(coefficients * BYTES), np.uint8))
    return (signs.reshape(coefficients, _BITS) * 2.0 - 1) / np.sqrt(coefficients)
