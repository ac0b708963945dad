"""Handing a survey's doubtful signs to the review store."""

import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from dhn_edge.classification.classifier import Classifier
from dhn_edge.imaging.crops import Crop
from dhn_edge.review.items import NewItem, appearance
from dhn_edge.review.store import ReviewStore
from dhn_edge.survey.records import MappedSign, Settings, Sighting


def store_doubts(signs: Iterable[tuple[MappedSign, Sighting]], folder: Path, settings: Settings) -> int:
    """Each goes in once, however often the survey is run. Returns how many were new."""
    with Classifier(settings.model, settings.backend) as classifier:
        model, labels = classifier.network.identity, classifier.labels
    added = 0
    with closing(ReviewStore(folder, create=True)) as store:
        store.prepare(model, labels, None)
        # By the crop itself, since the same file may be named differently in the next run.
        stored = store.sql.execute("SELECT time, appearance FROM items WHERE model = ?", (model,))
        known = set(map(tuple, stored))
        for sign, best in signs:
            if not sign.needs_review:
                continue
            crop = Crop(np.asarray(cv2.imdecode(np.frombuffer(best.crop, np.uint8), cv2.IMREAD_COLOR)), best.crop_box)
            if (sign.time, appearance(crop.tight)) not in known:
                candidates = ((best.prediction.label, sign.confidence),)
                when = best.utc or time.time()
                store.add(NewItem((crop,), when, sign.time, sign.file, model, candidates, best.prediction.reasons))
                added += 1
    return added
