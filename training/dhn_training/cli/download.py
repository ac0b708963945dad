"""`dhn-train download`."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def download(
    name: Annotated[
        Literal["gtsrb", "gtsdb"], typer.Argument(case_sensitive=False, help="The crops, or the scenes.")
    ] = "gtsrb",
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to unpack into.")] = Path("data"),
    mirror: Annotated[str | None, typer.Option(help="An address that holds the same archives, by name.")] = None,
) -> None:
    """Fetch, verify and unpack the official archives. If it is interrupted, the same command resumes it."""
    from dhn_training.data.downloads import DATA_SETS, fetch

    for archive in DATA_SETS[name]:
        fetch(archive, output, mirror)
    print(output)
