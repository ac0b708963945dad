"""`dhn-edge run`."""

import os
import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

from dhn_edge.cli.options import BackendOption, FinderOption, MinConfidenceOption, ModelOption, ThreadsOption
from dhn_edge.cli.shell import drop_standard_output, note, progress_bar
from dhn_edge.errors import InputError
from dhn_edge.files import check_writable, refuse_to_overwrite
from dhn_edge.pipeline import Pipeline
from dhn_edge.results import FrameResult
from dhn_edge.review.recorder import ReviewOptions
from dhn_edge.sinks import Sink
from dhn_edge.sinks.lines import JsonLines, ReadableLines
from dhn_edge.sinks.summary import Summary
from dhn_edge.sinks.window import Window
from dhn_edge.sources import Source, frame_count, source_name
from dhn_edge.sources.camera import Camera


def run(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...", help="A video, a folder, an RTSP or HTTP address, or a GStreamer pipeline."
        ),
    ] = None,
    camera: Annotated[list[int] | None, typer.Option(help="A camera's number. Repeat it for several.")] = None,
    camera_size: Annotated[str | None, typer.Option(metavar="WxH", help="Such as 1280x720.")] = None,
    camera_fps: Annotated[float | None, typer.Option(min=1, help="Frames a second.")] = None,
    camera_format: Annotated[str | None, typer.Option(help="Such as MJPG or YUYV.")] = None,
    model: ModelOption = None,
    finder: FinderOption = None,
    backend: BackendOption = "auto",
    threads: ThreadsOption = 1,
    min_confidence: MinConfidenceOption = None,
    jsonl: Annotated[Path | None, typer.Option(metavar="FILE|-", help="Write the events as JSON Lines.")] = None,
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
) -> None:
    """Report each sign that a camera or a video shows, once."""
    cameras = [Camera(number, _size(camera_size), camera_fps, camera_format) for number in camera or []]
    named = _by_name([*cameras, *(sources or [])])
    if save and len(named) > 1:
        raise InputError("--save records one source; run each source by itself, or leave --save out")
    inputs = [Path(path) for path in (*(sources or []), model, finder) if path]
    for output, other in ((jsonl, save), (save, None)):
        if output:
            refuse_to_overwrite(output, [*inputs, other] if other else inputs)

    if jsonl and str(jsonl) != "-" and not jsonl.exists():
        check_writable(jsonl)

    with ExitStack() as cleanup:
        stop = cleanup.enter_context(_stop_on_signals())
        sinks: list[Sink] = [cleanup.enter_context(closing(Window(stop)))] if show else []
        if save:
            from dhn_edge.sinks.video_file import VideoFile  # PyAV is slow to import

            sinks.append(cleanup.enter_context(closing(VideoFile(save))))
        review = ReviewOptions(review_quota, review_share, review_frames)
        # Each source decodes on a core of its own, and a network thread that has to wait for one is worse than none.
        threads = max(1, min(threads, (os.cpu_count() or 1) - len(named)))
        pipeline = Pipeline(
            model, finder, backend, threads, review_dir, min_confidence=min_confidence, review_options=review
        )
        cleanup.enter_context(pipeline)
        results = cleanup.enter_context(closing(pipeline.run(named, stop=stop)))
        summary = Summary(pipeline.backend)
        first = list(islice(results, 1))  # a source that cannot be opened must not cost an earlier run's file
        note(f"Running on {pipeline.backend}")
        _report(chain(first, results), [summary, *sinks], summary, named, jsonl, stop)


def _report(
    results: Iterator[FrameResult],
    sinks: list[Sink],
    summary: Summary,
    sources: dict[str, Source],
    jsonl: Path | None,
    stop: threading.Event,
) -> None:
    totals = [frame_count(source) for source in sources.values()]
    with ExitStack() as cleanup:
        cleanup.callback(note, summary)
        advance = cleanup.enter_context(progress_bar("Reading", sum(filter(None, totals)) if all(totals) else None))
        to_standard_output = str(jsonl) == "-"
        if jsonl:
            records = JsonLines(
                sys.stdout if to_standard_output else cleanup.enter_context(jsonl.open("w", encoding="utf-8"))
            )
            sinks.append(records)
            cleanup.callback(_write_summary, records, summary)
        if not to_standard_output:
            sinks.append(ReadableLines(name_sources=len(sources) > 1))
        for result in results:
            advance()
            try:
                for sink in sinks:
                    sink.write(result)
            except BrokenPipeError:  # the reader has had enough; the other outputs still get their endings
                drop_standard_output()
                stop.set()


def _write_summary(records: JsonLines, summary: Summary) -> None:
    with suppress(BrokenPipeError):
        records.write_record("summary", summary.fields())
        return
    drop_standard_output()


@contextmanager
def _stop_on_signals() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM end the run in good order, with open tracks reported and files closed."""
    stop = threading.Event()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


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
