import json
import os
import shutil
from dataclasses import replace

import onnx
import pytest
import torch

import dhn_edge
from dhn_edge.model_format.model_file import BUNDLED, read_model
from dhn_training.nn.checkpoint import Checkpoint
from helpers import assert_one_line_error, command, drawn, python

pytestmark = pytest.mark.slow

WITHOUT = (
    "import sys; sys.modules.update(dict.fromkeys(sys.argv.pop(1).split(','))); from dhn_export.cli import main; main()"
)


@pytest.fixture
def checkpoint(tiny_checkpoint, tmp_path):
    return tmp_path / shutil.copy(tiny_checkpoint, tmp_path)


def accuracy(model):
    classifier = dhn_edge.Classifier(model)
    right = [
        each.label == label
        for label in classifier.labels
        for each in classifier.classify_batch(drawn(label, 20, seed=9))
    ]
    return sum(right) / len(right)


def test_a_tiny_model_trains_exports_and_runs(checkpoint):
    done = command("dhn-export", checkpoint)
    assert done.stdout.strip() == str(checkpoint.with_suffix(".onnx")), done.stderr
    assert sorted(path.name for path in checkpoint.parent.iterdir()) == ["tiny.ckpt", "tiny.onnx"]
    assert accuracy(checkpoint.with_suffix(".onnx")) > 0.9


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_a_fresh_checkpoint_gives_an_engine_and_an_onnx_file_in_each_precision(checkpoint, precision):
    done = command("dhn-export", checkpoint, "--trt", "--precision", precision)
    assert done.returncode == 0, done.stderr
    assert checkpoint.with_suffix(".engine").stat().st_size > 100_000
    assert json.loads(checkpoint.with_suffix(".engine.json").read_text())["dhn.precision"] == precision
    onnx.checker.check_model(checkpoint.with_suffix(".onnx"))
    assert dhn_edge.Classifier(checkpoint.with_suffix(".onnx"), "cpu").network.precision == precision
    assert accuracy(checkpoint.with_suffix(".onnx")) > 0.9


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
@pytest.mark.parametrize("name", ["classifier", "finder"])
def test_each_bundled_model_gives_an_engine_without_torch(tmp_path, name, precision):
    engine = tmp_path / "built.engine"
    done = python(WITHOUT, "torch,lightning", BUNDLED / f"{name}.onnx", "--trt", "--precision", precision, "-o", engine)
    assert done.returncode == 0, done.stderr
    assert read_model(engine).description.spec.kind == name
    assert not engine.read_bytes().startswith(b"{")
    with pytest.raises(dhn_edge.DhnError, match="cpu back end cannot run the TensorRT engine"):
        dhn_edge.Pipeline(**{"model" if name == "classifier" else name: engine}, backend="cpu")


@pytest.mark.parametrize("name", ["classifier", "finder"])
def test_the_bundled_checkpoints_are_the_bundled_models(tmp_path, name):
    assert command("dhn-export", BUNDLED / f"{name}.ckpt", "-o", tmp_path / "again.onnx").returncode == 0
    again, bundled = read_model(tmp_path / "again.onnx"), read_model(BUNDLED / f"{name}.onnx")
    assert again.description.spec == bundled.description.spec
    assert again.description.ranges
    weights = [
        {w.name: onnx.numpy_helper.to_array(w) for w in model.graph.graph.initializer} for model in (again, bundled)
    ]
    filters = [name for name in weights[1] if name.endswith("conv.weight")]
    assert filters
    assert all(weights[0][name] == pytest.approx(weights[1][name], abs=1e-4) for name in filters)


def test_an_export_that_disagrees_leaves_nothing_and_fresh_ranges_cure_it(checkpoint, tiny_checkpoint):
    good = Checkpoint.load(checkpoint)
    replace(good, ranges={name: (low, high, top / 30) for name, (low, high, top) in good.ranges.items()}).save(
        checkpoint
    )
    done = command("dhn-export", checkpoint, "--precision", "int8")
    assert (done.returncode, os.listdir(checkpoint.parent)) == (1, ["tiny.ckpt"])  # noqa: PTH208
    assert "disagrees" in done.stderr

    assert "will not be used" in command("dhn-export", checkpoint).stderr
    refused = command("dhn-export", checkpoint.with_suffix(".onnx"), "--trt", "--precision", "int8")
    assert_one_line_error(refused, "cannot give int8")
    assert (
        command("dhn-export", checkpoint, "--precision", "int8", "--data", tiny_checkpoint.parent / "data").returncode
        == 0
    )


def test_fp16_overflow_is_caught_at_export(checkpoint):
    loud = Checkpoint.load(checkpoint)
    loud.network.texture[0].norm.weight.data *= 1e7
    loud.save(checkpoint)
    done = command("dhn-export", checkpoint, "--precision", "fp16")
    assert (done.returncode, checkpoint.with_suffix(".onnx").exists()) == (1, False)
    assert "fp16 is off by" in done.stderr


class _Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_pickled_code_in_a_checkpoint_is_never_run(tmp_path):
    torch.save({"spec": _Payload(tmp_path / "ran")}, tmp_path / "bad.ckpt")
    assert_one_line_error(command("dhn-export", tmp_path / "bad.ckpt"), "not a DHN Edge checkpoint")
    assert not (tmp_path / "ran").exists()


def test_missing_extras_are_named(checkpoint):
    assert_one_line_error(python(WITHOUT, "torch", checkpoint), "[train]")
    assert_one_line_error(python(WITHOUT, "tensorrt,tensorrt_rtx", checkpoint, "--trt"), "[trt]")


def test_an_operator_that_tensorrt_refuses_is_named_and_the_old_engine_stays(tmp_path):
    graph = onnx.load(BUNDLED / "classifier.onnx")
    next(node for node in graph.graph.node if node.op_type == "Tanh").op_type = "NoSuchOperator"
    onnx.save(graph, tmp_path / "odd.onnx")
    (tmp_path / "odd.engine").write_text("old")
    assert_one_line_error(
        command("dhn-export", tmp_path / "odd.onnx", "--trt"), "tensorrt cannot read", "NoSuchOperator"
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["odd.engine", "odd.onnx"]
    assert (tmp_path / "odd.engine").read_text() == "old"
