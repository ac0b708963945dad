"""`dhn-edge classify` and `dhn-edge explain`: pictures of single signs."""

import json
from pathlib import Path
from typing import Annotated

import typer

from dhn_edge.classification import explanation
from dhn_edge.classification.classifier import Classifier
from dhn_edge.cli.options import BackendOption, MinConfidenceOption, ModelOption, ThreadsOption
from dhn_edge.cli.shell import note
from dhn_edge.errors import InputError, OutputError
from dhn_edge.files import refuse_to_overwrite, replacing
from dhn_edge.imaging.images import IMAGE_SUFFIXES, list_images, read_image
from dhn_edge.sinks.lines import describe, prediction_fields

_BATCH = 32


def classify(
    pictures: Annotated[list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...", help="One sign in each picture.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each picture.")] = False,
    model: ModelOption = None,
    backend: BackendOption = "auto",
    threads: ThreadsOption = 1,
    min_confidence: MinConfidenceOption = None,
) -> None:
    """Name the sign in each picture. For whole scenes, use `run`."""
    paths = [path for given in pictures for path in _pictures_in(given)]
    classifier = Classifier(model, backend, threads, min_confidence=min_confidence)
    unreadable = 0
    for start in range(0, len(paths), _BATCH):
        images = []
        for path in paths[start : start + _BATCH]:
            try:
                images.append((path, read_image(path)))
            except InputError as error:
                note(f"error: {error}")
                unreadable += 1
        for (path, _), prediction in zip(
            images, classifier.classify_batch([image for _, image in images]), strict=True
        ):
            print(
                json.dumps({"path": str(path), **prediction_fields(prediction)})
                if as_json
                else f"{path}  {describe(prediction)}"
            )
    if unreadable:
        raise typer.Exit(1)


def explain(
    image: Annotated[Path, typer.Argument(help="A picture of one sign.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture to write.")] = Path("maps.png"),
    model: ModelOption = None,
    backend: BackendOption = "auto",
    min_confidence: MinConfidenceOption = None,
) -> None:
    """Draw the crop, the operator and confidence maps, the top candidates and the reasons."""
    if output.suffix.lower() not in IMAGE_SUFFIXES:
        raise OutputError(f"cannot save a picture as {output.name}; end its name with .png")
    refuse_to_overwrite(output, [image])
    picture, classifier = read_image(image), Classifier(model, backend, min_confidence=min_confidence)
    with replacing(output) as scratch:
        explanation.explain(picture, classifier).save(scratch)
    print(f"{image}  {describe(classifier.classify(picture))}")
    note(f"Wrote {output}")


def _pictures_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if not (found := list_images(path, recursive=True)):
        raise InputError(f"the folder {path} holds no pictures; pass one with JPEG, PNG or PPM files")
    return found
