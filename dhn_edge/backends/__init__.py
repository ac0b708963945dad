"""Running a model file. This package is the only place that imports ONNX Runtime or TensorRT."""

import hashlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args

from dhn_edge.arrays import Floats, Inputs
from dhn_edge.backends.cuda_provider import CudaRunner
from dhn_edge.backends.engine_cache import open_cached_engine
from dhn_edge.backends.gpu import gpu_name, require_gpu
from dhn_edge.backends.onnx_runtime import OnnxRunner
from dhn_edge.backends.precision import in_precision, precisions_of
from dhn_edge.backends.protocol import Runner
from dhn_edge.backends.self_check import checked
from dhn_edge.backends.tensorrt_runner import TensorRtRunner
from dhn_edge.errors import BackendError, InputError, ModelError
from dhn_edge.model_format.model_file import BUNDLED, EngineModel, OnnxModel, Part, Precision, parse_onnx, read_model
from dhn_edge.model_format.spec import ClassifierSpec, FinderSpec

Backend = Literal["auto", "cpu", "cuda", "tensorrt"]
ModelPath = str | os.PathLike[str] | None

# Best first. On a GPU these networks are too small for int8 to be worth any accuracy.
_PREFERENCE: dict[str, tuple[Precision, ...]] = {
    "tensorrt": ("fp16", "fp32", "int8"),
    "cuda": ("fp32", "fp16", "int8"),
    "cpu": ("int8", "fp32", "fp16"),
}
_MOST_THREADS = 1024
_log = logging.getLogger("dhn_edge")


class Network[SpecType: (ClassifierSpec, FinderSpec)]:
    """A model on a back end that has passed the model's self-check. A pickle holds the path, and loads it again."""

    def __init__(self, kind: type[SpecType], path: ModelPath, backend: Backend, threads: int, part: bytes = b""):
        if not isinstance(backend, str) or backend not in get_args(Backend):
            raise InputError(f"there is no back end {backend!r}; choose from {', '.join(get_args(Backend))}")
        if not isinstance(threads, int) or not 1 <= threads <= _MOST_THREADS:
            raise InputError(f"threads is {threads!r}; pass a whole number from 1 to {_MOST_THREADS}")
        if not (path is None or (isinstance(path, str | os.PathLike) and isinstance(os.fspath(path), str))):
            raise InputError(
                f"the {kind.kind} is given as {type(path).__name__}; pass the path of a file that dhn-export wrote, "
                "or None for the bundled one"
            )
        location = Path(BUNDLED / f"{kind.kind}.onnx" if path is None else path)
        model = parse_onnx(part, location) if part else read_model(location)
        self._parts = model.description.parts
        if kind is FinderSpec and "finder" in self._parts:
            model = parse_onnx(self._parts["finder"], location)
        spec = model.description.spec
        if not isinstance(spec, kind):
            raise ModelError(
                f"{model.path} is a {spec.kind} and a {kind.kind} is needed here; swap the model and the finder"
            )
        self.spec: SpecType = spec
        self.path: Path = model.path.absolute()
        self._arguments: tuple[Any, ...] = (kind, path and self.path, backend, threads, part)
        self._runner: Runner | None
        self._runner, self.backend, self.precision, self.probe_error = _open_best(model, backend, threads)
        # Worker threads and GPU contexts do not survive a fork, and waiting for them would hang.
        self._only_in_process = os.getpid() if threads > 1 or self.backend != "cpu" else None

    @property
    def identity(self) -> str:
        """The file's name and the start of its SHA-256."""
        return f"{self.path.name} {hashlib.sha256(self.path.read_bytes()).hexdigest()[:12]}"

    def part[PartType: (ClassifierSpec, FinderSpec)](
        self, kind: type[PartType], name: Part
    ) -> Network[PartType] | None:
        """A network that travels in this one's file, if there is one, opened in the same way."""
        if name not in self._parts:
            return None
        _, path, backend, threads, _ = self._arguments
        return Network(kind, path, backend, threads, self._parts[name])

    def run(self, inputs: Inputs) -> Floats:
        if self._runner is None:
            raise BackendError("the model is closed; make a new Classifier or Pipeline")
        if self._only_in_process not in (None, os.getpid()):
            raise BackendError(
                "the model was loaded before a fork; load it in the child, or use the spawn start method"
            )
        return self._runner.run(inputs)

    def close(self) -> None:
        runner, self._runner = self._runner, None
        if runner:
            runner.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, self._arguments


def _open_best(model: OnnxModel | EngineModel, wanted: Backend, threads: int) -> tuple[Runner, str, Precision, float]:
    refusals: dict[str, BackendError] = {}
    for backend, precision in _choices(model, wanted):
        try:
            runner, probe_error = _open(model, backend, precision, threads)
        except BackendError as refusal:
            refusals[str(refusal)] = refusal
            continue
        for reason in refusals:
            _log.warning("Using %s in %s, since %s", backend, precision, reason)
        return runner, backend, precision, probe_error
    raise refusals.popitem()[1]


def _choices(model: OnnxModel | EngineModel, wanted: Backend) -> Iterator[tuple[str, Precision]]:
    if isinstance(model, EngineModel):
        if wanted not in ("auto", "tensorrt"):
            raise BackendError(
                f"the {wanted} back end cannot run the TensorRT engine {model.path}; pass the .onnx file"
            )
        yield "tensorrt", model.description.precision
        return
    if wanted in ("cuda", "tensorrt"):
        require_gpu(wanted)
    for backend in [wanted] if wanted != "auto" else _PREFERENCE if gpu_name() else ["cpu"]:
        yield from [(backend, choice) for choice in _PREFERENCE[backend] if choice in precisions_of(model)][:2]


def _open(model: OnnxModel | EngineModel, backend: str, precision: Precision, threads: int) -> tuple[Runner, float]:
    runner: Runner
    if isinstance(model, EngineModel):
        runner = TensorRtRunner(model)
    elif backend == "tensorrt":
        return open_cached_engine(model, precision)
    elif backend == "cuda":
        runner = CudaRunner(in_precision(model, precision, symmetric=True))
    else:
        runner = OnnxRunner(in_precision(model, precision, symmetric=False), backend, threads)
    return checked(runner, model.description, backend, precision)
