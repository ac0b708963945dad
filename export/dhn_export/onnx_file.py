"""An exported ONNX model, and its form in one precision."""

from dataclasses import replace
from pathlib import Path

from dhn_edge.backends.onnx_runtime import OnnxRunner
from dhn_edge.backends.precision import in_precision
from dhn_edge.backends.self_check import self_check
from dhn_edge.errors import ModelError
from dhn_edge.model_format.model_file import OnnxModel, Precision, parse_onnx, read_model


def read_onnx(path: Path) -> OnnxModel:
    model = read_model(path)
    if not isinstance(model, OnnxModel):
        raise ModelError(f"{path} is an engine; pass the .onnx file that it was built from")
    return model


def in_one_precision(model: OnnxModel, precision: Precision) -> OnnxModel:
    """The model and its expert, each with weights in `precision` and past its self-check."""
    graph = in_precision(model, precision, symmetric=True)
    self_check(OnnxRunner(graph, "cpu", threads=1), model.description, "cpu", precision)
    ranges, parts = model.description.ranges if precision == "int8" else {}, dict(model.description.parts)
    if "expert" in parts:
        parts["expert"] = in_one_precision(parse_onnx(parts["expert"], model.path), precision).to_bytes()
    return OnnxModel(model.path, replace(model.description, precision=precision, ranges=ranges, parts=parts), graph)
