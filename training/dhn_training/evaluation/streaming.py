"""Labelled crops, read as a stream would read them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import batched

import numpy as np

from dhn_edge.classification.cascade import Cascade, Evidence
from dhn_edge.tracking.track import FusedEvidence
from dhn_training.data.signs import SignPicture

_PICTURES_IN_MEMORY = 64
_SECONDS_BETWEEN_FRAMES = 1 / 15


def read_as_a_stream(model: Cascade, signs: Sequence[SignPicture]) -> Evidence:
    chunks = batched(signs, _PICTURES_IN_MEMORY, strict=False)
    parts = [model.read([sign.tight for sign in chunk], briefly=range(len(chunk))) for chunk in chunks]
    return Evidence(np.concatenate([part.logits for part in parts]), [q for part in parts for q in part.qualities])


def fuse_along_tracks(evidence: Evidence, signs: Sequence[SignPicture]) -> Evidence:
    """For each frame, what its track has shown up to it."""
    tracks: dict[str, FusedEvidence] = defaultdict(FusedEvidence)
    fused = []
    for logits, sign in zip(evidence.logits, signs, strict=True):
        tracks[sign.track].add(logits, sign.side, _SECONDS_BETWEEN_FRAMES)
        fused.append(tracks[sign.track].logits)
    return Evidence(np.array(fused), evidence.qualities)
