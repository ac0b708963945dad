"""Building TensorRT engines. One path serves TensorRT 10, 11 and TensorRT-RTX: the graph carries its own precision."""

import hashlib
import importlib
import importlib.util
import os
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from dhn_edge.backends.gpu import gpu_name, require_gpu
from dhn_edge.backends.precision import in_precision
from dhn_edge.backends.protocol import MAX_BATCH
from dhn_edge.errors import BackendError
from dhn_edge.files import replacing
from dhn_edge.model_format.finder_grid import CELL, MAX_LEVEL_SIDE, PIXELS_ABREAST
from dhn_edge.model_format.model_file import ENGINE_SUFFIX, EngineModel, OnnxModel, Precision, description_path
from dhn_edge.model_format.spec import FinderSpec

Shape = tuple[int, ...]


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


def write_engine(model: OnnxModel, precision: Precision, path: Path) -> EngineModel:
    """Build a stock engine file at `path`, with its description beside it."""
    graph = in_precision(model, precision, symmetric=True)
    trt = import_tensorrt()
    gpu = require_gpu("tensorrt") if trt.__name__ == "tensorrt" else gpu_name() or "any RTX GPU"
    engine = EngineModel(path, replace(model.description, precision=precision, ranges={}), tensorrt_release(trt), gpu)
    with replacing(path) as engine_file, replacing(description_path(path)) as description_file:
        engine_file.write_bytes(_build(trt, graph.SerializeToString(), model, _cache_file("timing", trt, b"")))
        description_file.write_text(engine.description_text())
    return engine


def cached_engine(model: OnnxModel, precision: Precision) -> Path:
    """The engine for this model, TensorRT release and GPU, built on first use."""
    path = _cache_file(precision + ENGINE_SUFFIX, import_tensorrt(), model.graph.SerializeToString())
    if not (path.exists() and description_path(path).exists()):
        write_engine(model, precision, path)
    return path


def _cache_file(suffix: str, trt: ModuleType, content: bytes) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dhn-edge"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BackendError(
            f"the tensorrt back end cannot make {folder}; set XDG_CACHE_HOME to a writable folder"
        ) from error
    key = hashlib.sha256(content + f"{tensorrt_release(trt)} {gpu_name()}".encode()).hexdigest()[:24]
    return folder / f"{key}.{suffix}"


def _build(trt: ModuleType, graph: bytes, model: OnnxModel, timings: Path) -> bytes:
    logger = collecting_logger(trt)
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(graph):
        cause = " ".join(str(parser.get_error(0)).split())
        raise BackendError(
            f"tensorrt cannot read {model.path}: {cause}; export it again with this release of dhn-export"
        )

    config, profile = builder.create_builder_config(), builder.create_optimization_profile()
    config.clear_flag(trt.BuilderFlag.TF32)  # fp32 should mean fp32
    for name, probe in model.description.probe_inputs.items():
        profile.set_shape(name, *_shape_range(model, probe.shape))
    config.add_optimization_profile(profile)
    has_timing_cache = trt.__name__ == "tensorrt"  # TensorRT-RTX times nothing while it builds
    if has_timing_cache:
        cache = config.create_timing_cache(timings.read_bytes() if timings.exists() else b"")
        config.set_timing_cache(cache, ignore_mismatch=False)

    engine = builder.build_serialized_network(network, config)
    if engine is None:
        cause = logger.errors[0] if logger.errors else "no reason given"
        raise BackendError(f"tensorrt cannot build {model.path}: {cause}; try --precision fp32")
    if has_timing_cache:
        with replacing(timings) as scratch:
            scratch.write_bytes(bytes(config.get_timing_cache().serialize()))
    return bytes(engine)


def _shape_range(model: OnnxModel, shape: Shape) -> tuple[Shape, Shape, Shape]:
    """The smallest, usual and largest shape. The finder sees one scaled frame; the classifier, a few crops."""
    if isinstance(model.description.spec, FinderSpec):
        sides = (CELL, CELL), (540, 960), (MAX_LEVEL_SIDE, MAX_LEVEL_SIDE)
        smallest, usual, largest = ((1, height, width // PIXELS_ABREAST, shape[3]) for height, width in sides)
        return smallest, usual, largest
    return (1, *shape[1:]), (8, *shape[1:]), (MAX_BATCH, *shape[1:])
