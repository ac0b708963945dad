"""`dhn-edge run`."""

import os
import re
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from dhn_edge.cli.options import (
    BackendOption,
    CountryOption,
    FinderOption,
    MinConfidenceOption,
    MirrorOption,
    ModelOption,
    RotateOption,
    ThreadsOption,
)
from dhn_edge.cli.reporting import Report
from dhn_edge.cli.shell import stop_on_signals
from dhn_edge.errors import InputError
from dhn_edge.files import check_writable, refuse_to_overwrite
from dhn_edge.pipeline import Pipeline, named_sources
from dhn_edge.review.recorder import ReviewOptions
from dhn_edge.sinks import Sink
from dhn_edge.sinks.status import Status
from dhn_edge.sinks.window import Window
from dhn_edge.sources import Source, source_name
from dhn_edge.sources.bags import find_bag
from dhn_edge.sources.camera import Camera


def run(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="A video, a folder, a ROS bag, an RTSP or HTTP address, a GStreamer pipeline, or - for a pipe.",
        ),
    ] = None,
    camera: Annotated[list[int] | None, typer.Option(help="A camera's number. Repeat it for several.")] = None,
    camera_size: Annotated[str | None, typer.Option(metavar="WxH", help="Such as 1280x720.")] = None,
    camera_fps: Annotated[float | None, typer.Option(min=1, help="Frames a second.")] = None,
    camera_format: Annotated[str | None, typer.Option(help="Such as MJPG or YUYV.")] = None,
    rotate: RotateOption = 0,
    mirror: MirrorOption = False,
    country: CountryOption = None,
    model: ModelOption = None,
    finder: FinderOption = None,
    backend: BackendOption = "auto",
    threads: ThreadsOption = 1,
    min_confidence: MinConfidenceOption = None,
    jsonl: Annotated[
        Path | None, typer.Option(metavar="FILE|-", help="Add the events to a file, as JSON Lines.")
    ] = None,
    show: Annotated[bool, typer.Option("--show", help="Show the frames in a window. Q ends the run.")] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="OUT.mp4", help="Save the frames with their signs marked.")
    ] = None,
    review_dir: Annotated[Path | None, typer.Option(help="Keep flagged signs here, for `dhn-edge review`.")] = None,
    review_quota: Annotated[float | None, typer.Option(metavar="MB", help="The store's size. At first, 500.")] = None,
    review_share: Annotated[
        float, typer.Option(help="The share of accepted signs that are kept too.")
    ] = ReviewOptions.spot_check_share,
    review_frames: Annotated[
        bool, typer.Option("--review-frames", help="Keep whole frames too. They show faces and number plates.")
    ] = False,
    metrics_port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="N", help="Serve Prometheus metrics on this port.")
    ] = None,
    metrics_host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to serve them on.")] = "127.0.0.1",
) -> None:
    """Report each sign that a camera or a video shows, once, and the speed limit in force."""
    cameras = [Camera(number, _size(camera_size), camera_fps, camera_format) for number in camera or []]
    named = named_sources(_by_name([*cameras, *(sources or [])]))
    if save and len(named) > 1:
        raise InputError(f"--save records one source; run one of {', '.join(named)} by itself, or leave --save out")
    _check_outputs([path for path in (jsonl, save) if path and str(path) != "-"], [*(sources or []), model, finder])

    with ExitStack() as cleanup:
        stop = cleanup.enter_context(stop_on_signals())
        sinks: list[Sink] = [cleanup.enter_context(closing(Window(stop)))] if show else []
        if save:
            from dhn_edge.sinks.video_file import Recording  # PyAV is slow to import

            sinks.append(cleanup.enter_context(closing(Recording(save))))
        # Each source decodes on a core of its own, and a network thread that has to wait for one is worse than none.
        threads = max(1, min(threads, (os.cpu_count() or 1) - len(named)))
        pipeline = Pipeline(
            model,
            finder,
            backend,
            threads,
            review_dir,
            min_confidence=min_confidence,
            review_options=ReviewOptions(review_quota, review_share, review_frames),
            country=country,
            rotate=rotate,
            mirror=mirror,
        )
        status = Status(cleanup.enter_context(pipeline))
        if metrics_port:
            from dhn_edge.sinks.metrics import Metrics

            sinks.append(cleanup.enter_context(closing(Metrics(metrics_host, metrics_port, status))))
        report = Report(status, named, jsonl, stop)
        results = pipeline.run(named, stop=stop, on_failure=report.on_failure)
        report.follow(cleanup.enter_context(closing(results)), sinks)
    if report.failed:
        raise typer.Exit(1)


def _check_outputs(outputs: list[Path], inputs: list[str | Path | None]) -> None:
    files = [bag[0] if (bag := find_bag(each)) else Path(each) for each in inputs if each]
    for index, output in enumerate(outputs):
        refuse_to_overwrite(output, files + outputs[:index])
        if output.is_dir() or not output.exists():
            check_writable(output)


def _by_name(sources: list[Source]) -> dict[str, Source]:
    if not sources:
        raise InputError("there is nothing to read; pass --camera 0, a video file or a folder of frames")
    names = [source_name(source) for source in sources]
    return {
        f"{name} #{index + 1}" if names.count(name) > 1 else name: source
        for index, (name, source) in enumerate(zip(names, sources, strict=True))
    }


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d+)\s*[xX]\s*(\d+)", text)):
        raise InputError(f"--camera-size is {text!r}; write it as 1280x720")
    return int(match[1]), int(match[2])
