"""Proof, on the device, that a back end gives the answers that the checkpoint gave."""

import numpy as np

from dhn_edge.arrays import Floats
from dhn_edge.backends.protocol import Runner
from dhn_edge.errors import BackendError
from dhn_edge.model_format.model_file import Description, Precision

TOLERANCE: dict[Precision, float] = {"fp32": 0.005, "fp16": 0.02, "int8": 0.1}


def relative_error(output: Floats, expected: Floats) -> float:
    """The error's size against the spread of the expected values; infinite for NaN or another shape."""
    if output.shape != expected.shape or not np.isfinite(output).all():
        return float("inf")
    return float(np.sqrt(np.square(output - expected).mean()) / (expected.std() + 1e-9))


def self_check(runner: Runner, description: Description, backend: str, precision: Precision) -> float:
    error = relative_error(runner.run(description.probe_inputs), description.probe_output)
    if error > TOLERANCE[precision]:
        raise BackendError(
            f"the {backend} back end failed the model's self-check in {precision}: it is off by {error:.1%}, and "
            f"{TOLERANCE[precision]:.1%} is allowed; export it again with --precision fp32, or use another back end"
        )
    return error


def checked(runner: Runner, description: Description, backend: str, precision: Precision) -> tuple[Runner, float]:
    """The runner and its error. One that fails is closed."""
    try:
        return runner, self_check(runner, description, backend, precision)
    except BackendError:
        runner.close()
        raise
