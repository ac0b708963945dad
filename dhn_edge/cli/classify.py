"""`dhn-edge classify` and `dhn-edge explain`: pictures of single signs."""

import json
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Annotated

import typer

from dhn_edge.arrays import Bytes
from dhn_edge.classification import explanation
from dhn_edge.classification.classifier import Classifier
from dhn_edge.cli.options import BackendOption, CountryOption, MinConfidenceOption, ModelOption, ThreadsOption
from dhn_edge.cli.shell import note
from dhn_edge.errors import InputError, OutputError
from dhn_edge.files import refuse_to_overwrite, replacing
from dhn_edge.imaging.images import IMAGE_SUFFIXES, list_images, read_image
from dhn_edge.sinks.lines import describe, prediction_fields

_BATCH = 32


def classify(
    pictures: Annotated[list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...", help="One sign in each picture.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each picture.")] = False,
    country: CountryOption = None,
    model: ModelOption = None,
    backend: BackendOption = "auto",
    threads: ThreadsOption = 1,
    min_confidence: MinConfidenceOption = None,
) -> None:
    """Name the one sign in each picture. For whole photographs, use `detect`."""
    readable = Pictures(pictures)
    classifier = Classifier(model, backend, threads, min_confidence=min_confidence, country=country)
    for batch in batched(readable, _BATCH, strict=False):
        paths, images = zip(*batch, strict=True)
        for path, prediction in zip(paths, classifier.classify_batch(images), strict=True):
            print(
                json.dumps({"path": str(path), **prediction_fields(prediction)})
                if as_json
                else f"{path}  {describe(prediction)}"
            )
    if readable.failures:
        raise typer.Exit(1)


def explain(
    image: Annotated[Path, typer.Argument(help="A picture of one sign.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture to write.")] = Path("maps.png"),
    country: CountryOption = None,
    model: ModelOption = None,
    backend: BackendOption = "auto",
    min_confidence: MinConfidenceOption = None,
) -> None:
    """Draw the crop, the operator and confidence maps, the top candidates and the reasons."""
    if output.suffix.lower() not in IMAGE_SUFFIXES:
        raise OutputError(f"cannot save a picture as {output.name}; end its name with .png")
    refuse_to_overwrite(output, [image])
    picture, classifier = read_image(image), Classifier(model, backend, min_confidence=min_confidence, country=country)
    with replacing(output) as scratch:
        explanation.explain(picture, classifier).save(scratch)
    print(f"{image}  {describe(classifier.classify(picture))}")
    note(f"Wrote {output}")


class Pictures:
    """The pictures that a command was given, as files or in folders. What cannot be read is named, and counted."""

    def __init__(self, given: list[Path], leave_out: Path | None = None):
        self.paths: list[Path] = []
        self.failures = 0
        for path in given:
            found = list_images(path, recursive=True) if path.is_dir() else [path]
            if leave_out and path.resolve() in leave_out.resolve().parents:  # the command's own earlier output
                found = [each for each in found if leave_out.resolve() not in each.resolve().parents]
            if not found:
                self._fail(f"the folder {path} holds no pictures; pass one with JPEG, PNG or PPM files")
            self.paths += found

    def __iter__(self) -> Iterator[tuple[Path, Bytes]]:
        for path in self.paths:
            try:
                yield path, read_image(path)
            except InputError as error:
                self._fail(error)

    def _fail(self, cause: object) -> None:
        note(f"error: {cause}")
        self.failures += 1
