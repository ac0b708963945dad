import json
import shutil
import sys
from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest

import dhn_edge
from dhn_edge.backends.onnx_runtime import OnnxRunner
from dhn_edge.backends.precision import in_precision
from dhn_edge.backends.self_check import relative_error, self_check
from dhn_edge.model_format.model_file import BUNDLED, read_model
from dhn_training.data.labels import FIRST_LABELS
from helpers import CLIP, accepted_labels, command, drawn, events_of, program, road

MODELS = sorted(BUNDLED.glob("*.onnx"))


def test_the_bundled_models_are_small_and_hold_no_paths():
    assert [path.stem for path in MODELS] == ["classifier", "finder"]
    assert sum(path.stat().st_size for path in MODELS) < 8e6
    assert not any(b"site-packages" in path.read_bytes() or b"dhn_training" in path.read_bytes() for path in MODELS)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
@pytest.mark.parametrize(("precision", "symmetric"), [("fp32", True), ("fp16", True), ("int8", True), ("int8", False)])
def test_every_derived_form_is_valid_and_passes_the_self_check(path, precision, symmetric):
    model = read_model(path)
    graph = in_precision(model, precision, symmetric)
    onnx.checker.check_model(graph, full_check=True)
    assert self_check(OnnxRunner(graph, "cpu", 1), model.description, "cpu", precision) < 0.075


def test_nan_never_passes_the_self_check():
    assert relative_error(np.array([np.nan, 1]), np.array([0.0, 1])) == np.inf


def _altered(tmp_path, **changes):
    model = read_model(BUNDLED / "classifier.onnx")
    (tmp_path / "altered.onnx").write_bytes(
        replace(model, description=replace(model.description, **changes)).to_bytes()
    )
    return tmp_path / "altered.onnx"


def test_a_back_end_with_wrong_answers_is_refused_by_name(tmp_path):
    expected = read_model(BUNDLED / "classifier.onnx").description.probe_output
    with pytest.raises(dhn_edge.DhnError, match="cpu back end failed the model's self-check"):
        dhn_edge.Classifier(_altered(tmp_path, probe_output=expected[::-1]), backend="cpu")


def test_saturating_int8_gives_way_to_float_and_says_so(tmp_path, sign, caplog):
    ranges = read_model(BUNDLED / "classifier.onnx").description.ranges
    narrow = {name: (low / 20, high / 20) for name, (low, high) in ranges.items()}
    classifier = dhn_edge.Classifier(_altered(tmp_path, ranges=narrow), backend="cpu")
    assert (classifier.network.precision, classifier.classify(sign).label) == ("fp32", "speed_limit_60")
    assert "self-check in int8" in caplog.text


@pytest.mark.parametrize(
    ("field", "text", "cause"),
    [
        ("dhn.spec", '{"format_version": 99}', "format version 99"),
        ("dhn.spec", "[", "damaged"),
        ("dhn.probes", "AAAA", "damaged"),
        ("dhn.precision", "fp8", "damaged"),
        ("dhn.ranges", '{"x": [0]}', "damaged"),
    ],
)
def test_a_description_that_cannot_be_read_is_refused(tmp_path, field, text, cause):
    graph = onnx.load(BUNDLED / "classifier.onnx")
    next(entry for entry in graph.metadata_props if entry.key == field).value = text
    onnx.save(graph, tmp_path / "model.onnx")
    with pytest.raises(dhn_edge.DhnError, match=cause):
        dhn_edge.Classifier(tmp_path / "model.onnx")


@pytest.mark.slow
def test_int8_is_right_on_a_cpu_without_vnni(tmp_path):
    """Valgrind hides AVX-512 and VNNI from the program that it runs."""
    code = f"""
import json, dhn_edge
from dhn_edge.backends.onnx_runtime import _int8_sums_saturate
from numpy._core._multiarray_umath import __cpu_features__ as features
pipeline = dhn_edge.Pipeline(backend="cpu")
signs = [sign.prediction for sign in pipeline.detect({str(tmp_path / "frame.png")!r})]
precisions = pipeline.finder.precision, pipeline.classifier.network.precision
labels = [each.label for each in signs if not each.needs_review]
print(json.dumps([features.get("AVX512VNNI"), _int8_sums_saturate(), *precisions, labels]))
"""
    cv2.imwrite(str(tmp_path / "frame.png"), road("speed_limit_70").frame(0)[0])
    done = command(program("valgrind"), "-q", "--tool=none", sys.executable, "-c", code)
    assert json.loads(done.stdout or "null") == [False, True, "int8", "int8", ["speed_limit_70"]], done.stderr


@pytest.mark.gpu
@pytest.mark.parametrize("backend", ["cuda", "tensorrt"])
def test_a_gpu_gives_the_answers_of_the_cpu(classifier, backend):
    crops = [crop for label in FIRST_LABELS for crop in drawn(label, 50)]
    with dhn_edge.Pipeline(backend=backend) as pipeline:
        assert pipeline.backend == backend
        answers = zip(pipeline.classifier.classify_batch(crops), classifier.classify_batch(crops), strict=True)
        assert np.mean([gpu.class_id != cpu.class_id for gpu, cpu in answers if not cpu.needs_review]) <= 0.0005
        assert {"speed_limit_50", "stop"} <= set(accepted_labels(events_of(pipeline.run(CLIP))))


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_an_exported_engine_runs_and_a_damaged_one_names_the_cure(tmp_path, sign, precision):
    model, engine = shutil.copy(BUNDLED / "classifier.onnx", tmp_path), tmp_path / "classifier.engine"
    assert command("dhn-export", model, "--trt", "--precision", precision).returncode == 0
    assert dhn_edge.Classifier(engine).classify(sign).label == "speed_limit_60"
    engine.write_bytes(engine.read_bytes()[:1000])
    with pytest.raises(dhn_edge.DhnError, match=r"built by .* this is .*dhn-export"):
        dhn_edge.Classifier(engine)


@pytest.mark.parametrize("wrong", [123, 0, b"model.onnx", ["model.onnx"], np.zeros((4, 4, 3))])
def test_a_wrong_type_is_refused_by_name(wrong):
    for open_with, name in [
        (lambda: dhn_edge.Classifier(wrong), "classifier"),
        (lambda: dhn_edge.Pipeline(finder=wrong), "finder"),
        (lambda: dhn_edge.Classifier(backend=wrong), "back end"),
        (lambda: dhn_edge.Classifier(threads=[wrong]), "threads"),
    ]:
        with pytest.raises(dhn_edge.DhnError, match=name):
            open_with()
