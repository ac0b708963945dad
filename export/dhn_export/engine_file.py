"""Writing a stock TensorRT engine, with its description beside it."""

import shutil
from dataclasses import replace
from pathlib import Path

from dhn_edge.backends.engine_cache import timing_cache
from dhn_edge.backends.engines import BuildPlan, build_engine
from dhn_edge.backends.gpu import gpu_name
from dhn_edge.backends.precision import precisions_of
from dhn_edge.backends.self_check import checked
from dhn_edge.backends.tensorrt_runner import TensorRtRunner
from dhn_edge.files import name_for_old, replacing
from dhn_edge.model_format.model_file import OnnxModel, Precision, description_path


def write_engine(model: OnnxModel, precision: Precision | None, path: Path) -> str:
    """Build the engine, and check it if there is a GPU. Returns a sentence on what was done."""
    precision = precision or ("fp16" if "fp16" in precisions_of(model) else model.description.precision)
    plan = BuildPlan.of(model, precision)
    engine = plan.described(model, precision, path)
    description = engine.description_text().encode()
    # Built under another name, so that an engine which fails its check does not replace one that works.
    with replacing(path) as scratch, replacing(description_path(path)) as scratch_description:
        scratch.write_bytes(build_engine(plan, model.path, timing_cache(plan)))
        scratch_description.write_bytes(description)
        if gpu_name():
            runner, _ = checked(TensorRtRunner(replace(engine, path=scratch)), model.description, "tensorrt", precision)
            runner.close()
        _keep_another_engine(path, description)
    check = "it passed its self-check" if gpu_name() else "there is no GPU here, so it will be checked when it loads"
    return f"Built in {precision} by {plan.tensorrt} for {plan.gpu}; {check}"


def _keep_another_engine(path: Path, description: bytes) -> None:
    """An engine of another model, precision or GPU is kept, as a pair with its description, so that it still loads.

    No two builds give the same bytes, so it is the description that tells whether this one makes the old one again.
    """
    beside = description_path(path)
    if not path.is_file() or (beside.is_file() and beside.read_bytes() == description):
        return
    kept = name_for_old(path)
    for old, new in ((path, kept), (beside, description_path(kept))):
        if old.is_file():
            with replacing(new) as scratch:
                shutil.copy2(old, scratch)
