"""Where a finder sees signs that have no label. Some are its mistakes, and some are signs that nobody labelled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dhn_edge.arrays import Bytes
from dhn_edge.classification.classifier import Classifier
from dhn_edge.detection.finder import find_boxes
from dhn_edge.errors import ModelError
from dhn_edge.imaging.boxes import Box, intersections
from dhn_edge.model_format.spec import NOT_A_SIGN, FinderSpec
from dhn_training.data.scenes import Scene
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.nn.inference import array_runner
from dhn_training.progress import progress


@dataclass(frozen=True)
class Find:
    box: Box
    may_be_a_sign: bool


def unlabelled_finds(
    finder: Path, scenes: Sequence[Scene], lowest_score: float, still: bool
) -> Iterator[tuple[Bytes, list[Find]]]:
    """Each scene's picture and finds. One may be a sign if the finder and the bundled classifier together think so."""
    earlier = Checkpoint.load(finder)
    if not isinstance(earlier.spec, FinderSpec):
        raise ModelError(f"{finder} is a classifier; start from a finder")
    with Classifier(backend="cpu") as bundled:
        for scene in progress(scenes, "Looking for mistakes"):
            picture = scene.read()
            boxes, scores = find_boxes(picture, array_runner(earlier.network), lowest_score, still)
            boxes = np.rint(np.clip(boxes, 0, scene.size * 2))
            apart = ~intersections(boxes, np.reshape(scene.boxes, (-1, 4))).any(axis=1)
            readings = bundled.rule.probabilities(bundled.read_boxes(picture, boxes[apart]).logits)
            yield (
                picture,
                [
                    Find((x1, y1, x2, y2), bundled.rule.probability_of(NOT_A_SIGN, reading) < score**2)
                    for (x1, y1, x2, y2), score, reading in zip(
                        boxes[apart].astype(int).tolist(), scores[apart].tolist(), readings, strict=True
                    )
                ],
            )
