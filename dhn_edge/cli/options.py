"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from dhn_edge.backends import Backend

ModelOption = Annotated[Path | None, typer.Option(help="A classifier from dhn-export. Default: the bundled one.")]
FinderOption = Annotated[Path | None, typer.Option(help="A finder from dhn-export. Default: the bundled one.")]
BackendOption = Annotated[Backend, typer.Option(help="auto takes the best one that passes the model's self-check.")]
ThreadsOption = Annotated[int, typer.Option(min=1, help="CPU threads for the networks.")]
MinConfidenceOption = Annotated[float | None, typer.Option(help="A stricter threshold than the model's own, up to 1.")]
CountryOption = Annotated[str | None, typer.Option(metavar="CC", help="Where the signs are, such as DE, GB or US.")]
RotateOption = Annotated[
    int, typer.Option(metavar="90|180|270", show_default=False, help="Turn each frame clockwise by this much.")
]
MirrorOption = Annotated[bool, typer.Option("--mirror", help="Swap left and right, after any turn.")]
