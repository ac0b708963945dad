"""`dhn-train evaluate` and `calibrate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from dhn_edge.cli.options import CountryOption, FinderOption
from dhn_edge.errors import InputError
from dhn_edge.files import check_writable, superseding
from dhn_edge.pipeline import Pipeline
from dhn_training.cli.options import Crops, Model, resolve


def evaluate(
    model: Model,
    data: Annotated[Path, typer.Argument(help="Crops as for `fit`, scenes as for `finder`, or a .csv table.")],
    report: Annotated[Path | None, typer.Option("--output", "-o", help="A folder for tables and pictures.")] = None,
    test: Annotated[bool, typer.Option("--test", help="Use the data set's own test part.")] = False,
    scenes: Annotated[
        bool, typer.Option("--scenes", help="Measure finder and classifier together, on scenes.")
    ] = False,
    held_out: Annotated[bool, typer.Option("--held-out", help="Only the scenes that `finder` holds out.")] = False,
    finder: FinderOption = None,
    country: CountryOption = None,
    quick: Annotated[bool, typer.Option("--quick", help="Only the crops as they are, with no corruptions.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure accuracy, flags and calibration, by country and by kind, on crops or on whole scenes."""
    model = resolve(model, "classifier.onnx")
    if not (scenes or held_out or finder):
        figures, tables = _measure_crops(model, data, test, country, quick, report)
    elif report:
        raise InputError("-o writes a report on crops; leave it out, or leave out --scenes, --held-out and --finder")
    else:
        with Pipeline(model, finder, country=country) as pipeline:
            figures, tables = _measure_scenes(pipeline, data, test, held_out)
    print(json.dumps(figures) if as_json else "\n\n".join(tables))


def _measure_crops(
    model: Path, data: Path, test: bool, country: str | None, quick: bool, report: Path | None
) -> tuple[object, list[str]]:
    from dhn_training.data.layouts import read_signs
    from dhn_training.evaluation import leaks, measures, tables
    from dhn_training.evaluation.models import open_classifier

    classifier = open_classifier(model, country)
    signs = leaks.unseen_by(classifier.spec, read_signs(data, test, meanings=True))
    if report:
        report.mkdir(parents=True, exist_ok=True)
        check_writable(report / "report.md")
    conditions = measures.evaluate_crops(classifier, signs, quick)
    groups = measures.crop_groups(classifier, signs, conditions[measures.TIGHT])
    if report:
        from dhn_training.evaluation.report import write_report

        write_report(report, conditions, groups, signs, classifier.spec.labels)
    figures = {name: outcomes.figures() for name, outcomes in conditions.items()}
    return figures | groups, [tables.conditions_table(figures), *tables.group_tables(groups, all_kinds=False)]


def _measure_scenes(pipeline: Pipeline, data: Path, test: bool, held_out: bool) -> tuple[object, list[str]]:
    from dhn_training.data.layouts import read_scenes
    from dhn_training.data.scenes import split_scenes
    from dhn_training.evaluation import leaks, tables
    from dhn_training.evaluation.scene_measures import evaluate_scenes

    scenes = read_scenes(data, test)
    if held_out and not (scenes := split_scenes(scenes)[1]):
        raise InputError("there are too few scenes to hold any out; leave out --held-out")
    unseen = leaks.scenes_unseen_by([pipeline.finder.spec, pipeline.classifier.rule.spec], scenes)
    overall, groups = evaluate_scenes(pipeline, unseen)
    lines = "\n".join(f"{name:<37}{value:.4g}" for name, value in overall.items())
    return {**overall, "groups": groups}, [lines, *tables.group_tables(groups, all_kinds=False)]


def calibrate(
    model: Model,
    data: Crops,
    max_error: Annotated[float, typer.Option(help="The largest share of accepted tracks that may be wrong.")] = 0.02,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: the model's own name.")] = None,
    country: CountryOption = None,
    temperature: Annotated[float | None, typer.Option(min=0.1, max=10, help="Default: fitted to the data.")] = None,
) -> None:
    """Set the threshold from labelled data that the model has not seen, with a bound. The old file is kept."""
    from dhn_training.data import layouts
    from dhn_training.evaluation import calibration, leaks
    from dhn_training.evaluation.models import open_classifier, save_calibration

    if not 0 < max_error < 1:
        raise InputError(f"--max-error is {max_error}; give a share between 0 and 1, such as 0.02")
    path = resolve(model, "classifier.ckpt" if output and output.suffix == ".ckpt" else "classifier.onnx")
    if (output is None and path != model) or (output and output.suffix != path.suffix):
        raise InputError(f"the result is a {path.suffix} file; name it with -o calibrated{path.suffix}")
    check_writable(output or path)
    classifier = open_classifier(path, country)
    signs = leaks.unseen_by(classifier.spec, layouts.read_signs(data, meanings=True))
    result = calibration.calibrate(classifier, signs, max_error, temperature)
    with superseding(output or path) as scratch:
        save_calibration(path, result, scratch)
    assert result.bound
    print(calibration.describe_bound(result.bound))
