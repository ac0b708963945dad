"""The `dhn-export` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from dhn_edge.backends import Network
from dhn_edge.backends.engines import import_tensorrt, write_engine
from dhn_edge.backends.gpu import gpu_name
from dhn_edge.backends.onnx_runtime import OnnxRunner
from dhn_edge.backends.precision import in_precision, precisions_of
from dhn_edge.backends.self_check import self_check
from dhn_edge.cli.shell import new_app, note, run_app, training_extra
from dhn_edge.errors import InputError, ModelError
from dhn_edge.files import check_writable, refuse_to_overwrite, replacing
from dhn_edge.model_format.model_file import (
    ENGINE_SUFFIX,
    OnnxModel,
    Precision,
    description_path,
    parse_onnx,
    read_model,
)

app = new_app()


@app.command()
def export(
    model: Annotated[Path, typer.Argument(help="A checkpoint from dhn-train, or an .onnx file from dhn-export.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: beside the input.")] = None,
    trt: Annotated[bool, typer.Option("--trt", help="Build a TensorRT engine for this machine.")] = False,
    precision: Annotated[
        Precision | None,
        typer.Option(help="Default: a file from which each back end takes its best; fp16 for an engine."),
    ] = None,
    data: Annotated[Path | None, typer.Option(help="Measure the int8 ranges afresh on this data set.")] = None,
) -> None:
    """Export a model to ONNX or TensorRT, and check that it still gives the same answers."""
    from_onnx = model.suffix == ".onnx"
    if from_onnx and data:
        raise InputError("--data measures a checkpoint; pass the .ckpt file, or leave --data out")
    if from_onnx and not (trt or (precision and output)):
        raise InputError(f"{model} is already exported; add --trt, or --precision and -o")
    onnx_output, engine_output = _outputs(model, output, trt)
    for path in filter(None, (onnx_output, engine_output)):
        check_writable(path)
        refuse_to_overwrite(path, [model])
    if trt:
        import_tensorrt()

    exported = _read_onnx(model) if from_onnx else _export_checkpoint(model, precision, data)
    if engine_output:
        _write_checked_engine(exported, precision, engine_output)
    if onnx_output:
        _write_onnx(exported, precision, onnx_output)


def _outputs(model: Path, output: Path | None, trt: bool) -> tuple[Path | None, Path | None]:
    """The ONNX file and the engine to write. A checkpoint gives both, unless `output` names another engine."""
    if not trt:
        return output or model.with_suffix(".onnx"), None
    onnx_output = output if output and output.suffix == ".onnx" else model.with_suffix(".onnx")
    beside = onnx_output.with_suffix(ENGINE_SUFFIX)
    engine_output = output if output and output != onnx_output else beside
    return onnx_output if model.suffix != ".onnx" and engine_output == beside else None, engine_output


def _export_checkpoint(path: Path, precision: Precision | None, data: Path | None) -> OnnxModel:
    with training_extra():
        from dhn_training.tracing.from_checkpoint import export_checkpoint
    return export_checkpoint(path, precision, data)


def _read_onnx(path: Path) -> OnnxModel:
    model = read_model(path)
    if not isinstance(model, OnnxModel):
        raise ModelError(f"{path} is an engine; pass the .onnx file that it was built from")
    return model


def _write_onnx(model: OnnxModel, precision: Precision | None, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes((_fixed_at(precision, model) if precision else model).to_bytes())
    print(path)


def _fixed_at(precision: Precision, model: OnnxModel) -> OnnxModel:
    graph = in_precision(model, precision, symmetric=True)
    self_check(OnnxRunner(graph, "cpu", threads=1), model.description, "cpu", precision)
    ranges, parts = model.description.ranges if precision == "int8" else {}, dict(model.description.parts)
    if "expert" in parts:
        parts["expert"] = _fixed_at(precision, parse_onnx(parts["expert"], model.path)).to_bytes()
    return OnnxModel(model.path, replace(model.description, precision=precision, ranges=ranges, parts=parts), graph)


def _write_checked_engine(model: OnnxModel, precision: Precision | None, path: Path) -> None:
    precision = precision or ("fp16" if "fp16" in precisions_of(model) else model.description.precision)
    # Built under another name, so that an engine which fails its check does not replace one that works.
    with replacing(path) as scratch, replacing(description_path(path)) as scratch_description:
        assert description_path(scratch) == scratch_description
        engine = write_engine(model, precision, scratch)
        if gpu_name():
            Network(type(model.description.spec), scratch, "tensorrt", threads=1).close()  # type: ignore[type-var]
    checked = "it passed its self-check" if gpu_name() else "there is no GPU here, so it will be checked when it loads"
    note(f"Built in {precision} by {engine.built_with} for {engine.built_for}; {checked}")
    print(path)


def main() -> None:
    run_app(app)
