"""A model to measure or calibrate, whether it is a checkpoint or already exported."""

from dataclasses import replace
from pathlib import Path

from dhn_edge.classification.cascade import Cascade, Stage
from dhn_edge.classification.classifier import Classifier
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.errors import ModelError
from dhn_edge.files import replacing
from dhn_edge.model_format.model_file import OnnxModel, read_model
from dhn_edge.model_format.spec import Calibration, ClassifierSpec
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.nn.inference import array_runner


def open_classifier(path: Path, country: str | None = None) -> Cascade:
    if not _is_checkpoint(path):
        return Classifier(path, country=country).cascade
    checkpoint = Checkpoint.load(path)
    if not isinstance(checkpoint.spec, ClassifierSpec):
        raise ModelError(
            f"{path} is a finder; export it, and measure it with `dhn-train evaluate bundled SCENES --finder`"
        )
    return cascade_of(checkpoint, country)


def cascade_of(checkpoint: Checkpoint, country: str | None = None) -> Cascade:
    first = _stage_of(checkpoint)
    expert = _stage_of(checkpoint.expert) if checkpoint.expert else None
    return Cascade(DecisionRule(first.spec, country=country), first, expert)


def with_calibration(model: Cascade, calibration: Calibration) -> Cascade:
    rule = DecisionRule(replace(model.spec, calibration=calibration), country=model.rule.country)
    return Cascade(rule, model.first, model.expert)


def _stage_of(checkpoint: Checkpoint) -> Stage:
    assert isinstance(checkpoint.spec, ClassifierSpec)
    return Stage(checkpoint.spec, array_runner(checkpoint.network))


def save_calibration(path: Path, calibration: Calibration, output: Path) -> None:
    """Write the same model, in the same format, with another calibration."""
    if _is_checkpoint(path):
        checkpoint = Checkpoint.load(path)
        assert isinstance(checkpoint.spec, ClassifierSpec)
        replace(checkpoint, spec=replace(checkpoint.spec, calibration=calibration)).save(output)
        return
    model = read_model(path)
    if not isinstance(model, OnnxModel):
        raise ModelError(f"{path} is an engine; calibrate its .onnx file, and build the engine again")
    assert isinstance(model.description.spec, ClassifierSpec)
    description = replace(model.description, spec=replace(model.description.spec, calibration=calibration))
    with replacing(output) as scratch:
        scratch.write_bytes(replace(model, description=description).to_bytes())


def _is_checkpoint(path: Path) -> bool:
    return path.suffix.lower() not in (".onnx", ".engine")
