"""Engines that are built on first use, and kept in the user's cache folder."""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path

import msgspec

from dhn_edge.backends.engines import BuildPlan, build_engine
from dhn_edge.backends.protocol import Runner
from dhn_edge.backends.self_check import checked
from dhn_edge.backends.tensorrt_runner import TensorRtRunner
from dhn_edge.errors import BackendError, OutputError
from dhn_edge.files import replacing
from dhn_edge.model_format.model_file import ENGINE_SUFFIX, OnnxModel, Precision

_log = logging.getLogger("dhn_edge")


def open_cached_engine(model: OnnxModel, precision: Precision) -> tuple[Runner, float]:
    """A runner that has passed the self-check, and its error. A kept engine that fails is built again, once."""
    plan = BuildPlan.of(model, precision)
    path, timings = _cache_file(plan, f".{precision}{ENGINE_SUFFIX}"), timing_cache(plan)
    # A precision that this GPU cannot hold fails after every build, and must not cost one at each start.
    failed_again = path.with_suffix(".failed-again")

    def load() -> tuple[Runner, float]:
        runner = TensorRtRunner(plan.described(model, precision, path))
        return checked(runner, model.description, "tensorrt", precision)

    def build() -> None:
        try:
            with replacing(path) as scratch:
                scratch.write_bytes(build_engine(plan, model.path, timings))
        except (OSError, OutputError) as error:
            raise _unusable(path.parent, error) from error

    if not path.exists():
        build()
        return load()
    try:
        opened = load()
    except BackendError as refusal:
        if failed_again.exists():
            raise
        _log.warning("Building the engine again, since %s", refusal)
        with suppress(OSError):
            timings.unlink()  # or the builder would choose the same kernels
        build()
        failed_again.touch()
        opened = load()
    with suppress(OSError):
        failed_again.unlink()
    return opened


def timing_cache(plan: BuildPlan) -> Path:
    """What the builder has learnt about this GPU. It serves every model."""
    return _cache_file((plan.tensorrt, plan.gpu), ".timing")


def _cache_file(key: object, suffix: str) -> Path:
    from platformdirs import user_cache_path

    folder = user_cache_path("dhn-edge", appauthor=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unusable(folder, error) from error
    return folder / (hashlib.sha256(msgspec.msgpack.encode(key)).hexdigest()[:24] + suffix)


def _unusable(folder: Path, error: Exception) -> BackendError:
    return BackendError(
        f"the tensorrt back end cannot keep engines in {folder} ({error}); set XDG_CACHE_HOME to a writable folder"
    )
