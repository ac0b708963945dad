import zlib
from dataclasses import replace

import cv2
import numpy as np
import pytest

from dhn_edge import DhnError
from dhn_edge.model_format.spec import ClassifierSpec, FinderSpec
from dhn_training.data.scenes import Scene, signs_in
from dhn_training.data.signs import SignPicture, split_by_track
from dhn_training.evaluation import leaks
from dhn_training.evaluation.fingerprints import fingerprints
from dhn_training.evaluation.leaks import digest, record, scenes_unseen_by, unseen_by
from helpers import drawn, road, save


def whole(picture, track):
    return SignPicture(picture, (0, 0, *picture.shape[1::-1]), "stop", track)


def model(*signs, earlier=None):
    return ClassifierSpec(("stop",), learnt=record(*signs, earlier=earlier))


def tracks(signs):
    return [sign.track for sign in signs]


def as_jpeg(picture):
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_COLOR)


@pytest.fixture(scope="module")
def signs():
    """Each has a margin, and is a track of its own."""
    crops = [cv2.resize(crop, (50, 50)) for crop in drawn("stop", 60)]
    return [SignPicture(crop, (5, 5, 45, 45), "stop", f"stop/{index:05}") for index, crop in enumerate(crops)]


@pytest.mark.parametrize(
    "copy",
    [
        lambda sign: sign.tight,
        lambda sign: sign.picture,
        lambda sign: as_jpeg(sign.picture),
        lambda sign: cv2.resize(sign.tight, (32, 32), interpolation=cv2.INTER_AREA),
        lambda sign: as_jpeg(cv2.resize(sign.tight, (96, 80))),
    ],
    ids=["cut tight", "with its margin", "JPEG", "smaller", "larger"],
)
def test_copies_are_left_out_and_other_pictures_of_the_class_are_not(signs, copy):
    copies = [whole(copy(sign), f"copy {index}") for index, sign in enumerate(signs)]
    assert tracks(unseen_by(model(signs[:40]), copies)) == tracks(copies[40:])


def test_what_an_earlier_model_learnt_is_carried_on(signs):
    third = model(signs[40:50], earlier=model(signs[20:40], earlier=model(signs[:20])))
    assert tracks(unseen_by(third, signs)) == tracks(signs[50:])
    with pytest.raises(DhnError, match="trained on all"):
        unseen_by(third, signs[:50])


def test_a_sample_stays_small_and_knows_every_track_but_refuses_loose_pictures(signs, monkeypatch):
    monkeypatch.setattr(leaks, "_MOST_FINGERPRINTS", 24)
    frames = [replace(sign, track=str(index // 10)) for index, sign in enumerate(signs)]
    spec = model(frames[30:50], earlier=model(frames[:30]))
    assert len(spec.learnt) < 24 * 16 + 40
    assert tracks(unseen_by(spec, frames)) == ["5"] * 10
    with pytest.raises(DhnError, match="probably on more"):
        unseen_by(spec, signs)


def test_the_records_of_release_0_1_still_count(signs):
    summed = ClassifierSpec(("stop",), learnt=" ".join(f"{zlib.crc32(s.tight.tobytes()):08x}" for s in signs[:50]))
    named = ClassifierSpec(("stop",), trained_on=digest(signs))
    from_kaggle = [replace(sign, track=sign.track.replace("/", "/00014_")) for sign in signs]
    for carry in (lambda spec: spec, lambda spec: model([], earlier=spec)):
        assert tracks(unseen_by(carry(summed), signs)) == tracks(signs[50:])
        assert tracks(unseen_by(carry(named), from_kaggle)) == tracks(split_by_track(from_kaggle)[1])


def test_other_pictures_under_the_same_names_are_unseen(signs):
    others = [replace(sign, track=namesake.track) for sign, namesake in zip(signs[30:], signs[:30], strict=True)]
    assert len(unseen_by(replace(model(signs[:30]), trained_on=digest(signs[:30])), others)) == 30


def test_a_scene_is_seen_if_either_model_learnt_from_it(tmp_path):
    scenes, copies = [], []
    for seed in range(6):
        picture, boxes = road("stop", seed=seed).frame(0)
        save(tmp_path / f"{seed}.png", picture)
        save(tmp_path / f"{seed}.jpg", cv2.resize(picture, (416, 416)))
        scenes.append(Scene(tmp_path / f"{seed}.png", (640, 360), tuple(boxes), ("stop",)))
        copies.append(Scene(tmp_path / f"{seed}.jpg", (416, 416), (), ()))
    finder = FinderSpec(learnt=record(scenes=scenes[:2]))
    assert scenes_unseen_by([finder], copies) == copies[2:]
    assert scenes_unseen_by([finder, model(list(signs_in(scenes[2:4])))], scenes) == scenes[4:]


def test_fingerprints_stay_what_stored_models_hold():
    picture = (np.arange(40 * 30 * 3).reshape(40, 30, 3) ** 2 // 997 % 251).astype(np.uint8)
    assert fingerprints([picture], "crop").hex() == "c1d73bc50374c34bd1ee07f8"
    assert fingerprints([picture], "scene").hex() == "1c5f5e24298cd44da90ada35"
