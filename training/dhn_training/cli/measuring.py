"""`dhn-train evaluate` and `calibrate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from dhn_edge.cli.options import FinderOption
from dhn_edge.errors import InputError
from dhn_edge.pipeline import Pipeline
from dhn_training.cli.options import Crops, Model, resolve


def evaluate(
    model: Model,
    data: Annotated[Path, typer.Argument(help="Crops as for `fit`, or scenes as for `finder`.")],
    report: Annotated[Path | None, typer.Option("--output", "-o", help="A folder for tables and pictures.")] = None,
    test: Annotated[bool, typer.Option("--test", help="Use the data set's own test part.")] = False,
    scenes: Annotated[
        bool, typer.Option("--scenes", help="Measure finder and classifier together, on scenes.")
    ] = False,
    held_out: Annotated[bool, typer.Option("--held-out", help="Only the scenes that `finder` holds out.")] = False,
    finder: FinderOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure accuracy, flags and calibration, on clean and corrupted crops or on whole scenes."""
    from dhn_training.data import layouts
    from dhn_training.data.scenes import split_scenes
    from dhn_training.evaluation import leaks, measures
    from dhn_training.evaluation.models import open_classifier
    from dhn_training.evaluation.report import conditions_table, write_report

    model = resolve(model, "classifier.onnx")
    if scenes or held_out or finder:
        if report:
            raise InputError(
                "-o writes a report on crops; leave it out, or leave out --scenes, --held-out and --finder"
            )
        pipeline, labelled = Pipeline(model, finder), layouts.read_scenes(data, test)
        figures = measures.evaluate_scenes(pipeline, split_scenes(labelled)[1] if held_out else labelled)
        print(
            json.dumps(figures) if as_json else "\n".join(f"{name:<26}{value:.4g}" for name, value in figures.items())
        )
        return
    classifier = open_classifier(model)
    signs = leaks.unseen_by(classifier.spec, layouts.read_signs(data, test))
    conditions = measures.evaluate_crops(classifier, signs)
    print(
        json.dumps({name: each.figures() for name, each in conditions.items()})
        if as_json
        else conditions_table(conditions)
    )
    if report:
        write_report(report, conditions, signs, classifier.spec.labels)


def calibrate(
    model: Model,
    data: Crops,
    max_error: Annotated[float, typer.Option(help="The largest share of accepted tracks that may be wrong.")] = 0.02,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: update the model's own file.")] = None,
) -> None:
    """Set the threshold from labelled data that the model has not seen, with a statistical bound."""
    from dhn_training.data import layouts
    from dhn_training.evaluation import calibration, leaks
    from dhn_training.evaluation.models import open_classifier, save_calibration

    if not 0 < max_error < 1:
        raise InputError(f"--max-error is {max_error}; give a share between 0 and 1, such as 0.02")
    path = resolve(model, "classifier.ckpt" if output and output.suffix == ".ckpt" else "classifier.onnx")
    if (output is None and path != model) or (output and output.suffix != path.suffix):
        raise InputError(f"the result is a {path.suffix} file; name it with -o calibrated{path.suffix}")
    classifier = open_classifier(path)
    result = calibration.calibrate(classifier, leaks.unseen_by(classifier.spec, layouts.read_signs(data)), max_error)
    save_calibration(path, result, output or path)
    assert result.bound
    print(calibration.describe_bound(result.bound))
