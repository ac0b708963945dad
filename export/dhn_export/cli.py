"""The `dhn-export` command: which files its arguments ask for."""

from pathlib import Path
from typing import Annotated

import typer

from dhn_edge.backends.engines import import_tensorrt
from dhn_edge.cli.shell import new_app, note, run_app, training_extra
from dhn_edge.errors import InputError
from dhn_edge.files import check_writable, refuse_to_overwrite, superseding
from dhn_edge.model_format.model_file import BUNDLED, ENGINE_SUFFIX, OnnxModel, Precision
from dhn_export.engine_file import write_engine
from dhn_export.onnx_file import in_one_precision, read_onnx

app = new_app()


@app.command()
def export(
    model: Annotated[
        Path, typer.Argument(help="A checkpoint from dhn-train, an .onnx file from dhn-export, or the word `bundled`.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: beside the input; for `bundled`, in this folder.")
    ] = None,
    trt: Annotated[bool, typer.Option("--trt", help="Build a TensorRT engine for this machine.")] = False,
    precision: Annotated[
        Precision | None,
        typer.Option(help="Default: a file from which each back end takes its best; fp16 for an engine."),
    ] = None,
    data: Annotated[Path | None, typer.Option(help="Measure the int8 ranges afresh on this data set.")] = None,
) -> None:
    """Export a model to ONNX or TensorRT, and check that it still gives the same answers."""
    if output and output.suffix == ENGINE_SUFFIX and not trt:
        raise InputError(f"{output} is the name of an engine; add --trt, or end the name with .onnx")
    if str(model) == "bundled":
        # One output name, or one set of crops, can only be meant for the classifier.
        for name in ("classifier",) if output or data else ("classifier", "finder"):
            source = BUNDLED / f"{name}.{'ckpt' if data else 'onnx'}"
            _export(source, output or Path(f"{name}.onnx"), trt, precision, data)
    elif model.suffix == ".onnx" and data:
        raise InputError("--data measures a checkpoint; pass the .ckpt file, or leave --data out")
    elif model.suffix == ".onnx" and not (trt or (precision and output)):
        raise InputError(f"{model} is already exported; add --trt, or --precision and -o")
    else:
        _export(model, output, trt, precision, data)


def _export(source: Path, output: Path | None, trt: bool, precision: Precision | None, data: Path | None) -> None:
    onnx_output, engine_output = _outputs(source, output, trt)
    for path in filter(None, (onnx_output, engine_output)):
        check_writable(path)
        refuse_to_overwrite(path, [source])
    if trt:
        import_tensorrt()  # its absence should not show only after a checkpoint's long trace

    model = read_onnx(source) if source.suffix == ".onnx" else _trace(source, precision, data)
    # This comes before the engine, so that nothing is written if either fails its check.
    to_store = in_one_precision(model, precision) if onnx_output and precision else model
    if engine_output:
        note(write_engine(model, precision, engine_output))
        print(engine_output)
    if onnx_output:
        with superseding(onnx_output) as scratch:  # the old file may hold a calibration that no checkpoint has
            scratch.write_bytes(to_store.to_bytes())
        print(onnx_output)


def _outputs(source: Path, output: Path | None, trt: bool) -> tuple[Path | None, Path | None]:
    """The ONNX file and the engine to write. A checkpoint gives both, unless `output` names another engine."""
    if not trt:
        return output or source.with_suffix(".onnx"), None
    onnx_output = output if output and output.suffix == ".onnx" else source.with_suffix(".onnx")
    beside = onnx_output.with_suffix(ENGINE_SUFFIX)
    engine_output = output if output and output != onnx_output else beside
    return onnx_output if source.suffix != ".onnx" and engine_output == beside else None, engine_output


def _trace(checkpoint: Path, precision: Precision | None, data: Path | None) -> OnnxModel:
    with training_extra():
        from dhn_training.tracing.from_checkpoint import export_checkpoint
    return export_checkpoint(checkpoint, precision, data)


def main() -> None:
    run_app(app)
