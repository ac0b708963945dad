"""What the layouts of scenes have in common: boxes as a file states them, checked against their picture."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dhn_edge.errors import InputError
from dhn_edge.imaging.images import read_image
from dhn_training.data.scenes import Scene
from dhn_training.data.tables import checked_box, checked_label


@dataclass(frozen=True, slots=True)
class Mark:
    place: str  # in the annotation file, for errors
    corners: tuple[float, ...]
    label: str


@dataclass(frozen=True)
class Annotated:
    path: Path
    marks: list[Mark] = field(default_factory=list)
    relative: bool = False  # whether the corners are shares of the picture's sides
    stated_size: tuple[int, int] | None = None


def scene_of(annotated: Annotated) -> Scene:
    height, width = read_image(annotated.path).shape[:2]
    if annotated.stated_size not in (None, (width, height)):
        raise InputError(
            f"{annotated.path} is {width}x{height} when upright, and its annotation says {annotated.stated_size}; "
            "it was resized or turned after labelling, so export the labels again"
        )
    scale = (width, height) * 2 if annotated.relative else 1
    boxes = [
        checked_box(np.multiply(mark.corners, scale).tolist(), (height, width), mark.place) for mark in annotated.marks
    ]
    labels = [checked_label(mark.label, mark.place) for mark in annotated.marks]
    return Scene(annotated.path, (width, height), tuple(boxes), tuple(labels))
