"""The `dhn-train` command. Each subcommand imports torch only when it runs, so that help and errors are quick."""

import json
import logging
from pathlib import Path
from typing import Annotated

import cv2
import typer

from dhn_edge.cli.options import FinderOption
from dhn_edge.cli.shell import new_app, run_app, training_extra
from dhn_edge.errors import InputError
from dhn_edge.files import check_writable, refuse_to_overwrite, replacing
from dhn_edge.operators import Recipe
from dhn_edge.pipeline import Pipeline

app = new_app("Train, measure and calibrate DHN Edge's models.")

Crops = Annotated[Path, typer.Argument(metavar="DATA", help="GTSRB, or a folder that holds a folder for each class.")]
Model = Annotated[Path, typer.Argument(help="A .ckpt or .onnx file, or the word `bundled`.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The checkpoint to write.")]
Epochs = Annotated[int, typer.Option(min=1, help="Passes over the data; a small set is repeated to fill one.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same model on the same machine.")]
Start = Annotated[Path | None, typer.Option("--from", help="A checkpoint to start from, or the word `bundled`.")]
Devices = Annotated[int, typer.Option(min=1, help="GPUs to train on; with no GPU, processes.")]
Workers = Annotated[int, typer.Option(min=0, help="Processes that prepare batches. A GPU needs several.")]


@app.command()
def fit(
    data: Crops,
    output: Output = Path("model.ckpt"),
    recipe: Annotated[Recipe, typer.Option(help="edge-unweighted and edge-rgb are ablations.")] = "edge",
    shots: Annotated[int | None, typer.Option(min=1, help="Use only this many pictures of each class.")] = None,
    epochs: Epochs = 16,
    seed: Seed = 0,
    start: Start = None,
    drawn: Annotated[
        bool | None, typer.Option(help="Add drawn signs and clutter. Default: yes, unless --shots.")
    ] = None,
    scenes: Annotated[Path | None, typer.Option(help="Labelled road scenes, as backgrounds for the drawings.")] = None,
    fonts: Annotated[list[Path] | None, typer.Option(help="More fonts for the drawings: a file or a folder.")] = None,
    devices: Devices = 1,
    workers: Workers = 0,
) -> None:
    """Train a classifier. If it is interrupted, the same command resumes it."""
    from dhn_training.models import resolve
    from dhn_training.run import RunOptions
    from dhn_training.train_classifier import ClassifierOptions, train_classifier

    check_writable(output)
    options = ClassifierOptions(recipe, shots, shots is None if drawn is None else drawn, scenes, tuple(fonts or ()))
    run = RunOptions(epochs, seed, start and resolve(start, "classifier.ckpt"), devices, workers)
    train_classifier(data, output, options, run)


@app.command()
def finder(
    data: Annotated[Path, typer.Argument(metavar="SCENES", help="Road scenes with their boxes.")],
    output: Output = Path("finder.ckpt"),
    signs: Annotated[Path | None, typer.Option(help="Crops, such as GTSRB's, to paste into the scenes.")] = None,
    epochs: Epochs = 12,
    seed: Seed = 0,
    start: Start = None,
    devices: Devices = 1,
    workers: Workers = 0,
) -> None:
    """Train a finder. If it is interrupted, the same command resumes it."""
    from dhn_training.models import resolve
    from dhn_training.run import RunOptions
    from dhn_training.train_finder import train_finder

    check_writable(output)
    train_finder(
        data, output, signs, RunOptions(epochs, seed, start and resolve(start, "finder.ckpt"), devices, workers)
    )


