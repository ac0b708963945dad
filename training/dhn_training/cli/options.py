"""Arguments that several subcommands share."""

from pathlib import Path
from typing import Annotated

import typer

from dhn_edge.model_format.model_file import BUNDLED

Crops = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", help="Class folders, GTSRB, a .csv table, or scenes with GTSDB, YOLO, COCO or VOC boxes."
    ),
]
Model = Annotated[Path, typer.Argument(help="A .ckpt or .onnx file, or the word `bundled`.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same model on the same machine.")]


def resolve(path: Path, bundled_name: str) -> Path:
    """The word `bundled` stands for the file that ships in the package."""
    return BUNDLED / bundled_name if str(path) == "bundled" else path
