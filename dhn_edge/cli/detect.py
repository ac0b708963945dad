"""`dhn-edge detect`: whole photographs, each by itself."""

import itertools
import json
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image

from dhn_edge.cli.classify import Pictures
from dhn_edge.cli.options import (
    BackendOption,
    CountryOption,
    FinderOption,
    MinConfidenceOption,
    ModelOption,
    ThreadsOption,
)
from dhn_edge.cli.shell import note
from dhn_edge.errors import OutputError
from dhn_edge.files import superseding
from dhn_edge.imaging.frames import Frame
from dhn_edge.pipeline import Pipeline
from dhn_edge.results import Sign
from dhn_edge.sinks.lines import describe, prediction_fields
from dhn_edge.sinks.overlay import draw_signs

_KEPT_SUFFIXES = (".jpeg", ".jpg", ".png")


def detect(
    photographs: Annotated[list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...", help="Whole scenes.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each photograph.")] = False,
    save: Annotated[Path | None, typer.Option(metavar="DIR", help="Save copies with their signs marked.")] = None,
    country: CountryOption = None,
    model: ModelOption = None,
    finder: FinderOption = None,
    backend: BackendOption = "auto",
    threads: ThreadsOption = 1,
    min_confidence: MinConfidenceOption = None,
) -> None:
    """Find and name the signs in each photograph. For a video or a camera, use `run`."""
    pictures = Pictures(photographs, leave_out=save)
    copies = _names_of_copies(pictures.paths, save) if save else {}
    with Pipeline(model, finder, backend, threads, min_confidence=min_confidence, country=country) as pipeline:
        for path, image in pictures:
            signs = sorted(pipeline.detect(image), key=lambda sign: sign.box)
            print(_as_json(path, signs) if as_json else _as_text(path, signs), flush=True)
            if save:
                save.mkdir(parents=True, exist_ok=True)
                with superseding(copies[path]) as scratch:
                    Image.fromarray(draw_signs(Frame(image), signs).image[..., ::-1]).save(scratch, quality=92)
    if save and save.is_dir():
        note(f"Wrote the marked copies to {save}")
    if pictures.failures:
        raise typer.Exit(1)


def _as_json(path: Path, signs: list[Sign]) -> str:
    found = [{"box": sign.box, **prediction_fields(sign.prediction), "conditions": sign.conditions} for sign in signs]
    return json.dumps({"path": str(path), "signs": found})


def _as_text(path: Path, signs: list[Sign]) -> str:
    lines = [f"{path}  {describe(sign.prediction, sign.conditions)}  at {sign.box}" for sign in signs]
    return "\n".join(lines) or f"{path}  no signs"


def _names_of_copies(paths: list[Path], folder: Path) -> dict[Path, Path]:
    """A name of its own for each photograph, though two folders may hold the same one."""
    if folder.exists() and not folder.is_dir():
        raise OutputError(f"{folder} is a file; give --save a folder")
    copies: dict[Path, Path] = {}
    taken = set()
    for path in paths:
        if folder.resolve() in (path.parent.resolve(), path.resolve().parent):
            raise OutputError(f"saving into {folder} would put a marked copy in place of {path}; choose another folder")
        suffix = path.suffix if path.suffix.lower() in _KEPT_SUFFIXES else ".jpg"
        names = (f"{path.stem}{f'-{number}' * (number > 1)}{suffix}" for number in itertools.count(1))
        copies[path] = folder / next(name for name in names if name.casefold() not in taken)
        taken.add(copies[path].name.casefold())
    return copies
