"""The bundled classifier and its expert."""

import numpy as np
import pytest

import dhn_edge
from dhn_edge.classification.cascade import Cascade, Stage
from dhn_edge.model_format.model_file import BUNDLED, parse_onnx, read_model
from dhn_training.data.signs import SignPicture
from dhn_training.synthesis.augmentation import random_view
from helpers import command, drawn

LIMITS = [f"speed_limit_{limit}" for limit in (30, 50, 60, 80)]


def test_the_expert_sees_only_doubtful_crops_and_mends_more_than_it_spoils(classifier, sign):
    rng, seen = np.random.default_rng(0), []
    first, expert = classifier.cascade.first, classifier.cascade.expert
    counting = Stage(expert.spec, lambda inputs: seen.append(len(inputs["lbp"])) or expert.run(inputs))
    cascade = Cascade(classifier.rule, first, counting)
    cascade.read([sign])
    assert seen == []

    crops = [
        SignPicture(crop, (0, 0, *crop.shape[1::-1]), "", "") for label in LIMITS for crop in drawn(label, 60, side=36)
    ]
    views = [random_view(crop, rng) for crop in crops for _ in range(6)]
    truth = np.repeat([classifier.labels.index(label) for label in LIMITS], 360)
    alone = np.concatenate([first.look(views[start : start + 60]) for start in range(0, len(views), 60)])
    read = cascade.read(views).logits
    named = len(classifier.labels)
    ranked = np.sort(np.column_stack([alone[:, :named], alone[:, named:].max(axis=1)]), axis=1)
    doubtful = ranked[:, -1] - ranked[:, -2] < 3
    assert 0 < doubtful.mean() < 1 / 2
    assert sum(seen) == 3 * doubtful.sum()  # three views of each doubtful crop
    assert np.array_equal(read[~doubtful], alone[~doubtful])
    right = [(logits[:, :named].argmax(axis=1) == truth).sum() for logits in (alone, read)]
    assert right[1] > right[0]


@pytest.mark.slow
def test_a_file_in_one_precision_holds_its_expert_in_that_precision(tmp_path, sign):
    assert (
        command("dhn-export", BUNDLED / "classifier.onnx", "--precision", "fp32", "-o", tmp_path / "m.onnx").returncode
        == 0
    )
    expert = parse_onnx(read_model(tmp_path / "m.onnx").description.parts["expert"], tmp_path)
    assert (expert.description.precision, expert.description.ranges) == ("fp32", {})
    assert dhn_edge.Classifier(tmp_path / "m.onnx").classify(sign).label == "speed_limit_60"