@app.command()
def evaluate(
    model: Model,
    data: Annotated[Path, typer.Argument(help="Crops as for `fit`, or scenes as for `finder`.")],
    report: Annotated[Path | None, typer.Option("--output", "-o", help="A folder for tables and pictures.")] = None,
    test: Annotated[bool, typer.Option("--test", help="Use GTSRB's test set.")] = False,
    scenes: Annotated[
        bool, typer.Option("--scenes", help="Measure finder and classifier together, on scenes.")
    ] = False,
    held_out: Annotated[bool, typer.Option("--held-out", help="Only the scenes that `finder` holds out.")] = False,
    finder: FinderOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure accuracy, flags and calibration, on clean and corrupted crops or on whole scenes."""
    from dhn_training import datasets, evaluation
    from dhn_training.models import open_classifier, resolve
    from dhn_training.report import conditions_table, write_report
    from dhn_training.scenes import read_scenes, split_scenes

    model = resolve(model, "classifier.onnx")
    if scenes or held_out or finder or (data / "gt.txt").exists():
        pipeline, labelled = Pipeline(model, finder), read_scenes(data)
        figures = evaluation.evaluate_scenes(pipeline, split_scenes(labelled)[1] if held_out else labelled)
        print(
            json.dumps(figures) if as_json else "\n".join(f"{name:<26}{value:.4g}" for name, value in figures.items())
        )
        return
    classifier = open_classifier(model)
    signs = datasets.unseen_by(classifier.spec, datasets.read_signs(data, test))
    conditions = evaluation.evaluate_crops(classifier, signs)
    print(
        json.dumps({name: each.figures() for name, each in conditions.items()})
        if as_json
        else conditions_table(conditions)
    )
    if report:
        write_report(report, conditions, signs, classifier.spec.labels)


@app.command()
def calibrate(
    model: Model,
    data: Crops,
    max_error: Annotated[float, typer.Option(help="The largest share of accepted tracks that may be wrong.")] = 0.02,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: update the model's own file.")] = None,
) -> None:
    """Set the threshold from labelled data that the model has not seen, with a statistical bound."""
    from dhn_training import calibration, datasets
    from dhn_training.models import open_classifier, resolve, save_calibration

    if not 0 < max_error < 1:
        raise InputError(f"--max-error is {max_error}; give a share between 0 and 1, such as 0.02")
    path = resolve(model, "classifier.ckpt" if output and output.suffix == ".ckpt" else "classifier.onnx")
    if (output is None and path != model) or (output and output.suffix != path.suffix):
        raise InputError(f"the result is a {path.suffix} file; name it with -o calibrated{path.suffix}")
    classifier = open_classifier(path)
    result = calibration.calibrate(
        classifier, datasets.unseen_by(classifier.spec, datasets.read_signs(data)), max_error
    )
    save_calibration(path, result, output or path)
    assert result.bound
    print(calibration.describe_bound(result.bound))


@app.command()
def teach(
    examples: Annotated[Path, typer.Argument(help="A review store, or a folder that holds a folder for each class.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Its .ckpt and its .onnx are written.")] = Path(
        "taught.onnx"
    ),
    start: Annotated[Path, typer.Option("--from", help="The checkpoint to teach.")] = Path("bundled"),
    steps: Annotated[int, typer.Option(min=1, help="Updates of the classifier.")] = 250,
    seed: Seed = 0,
) -> None:
    """Add classes and fix mistakes from a few examples. Nothing is written if the old classes get worse."""
    from dhn_export.cli import export
    from dhn_training.datasets import read_signs
    from dhn_training.models import resolve
    from dhn_training.teaching import teach as teaching

    start, checkpoint = resolve(start, "classifier.ckpt"), output.with_suffix(".ckpt")
    check_writable(checkpoint)
    refuse_to_overwrite(checkpoint, [start])
    taught = teaching.teach(read_signs(examples), start, teaching.TeachOptions(steps, seed), print)
    with replacing(checkpoint) as scratch:
        taught.save(scratch)
        export(scratch, output.with_suffix(".onnx"))
    print(checkpoint)


def main() -> None:
    cv2.setNumThreads(1)  # crops are too small to share out, and torch has the cores
    logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)
    run_app(_run)


def _run() -> None:
    with training_extra():
        app()
