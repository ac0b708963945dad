"""Reads single signs."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.backends import Backend, ModelPath, Network
from dhn_edge.classification import reasons
from dhn_edge.classification.cascade import Cascade, Evidence, Stage
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.classification.quality import Quality
from dhn_edge.errors import InputError
from dhn_edge.imaging.frames import Frame
from dhn_edge.imaging.images import ColorOrder, Picture, to_bgr
from dhn_edge.model_format.spec import ClassifierSpec
from dhn_edge.results import Prediction

type Cut = tuple[Bytes, bool]  # a box's pixels, and whether the frame's edge cuts the sign off

_NO_PIXELS = np.empty((0, 0, 3), np.uint8)
_LEAST_VISIBLE_SHARE = 0.8
_LEAST_ASPECT_AT_AN_EDGE = 0.72
_INVALID = Quality().with_fault(reasons.INVALID_BOX)


class Classifier:
    """Names the sign in a picture, and says when the name should not be trusted. Threads may share one.

    `model` is a file from `dhn-export`, or None for the bundled one. `min_confidence` asks for a stricter
    threshold than the model's own. `country`, an ISO 3166 code such as "GB", sets the unit of speed limits, favours
    the designs in use there, and settles those whose meaning varies.
    """

    def __init__(
        self,
        model: ModelPath = None,
        backend: Backend = "auto",
        threads: int = 1,
        *,
        min_confidence: float | None = None,
        country: str | None = None,
    ):
        self.network = Network(ClassifierSpec, model, backend, threads)
        self.rule = DecisionRule(self.network.spec, min_confidence, country)
        self._expert = self.network.part(ClassifierSpec, "expert")
        expert = Stage(self._expert.spec, self._expert.run) if self._expert else None
        self.cascade = Cascade(self.rule, Stage(self.network.spec, self.network.run), expert)

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels, by class id."""
        return self.network.spec.labels

    @property
    def backend(self) -> str:
        """The back end in use, which `auto` never is."""
        return self.network.backend

    def classify(self, image: Picture, color: ColorOrder = "bgr") -> Prediction:
        """Read one sign, cut tight or with a margin."""
        return self.cascade.read([to_bgr(image, color)]).predictions(self.rule)[0]

    def classify_batch(self, images: Iterable[Picture], color: ColorOrder = "bgr") -> list[Prediction]:
        """Read pictures of any sizes. One prediction each, in order."""
        one_array = isinstance(images, np.ndarray) and images.ndim == 3 and images.shape[2] in (1, 3, 4)
        if one_array or isinstance(images, str) or not isinstance(images, Iterable):
            raise InputError("classify_batch takes a list of pictures; for one picture, call classify")
        return self.cascade.read_lazily(to_bgr(image, color) for image in images).predictions(self.rule)

    def classify_boxes(self, frame: Picture, boxes: ArrayLike, color: ColorOrder = "bgr") -> list[Prediction]:
        """Read the signs in tight boxes (x1, y1, x2, y2) of one frame. A box that holds no pixels is flagged."""
        return self.read_boxes(to_bgr(frame, color), as_boxes(boxes)).predictions(self.rule)

    def read_boxes(self, image: Bytes, boxes: Floats) -> Evidence:
        frame = Frame(image)
        return self.read_cuts([cut_out(frame, box) for box in boxes.tolist()], [False] * len(boxes))

    def read_cuts(self, cuts: Sequence[Cut], briefly: Sequence[bool]) -> Evidence:
        valid = [index for index, (picture, _) in enumerate(cuts) if picture.size]
        brief = {place for place, index in enumerate(valid) if briefly[index]}
        found = self.cascade.read([cuts[index][0] for index in valid], brief)
        logits = np.zeros((len(cuts), found.logits.shape[1]), np.float32)
        logits[valid] = found.logits
        qualities = [_INVALID] * len(cuts)
        for index, quality in zip(valid, found.qualities, strict=True):
            qualities[index] = quality.with_fault(reasons.CUT_OFF) if cuts[index][1] else quality
        return Evidence(logits, qualities)

    def close(self) -> None:
        self.network.close()
        if self._expert:
            self._expert.close()

    def __enter__(self) -> Classifier:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def as_boxes(boxes: Any) -> Floats:
    """A caller's boxes as an array (N, 4). One that is not finite becomes an empty one."""
    try:
        array = np.array(_plain(boxes) if hasattr(boxes, "shape") else list(map(_plain, boxes)), np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError("boxes must be numbers; pass a list of (x1, y1, x2, y2)") from error
    if array.shape != (0,) and array.shape[1:] != (4,):
        raise InputError(f"boxes has shape {array.shape}; pass a list of (x1, y1, x2, y2), even for one box")
    array = array.reshape(-1, 4)
    array[~np.isfinite(array).all(axis=1)] = 0
    return array


def _plain(values: Any) -> Any:
    """NumPy cannot take a tensor that needs gradients or lies on a GPU, but every such type can give a list."""
    if isinstance(values, list | tuple):
        return list(map(_plain, values))
    return values.tolist() if hasattr(values, "detach") else values


def cut_out(frame: Frame, box: Sequence[float]) -> Cut:
    width, height = frame.size
    x1, y1, x2, y2 = map(round, box)
    left, top, right, bottom = max(x1, 0), max(y1, 0), min(x2, width), min(y2, height)
    across, down = right - left, bottom - top
    if across <= 0 or down <= 0:
        return _NO_PIXELS, False
    # A detector may clip its boxes itself. Then the sign shows as a box that is too narrow against one edge.
    cut_off = (
        across * down / ((x2 - x1) * (y2 - y1)) < _LEAST_VISIBLE_SHARE
        or ((left == 0) != (right == width) and across < _LEAST_ASPECT_AT_AN_EDGE * down)
        or ((top == 0) != (bottom == height) and down < _LEAST_ASPECT_AT_AN_EDGE * across)
    )
    return frame.cut((left, top, right, bottom)), cut_off
