"""Building TensorRT engines. One path serves TensorRT and TensorRT-RTX: the graph carries its own precision."""

import importlib
import importlib.util
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from dhn_edge.backends.gpu import DRIVER_CURE, gpu_name, newest_cuda, require_gpu
from dhn_edge.backends.precision import in_precision
from dhn_edge.backends.protocol import MAX_BATCH, Shape
from dhn_edge.errors import BackendError
from dhn_edge.files import replacing
from dhn_edge.model_format.finder_grid import CELL, MAX_LEVEL_SIDE, PIXELS_ABREAST
from dhn_edge.model_format.model_file import EngineModel, OnnxModel, Precision
from dhn_edge.model_format.spec import FinderSpec


@dataclass(frozen=True)
class BuildPlan:
    """All that shapes an engine. The builder is given nothing else, so that a cache can be keyed on this."""

    graph: bytes  # in the engine's precision, and so with its int8 ranges
    shapes: dict[str, tuple[Shape, Shape, Shape]]  # each input's smallest, usual and largest
    tensorrt: str
    gpu: str
    cleared_flags: tuple[str, ...] = ("TF32",)  # fp32 should mean fp32

    @staticmethod
    def of(model: OnnxModel, precision: Precision) -> BuildPlan:
        trt = import_tensorrt()
        gpu = require_gpu("tensorrt") if trt.__name__ == "tensorrt" else gpu_name() or "any RTX GPU"
        graph = in_precision(model, precision, symmetric=True).SerializeToString()
        shapes = {name: _shape_range(model, probe.shape) for name, probe in model.description.probe_inputs.items()}
        return BuildPlan(graph, shapes, tensorrt_release(trt), gpu)

    def described(self, model: OnnxModel, precision: Precision, path: Path) -> EngineModel:
        """The engine of this plan, as it will be known at `path`."""
        return EngineModel(path, replace(model.description, precision=precision, ranges={}), self.tensorrt, self.gpu)


def import_tensorrt() -> ModuleType:
    for name in ("tensorrt", "tensorrt_rtx"):
        if importlib.util.find_spec(name):
            try:
                return importlib.import_module(name)
            except (ImportError, OSError) as error:
                raise BackendError(f"{name} is installed but cannot be imported ({error}); reinstall it") from error
    raise BackendError('the tensorrt back end needs TensorRT; run `pip install ".[trt]"` in the project')


def tensorrt_release(trt: ModuleType) -> str:
    return f"{trt.__name__} {trt.__version__}"


def collecting_logger(trt: ModuleType) -> Any:
    """TensorRT reports a failure as None and a log line. This logger keeps the lines, so that errors can quote them."""

    class Logger(trt.ILogger):  # type: ignore[name-defined, misc]
        def __init__(self) -> None:
            trt.ILogger.__init__(self)
            self.errors: list[str] = []

        def log(self, severity: Any, message: str) -> None:
            # Building without a GPU works, yet logs this.
            if int(severity) <= int(trt.ILogger.ERROR) and "driver version is insufficient" not in message:
                self.errors.append(" ".join(message.split()))

    return Logger()


def start(kind: Any, logger: Any) -> Any:
    """TensorRT's `Builder` or `Runtime`. Where CUDA cannot start, their bindings raise a bare TypeError."""
    try:
        return kind(logger)
    except TypeError as error:
        cause = logger.errors[0] if logger.errors else f"the driver serves CUDA {newest_cuda()}"
        raise BackendError(f"the tensorrt back end cannot start CUDA ({cause}); {DRIVER_CURE}") from error


def build_engine(plan: BuildPlan, origin: Path, timings: Path) -> bytes:
    """A stock engine. `origin` names the model in errors, and `timings` keeps what makes the next build quicker."""
    trt = import_tensorrt()
    logger = collecting_logger(trt)
    builder = start(trt.Builder, logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(plan.graph):
        cause = " ".join(str(parser.get_error(0)).split())
        raise BackendError(f"tensorrt cannot read {origin}: {cause}; export it again with this release of dhn-export")

    config, profile = builder.create_builder_config(), builder.create_optimization_profile()
    for flag in plan.cleared_flags:
        config.clear_flag(getattr(trt.BuilderFlag, flag))
    for name, shapes in plan.shapes.items():
        profile.set_shape(name, *shapes)
    config.add_optimization_profile(profile)
    has_timing_cache = trt.__name__ == "tensorrt"  # TensorRT-RTX times nothing while it builds
    if has_timing_cache:
        saved = timings.read_bytes() if timings.exists() else b""
        cache = config.create_timing_cache(saved) or config.create_timing_cache(b"")  # a damaged one gives None
        config.set_timing_cache(cache, ignore_mismatch=False)

    engine = builder.build_serialized_network(network, config)
    if engine is None:
        cause = logger.errors[0] if logger.errors else "no reason given"
        raise BackendError(f"tensorrt cannot build {origin}: {cause}; try --precision fp32")
    if has_timing_cache:
        with replacing(timings) as scratch:
            scratch.write_bytes(bytes(config.get_timing_cache().serialize()))
    return bytes(engine)


def _shape_range(model: OnnxModel, shape: Shape) -> tuple[Shape, Shape, Shape]:
    """The finder sees one scaled frame; the classifier, a few crops."""
    if isinstance(model.description.spec, FinderSpec):
        sides = (CELL, CELL), (540, 960), (MAX_LEVEL_SIDE, MAX_LEVEL_SIDE)
        smallest, usual, largest = ((1, height, width // PIXELS_ABREAST, shape[3]) for height, width in sides)
        return smallest, usual, largest
    return (1, *shape[1:]), (8, *shape[1:]), (MAX_BATCH, *shape[1:])
