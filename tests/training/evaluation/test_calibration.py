import shutil
from dataclasses import replace

import numpy as np
import pytest

import dhn_edge
from dhn_edge.classification.cascade import Cascade, Stage
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.model_format.model_file import BUNDLED, read_model
from dhn_edge.model_format.spec import Calibration, ClassifierSpec
from dhn_training.data.signs import SignPicture
from dhn_training.evaluation.calibration import calibrate, calibrated, loosest_bound, tracks_needed, upper_bound
from dhn_training.evaluation.leaks import record
from dhn_training.evaluation.outcomes import Outcomes
from dhn_training.nn.checkpoint import Checkpoint
from helpers import assert_one_line_error, command, drawn, write_class_folders


def outcomes(confidence, wrong):
    never = np.zeros(len(wrong), bool)
    return [Outcomes(never.astype(int), ~never, wrong.astype(int), ~wrong, wrong, never, confidence, never, 0.9)]


def test_the_bound_is_clopper_and_pearsons():
    assert upper_bound(0, 100) == pytest.approx(1 - 0.05 ** (1 / 100))
    assert upper_bound(2, 100) == pytest.approx(0.0616, abs=1e-4)
    assert tracks_needed(0.001) == 2995


def test_frames_of_one_track_count_once():
    perfect = outcomes(np.full(3000, 0.9999), np.zeros(3000, bool))
    assert loosest_bound(perfect, np.arange(3000), 0.002).accepted_tracks == 3000
    with pytest.raises(dhn_edge.DhnError, match="0 of 100 accepted tracks"):
        loosest_bound(perfect, np.arange(3000) // 30, 0.002)


def test_the_promise_holds_for_a_model_whose_true_error_is_known():
    rng, broken, thresholds = np.random.default_rng(0), 0, []
    for _ in range(100):
        confidence = np.where(rng.random(1500) < 0.5, 0.99995, 0.96)
        wrong = rng.random(1500) < np.where(confidence > 0.99, 0.001, 0.041)  # together, just above the 2% asked for
        thresholds.append(loosest_bound(outcomes(confidence, wrong), np.arange(1500), 0.02).threshold)
        broken += thresholds[-1] < 0.96
    assert broken <= 8
    assert np.median(thresholds) == 0.97


@pytest.mark.slow
def test_calibrate_writes_its_bound_into_the_model_or_says_how_much_data_it_needs(tmp_path):
    data = write_class_folders(tmp_path / "data", ["stop", "yield", "keep_left"], 80)
    model = tmp_path / shutil.copy(BUNDLED / "classifier.onnx", tmp_path)
    assert_one_line_error(command("dhn-train", "calibrate", model, data, "--max-error", "0.001"), "2995 tracks", "240")
    assert model.read_bytes() == (BUNDLED / "classifier.onnx").read_bytes()

    assert "flagged" in command("dhn-train", "calibrate", model, data, "--max-error", "0.02").stdout
    assert (tmp_path / "classifier.old-1.onnx").read_bytes() == (BUNDLED / "classifier.onnx").read_bytes()
    bound = read_model(model).description.spec.calibration.bound
    assert 149 <= bound.accepted_tracks <= 240
    assert bound.max_error <= 0.02
    assert dhn_edge.Classifier(model).rule.threshold == bound.threshold


def test_the_bound_covers_a_stream_that_reads_worse_than_stills_do():
    spec = ClassifierSpec(("stop", "yield"), calibration=Calibration(temperature=0.1))
    signs = [SignPicture(crop, (0, 0, *crop.shape[1::-1]), "stop", str(n)) for n, crop in enumerate(drawn("stop", 20))]

    def answering(*logits):
        return lambda inputs: np.tile(np.float32(logits), (len(next(iter(inputs.values()))), 1))

    # The first stage leans the wrong way. Three looks of the expert put that right, and a stream's one does not.
    model = Cascade(DecisionRule(spec), Stage(spec, answering(0, 2.9)), Stage(spec, answering(2, 0)))
    assert [each.label for each in model.read([signs[0].tight]).predictions(model.rule)] == ["stop"]
    bound = calibrate(model, signs, max_error=None).bound
    assert bound.wrong_tracks == bound.accepted_tracks > 10


def test_a_new_model_is_calibrated_only_on_what_it_has_not_learnt():
    crops = drawn("stop", 40)
    signs = [SignPicture(crop, (0, 0, *crop.shape[1::-1]), "stop", str(n)) for n, crop in enumerate(crops)]
    bundled = Checkpoint.load(BUNDLED / "classifier.ckpt")
    trained = replace(bundled, spec=replace(bundled.spec, learnt=record(signs[:30])))
    assert 0 < calibrated(trained, signs).spec.calibration.bound.accepted_tracks <= 10
    assert calibrated(trained, signs[:30]) is trained
