"""Which files `dhn-export` writes, and which it keeps. None of this needs torch."""

import os
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pytest

import dhn_edge
from dhn_edge.model_format.model_file import BUNDLED, read_model
from dhn_export.cli import export
from helpers import command

BUNDLED_WORD = Path("bundled")


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files():
    return sorted(os.listdir())  # noqa: PTH208


def write_finder(path, threshold):
    model = read_model(BUNDLED / "finder.onnx")
    description = replace(model.description, spec=replace(model.description.spec, threshold=threshold))
    Path(path).write_bytes(replace(model, description=description).to_bytes())
    return Path(path)


@pytest.mark.slow
def test_bundled_gives_both_engines_in_the_current_folder():
    done = command("dhn-export", "bundled", "--trt")
    assert done.stdout.split() == ["classifier.engine", "finder.engine"], done.stderr
    assert files() == ["classifier.engine", "classifier.engine.json", "finder.engine", "finder.engine.json"]
    assert read_model("finder.engine").description.spec.kind == "finder"


def test_bundled_gives_onnx_files_or_with_a_name_the_classifier(frame):
    export(BUNDLED_WORD)
    export(BUNDLED_WORD, Path("half.onnx"), precision="fp16")
    assert files() == ["classifier.onnx", "finder.onnx", "half.onnx"]
    with dhn_edge.Pipeline("half.onnx", "finder.onnx", "cpu") as pipeline:
        assert pipeline.classifier.network.precision == "fp16"
        assert [sign.prediction.label for sign in pipeline.detect(frame)] == ["stop"]


def test_an_onnx_file_with_other_content_is_kept_and_a_repeat_adds_nothing(caplog):
    adjusted = write_finder("finder.onnx", 0.42).read_bytes()
    for _ in range(2):
        export(BUNDLED_WORD)
        assert files() == ["classifier.onnx", "finder.old-1.onnx", "finder.onnx"]
    assert Path("finder.old-1.onnx").read_bytes() == adjusted
    assert "kept as finder.old-1.onnx" in caplog.text


def test_another_models_engine_is_kept_with_its_description_and_a_rebuild_adds_nothing():
    export(write_finder("m.onnx", 0.42), trt=True)
    first = Path("m.engine").read_bytes()
    for _ in range(2):
        export(write_finder("m.onnx", 0.5), trt=True)
        assert files() == ["m.engine", "m.engine.json", "m.old-1.engine", "m.old-1.engine.json", "m.onnx"]
    assert [read_model(name).description.spec.threshold for name in ("m.old-1.engine", "m.engine")] == [0.42, 0.5]
    assert Path("m.old-1.engine").read_bytes() == first


def test_a_file_that_is_no_engine_is_kept_too():
    Path("notes.txt").write_text("mine")
    export(BUNDLED / "finder.onnx", Path("notes.txt"), trt=True)
    assert Path("notes.old-1.txt").read_text() == "mine"


def test_the_input_and_an_engines_name_are_refused_as_an_onnx_output():
    model = write_finder("m.onnx", 0.42)
    for output, cause in ((model, "would destroy"), (Path("m.engine"), "add --trt")):
        with pytest.raises(dhn_edge.DhnError, match=cause):
            export(model, output, precision="fp16")
    assert files() == ["m.onnx"]


@pytest.mark.parametrize("line", ["dhn-edge", "dhn-export", "dhn-train", "dhn-edge run"])
def test_each_command_gives_its_version(line):
    done = command(*line.split(), "--version")
    assert (done.returncode, done.stdout) == (0, f"dhn-edge {version('dhn-edge')}\n")
