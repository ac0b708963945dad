"""Inputs to compare an exported model with its checkpoint on: drawn ones, or the user's own."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Inputs
from dhn_edge.backends.protocol import MAX_BATCH
from dhn_edge.detection.finder import finder_inputs
from dhn_edge.model_format.spec import ClassifierSpec, Spec
from dhn_edge.operators import network_inputs
from dhn_training.data.layouts import read_scenes, read_signs
from dhn_training.data.signs import SignPicture
from dhn_training.synthesis.designs import Designer

_DRAWN_CROPS = 1024
_MOST_CROPS = 4096
_MOST_SCENES = 32
_PROBE_CROPS = 4
_TILE = 40


def probe_inputs(spec: Spec) -> Inputs:
    """Always drawn, since they travel in the model file."""
    if isinstance(spec, ClassifierSpec):
        return network_inputs([sign.tight for sign in _drawn(_PROBE_CROPS)], spec.operators)
    return finder_inputs(_wall_of_signs(2, 3, seed=0)[None])


def example_batches(spec: Spec, data: Path | None) -> list[Inputs]:
    if isinstance(spec, ClassifierSpec):
        signs = read_signs(data) if data else _drawn(_DRAWN_CROPS, seed=1)
        crops = [signs[index].tight for index in np.random.default_rng(0).permutation(len(signs))[:_MOST_CROPS]]
        return [
            network_inputs(crops[start : start + MAX_BATCH], spec.operators)
            for start in range(0, len(crops), MAX_BATCH)
        ]
    if data is None:
        return [finder_inputs(_wall_of_signs(6, 8, seed)[None]) for seed in range(1, 5)]
    scenes = read_scenes(data)
    halved = (cv2.resize(scene.read(), None, fx=0.5, fy=0.5) for scene in scenes[:: 1 + len(scenes) // _MOST_SCENES])
    return [finder_inputs(picture[None]) for picture in halved]


@cache
def _drawn(count: int, seed: int = 0) -> list[SignPicture]:
    designer, rng = Designer(), np.random.default_rng(seed)
    designs = designer.designs(designer.labels, count, rng)
    return [designer.renderer.picture_of(design.sprite[:], design.label, rng) for design in designs]


def _wall_of_signs(rows: int, columns: int, seed: int) -> Bytes:
    tiles = [cv2.resize(sign.picture, (_TILE, _TILE)) for sign in _drawn(rows * columns, seed)]
    return np.vstack([np.hstack(tiles[row * columns : (row + 1) * columns]) for row in range(rows)])
