"""From pictures of signs to the networks' evidence. Calibration and evaluation read through this code too."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched, islice

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Floats, Inputs
from dhn_edge.backends.protocol import MAX_BATCH
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.classification.quality import Quality, assess
from dhn_edge.imaging.crops import resize_crops
from dhn_edge.model_format.spec import ClassifierSpec
from dhn_edge.operators import CHUNK, OperatorSettings, edge, network_inputs
from dhn_edge.results import Prediction

# The quality limits hold for these maps, so every recipe's crops are judged on them.
_STANDARD = OperatorSettings()
# A crop whose best output leads the next by less than this, in logits, is looked at again.
_CLEAR_LEAD = 3.0
_RECONSIDERED_AT_ONCE = MAX_BATCH // 3
_PICTURES_IN_MEMORY = 64
_TRIM, _PADDING = 0.07, 0.1


@dataclass(frozen=True, slots=True)
class Evidence:
    logits: Floats  # (N, outputs), before calibration
    qualities: list[Quality]

    def predictions(self, rule: DecisionRule) -> list[Prediction]:
        return rule.predictions(rule.probabilities(self.logits), self.qualities)


@dataclass(frozen=True)
class Stage:
    spec: ClassifierSpec
    run: Callable[[Inputs], Floats]

    def look(self, pictures: Sequence[Bytes]) -> Floats:
        return self.run(network_inputs(pictures, self.spec.operators))


class Cascade:
    def __init__(self, rule: DecisionRule, first: Stage, expert: Stage | None = None):
        self.rule, self.spec, self.first, self.expert = rule, rule.spec, first, expert
        self._takes_standard_maps = first.spec.operators == _STANDARD

    def read(self, pictures: Sequence[Bytes], briefly: Container[int] = ()) -> Evidence:
        """`briefly` holds the indices of those whose doubts get less work, as a sign that a stream will show again."""
        spec, safe_lead = self.spec, self.rule.safe_lead
        logits = np.empty((len(pictures), len(spec.labels) + len(spec.rejects)), np.float32)
        qualities: list[Quality] = []
        unclear: dict[bool, list[int]] = defaultdict(list)
        for start in range(0, len(pictures), CHUNK):
            chunk = pictures[start : start + CHUNK]
            maps = edge.maps_of(resize_crops(chunk, _STANDARD.crop_size))
            first = self.first.run(maps.inputs) if self._takes_standard_maps else self.first.look(chunk)
            doubted = []
            for index, (rejected, lead) in enumerate(_leads(first, len(spec.labels)), start):
                doubted.append(rejected or lead < safe_lead)
                if lead < _CLEAR_LEAD and not (rejected and index in briefly):
                    unclear[index in briefly].append(index)
            qualities += assess(maps, [min(picture.shape[:2]) for picture in chunk], doubted)
            logits[start : start + CHUNK] = first
        if spec.operators.recipe != "paper":  # its systems answer as published
            for brief, indices in unclear.items():
                for again in map(list, batched(indices, _RECONSIDERED_AT_ONCE, strict=False)):
                    logits[again] = self._reconsider([pictures[index] for index in again], logits[again], brief)
        return Evidence(logits, qualities)

    def read_lazily(self, pictures: Iterable[Bytes]) -> Evidence:
        """As `read`, with only a few of the pictures in memory at a time."""
        remaining = iter(pictures)
        parts = list(map(self.read, iter(lambda: list(islice(remaining, _PICTURES_IN_MEMORY)), []))) or [self.read([])]
        qualities = [quality for part in parts for quality in part.qualities]
        return Evidence(np.concatenate([part.logits for part in parts]), qualities)

    def _reconsider(self, pictures: list[Bytes], logits: Floats, brief: bool) -> Floats:
        """Average in the surer of a closer view, for a wide margin, and a wider one, for a box that is too tight.

        An expert takes those views, and its look at the picture itself counts too.
        """
        if self.expert and brief:
            return (logits + self.expert.look(pictures)) / 2
        views = [(*_other_views(picture), picture) if self.expert else _other_views(picture) for picture in pictures]
        looks = (self.expert or self.first).look([view for own in views for view in own])
        looks = looks.reshape(len(pictures), -1, logits.shape[1])
        surer = looks[np.arange(len(pictures)), looks[:, :2].max(axis=2).argmax(axis=1)]
        return (logits + surer + looks[:, 2:].sum(axis=1)) / looks.shape[1]


def _leads(logits: Floats, labels: int) -> list[tuple[bool, float]]:
    """For each crop, whether a reject leads, and by how much the leader is ahead of the next label."""
    leads = []
    for row, best, rejects in zip(
        logits, logits[:, :labels].argmax(axis=1).tolist(), logits[:, labels:].tolist(), strict=True
    ):
        top, row[best] = row.item(best), -np.inf  # for a moment; two passes are much quicker than a partition
        rival, row[best] = row.item(row.argmax()), top
        leads.append((max(rejects, default=-np.inf) > top, abs(top - rival)))
    return leads


def _other_views(picture: Bytes) -> tuple[Bytes, Bytes]:
    height, width = picture.shape[:2]
    y, x = int(height * _TRIM), int(width * _TRIM)
    down, across = int(height * _PADDING), int(width * _PADDING)
    wider = cv2.copyMakeBorder(picture, down, down, across, across, cv2.BORDER_REPLICATE)
    return picture[y : height - y, x : width - x], wider
