"""From a checkpoint to a model that is shown to give the checkpoint's answers. This is export's only route to torch."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dhn_edge.arrays import Floats, Inputs
from dhn_edge.backends.onnx_runtime import OnnxRunner
from dhn_edge.backends.precision import in_precision
from dhn_edge.backends.self_check import TOLERANCE, relative_error
from dhn_edge.errors import ModelError
from dhn_edge.model_format.model_file import Description, OnnxModel, Precision
from dhn_training.nn.checkpoint import Checkpoint, measure_ranges
from dhn_training.nn.inference import array_runner
from dhn_training.progress import console
from dhn_training.tracing.examples import example_batches, probe_inputs
from dhn_training.tracing.to_onnx import tensor_ranges, trace

# Export leaves the device's self-check this much room for arithmetic that differs from the CPU's.
_SHARE_OF_TOLERANCE = 0.75
_CLEAR_LEAD = 1.0  # in logits; closer calls are flagged anyway, and rounding may turn them
_MOST_CHANGED_ANSWERS = 0.002


@dataclass(frozen=True)
class _Agreement:
    precision: Precision
    error: float
    changed_answers: float

    @property
    def holds(self) -> bool:
        close = self.error <= TOLERANCE[self.precision] * _SHARE_OF_TOLERANCE
        return close and self.changed_answers <= _MOST_CHANGED_ANSWERS

    def __str__(self) -> str:
        return f"{self.precision} is off by {self.error:.2%} and changes {self.changed_answers:.2%} of clear answers"


def export_checkpoint(path: Path, precision: Precision | None, data: Path | None) -> OnnxModel:
    """A float model. It keeps its activation ranges only if int8 gives the checkpoint's answers too."""
    checkpoint = Checkpoint.load(path)
    model = _export(checkpoint, path, precision, data)
    parts = {
        name: _export(part, path, *((precision, data) if name == "expert" else (None, None))).to_bytes()
        for name, part in checkpoint.parts.items()
    }
    return replace(model, description=replace(model.description, parts=parts))


def _export(checkpoint: Checkpoint, path: Path, precision: Precision | None, data: Path | None) -> OnnxModel:
    probes, batches = probe_inputs(checkpoint.spec), example_batches(checkpoint.spec, data)
    graph = trace(checkpoint, probes)
    blocks = measure_ranges(checkpoint.network, batches) if data else checkpoint.ranges
    batches.append(probes)
    expected = list(map(array_runner(checkpoint.network), batches))
    model = OnnxModel(
        path, Description(checkpoint.spec, "fp32", tensor_ranges(graph, blocks), probes, expected[-1]), graph
    )

    for required in dict.fromkeys(("fp32", precision or "fp32")):
        agreement = _compare(model, required, batches, expected)
        if not agreement.holds:
            cure = "train it again" if required == "fp32" else "use --precision fp32, or measure ranges with --data"
            raise ModelError(f"the export of {path} disagrees with it: {agreement}; nothing was written; {cure}")
        console.print(f"The {checkpoint.spec.role} in {agreement}")
    if precision is None:
        agreement = _compare(model, "int8", batches, expected)
        console.print(
            f"The {checkpoint.spec.role} in {agreement}" + ("" if agreement.holds else ", so it will not be used")
        )
        if not agreement.holds:
            return replace(model, description=replace(model.description, ranges={}))
    return model


def _compare(model: OnnxModel, precision: Precision, batches: list[Inputs], expected: list[Floats]) -> _Agreement:
    """The worse of the CPU's form and TensorRT's, both run on the CPU."""
    error = changed = 0.0
    for symmetric in (False, True) if precision == "int8" else (True,):
        runner = OnnxRunner(in_precision(model, precision, symmetric), "cpu", threads=1)
        outputs = [runner.run(inputs) for inputs in batches]
        error = max(error, *map(relative_error, outputs, expected, strict=False))
        changed = max(
            changed, float(np.concatenate(list(map(_changed_answers, outputs, expected, strict=False))).mean())
        )
    return _Agreement(precision, error, changed)


def _changed_answers(output: Floats, expected: Floats) -> Floats:
    if expected.ndim == 2:
        best_two = np.sort(expected, axis=1)[:, -2:]
        return (output.argmax(axis=1) != expected.argmax(axis=1)) & (best_two[:, 1] - best_two[:, 0] > _CLEAR_LEAD)
    scores, expected_scores = output[:, 0].ravel(), expected[:, 0].ravel()
    return (scores * expected_scores < 0) & (np.abs(expected_scores) > _CLEAR_LEAD)
