"""`dhn-edge survey`."""

import math
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from dhn_edge.cli.options import BackendOption, CountryOption, FinderOption, MinConfidenceOption, ModelOption
from dhn_edge.cli.shell import note, progress_bar
from dhn_edge.errors import DhnError, InputError
from dhn_edge.imaging.frames import Mounting

_EXTRA = ("distributed", "gpxpy", "mapillary_tools", "pyarrow", "pynmeagps", "pyproj", "rosbags", "scipy")
_LARGEST_OFFSET = 4e9  # seconds, which is more than the clock of any camera has run


def survey(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Videos, photographs and bags, or folders of them.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .geojson, .parquet or .csv file. An .html page goes beside it.")
    ] = Path("signs.geojson"),
    fov: Annotated[
        float | None,
        typer.Option(metavar="DEGREES", help="The horizontal field of view. Default: the recording's own, or 90."),
    ] = None,
    gps: Annotated[Path | None, typer.Option(metavar="FILE", help="A GPX or NMEA log for all recordings.")] = None,
    clock_offset: Annotated[
        float, typer.Option(metavar="SECONDS", help="Added to the camera's clock to give UTC: -3600 in UTC+1.")
    ] = 0,
    gps_error: Annotated[
        float, typer.Option(metavar="METRES", help="The receiver's standard error, east and north alike.")
    ] = 3,
    workers: Annotated[int | None, typer.Option(min=1, help="Recordings to read at once. Default: one a core.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Read them on this Dask cluster.")] = None,
    review_dir: Annotated[Path | None, typer.Option(help="Keep doubtful signs here, for `dhn-edge review`.")] = None,
    country: CountryOption = None,
    rotate: Annotated[
        int, typer.Option(metavar="90|180|270", show_default=False, help="For a camera on its side or upside down.")
    ] = 0,
    mirror: Annotated[bool, typer.Option("--mirror", help="For a camera that records mirror images.")] = False,
    model: ModelOption = None,
    finder: FinderOption = None,
    backend: BackendOption = "auto",
    min_confidence: MinConfidenceOption = None,
) -> None:
    """Map the signs in recordings with GPS: one point for each sign, however often it was passed."""
    if workers and scheduler:
        raise InputError("a cluster has its own workers; pass either --workers or --scheduler")
    if fov is not None and not 5 <= fov < 180:
        raise InputError(f"--fov is {fov:g}; give the horizontal field of view in degrees, from 5 to below 180")
    if not 0 <= gps_error <= 100:
        raise InputError(f"--gps-error is {gps_error:g}; give it in metres, from 0 to 100")
    if not math.fabs(clock_offset) < _LARGEST_OFFSET:
        raise InputError(f"--clock-offset is {clock_offset:g}; give it in seconds, such as -3600")
    if missing := [name for name in _EXTRA if not find_spec(name)]:
        raise DhnError(f'this needs {missing[0]}; run `pip install ".[survey]"` in the project')
    from dhn_edge.survey.fingerprints import identify_models
    from dhn_edge.survey.job import Job
    from dhn_edge.survey.records import Settings

    gps, model, finder = (path and path.resolve() for path in (gps, model, finder))
    models, mounting = identify_models(model, finder), Mounting(rotate, mirror)
    settings = Settings(models, fov, gps, clock_offset, model, finder, backend, min_confidence, country, mounting)
    with Job.open(inputs, output, settings, review_dir, note) as job:
        with progress_bar("Reading", len(job.unread)) as advance:
            for _ in job.read(workers, scheduler):
                advance()
        job.write(gps_error)
    if job.faults:
        raise typer.Exit(1)
