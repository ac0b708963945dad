"""What `dhn-edge run` says as it goes, and how it carries on when a source or an output fails."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from dhn_edge.cli.shell import drop_standard_output, note, progress_bar
from dhn_edge.errors import DhnError
from dhn_edge.results import FrameResult
from dhn_edge.sinks import Sink
from dhn_edge.sinks.growing import LogFile
from dhn_edge.sinks.lines import AddLine, JsonLines, ReadableLines
from dhn_edge.sinks.status import Status
from dhn_edge.sinks.watchdog import Watchdog
from dhn_edge.sources import Source, frame_count

_STATUS_INTERVAL = 3.0  # seconds


class Report:
    def __init__(self, status: Status, sources: dict[str, Source], jsonl: Path | None, stop: threading.Event):
        self._status, self._sources, self._jsonl, self._stop = status, sources, jsonl, stop
        self._records: JsonLines | None = None
        self._early_failures: list[dict[str, Any]] = []
        self._failed = False
        self._causes: dict[str, set[str]] = {}  # of each lost source, as told so far
        self._broken_outputs: set[object] = set()

    @property
    def failed(self) -> bool:
        """Whether a source failed or never gave a frame, or lines of the output were lost."""
        return self._failed or bool(self._broken_outputs) or not all(map(self._status.has_frames_from, self._causes))

    def on_failure(self, source: str, error: DhnError) -> None:
        self._failed = True
        _tell(f"error: {error}")
        fields = {"source": source, "cause": str(error)}
        if self._records:
            self._records.write_record("failure", fields)
        else:
            self._early_failures.append(fields)

    def follow(self, results: Iterator[FrameResult], sinks: list[Sink]) -> None:
        """Hand each result to the sinks and to the lines of output."""
        result = next(results, None)
        if result is None and self._failed:  # nothing could be opened, so the errors are all that there is to say
            return
        _tell(f"Running on {self._status.pipeline.backend}")
        totals = [frame_count(source) for source in self._sources.values()]
        total = sum(filter(None, totals)) if all(totals) else None
        with ExitStack() as cleanup:
            cleanup.callback(_tell, self._status)
            advance = cleanup.enter_context(progress_bar("Reading", total))
            sinks = [*self._open_lines(cleanup), *sinks]
            if address := os.environ.get("NOTIFY_SOCKET"):
                sinks.append(cleanup.enter_context(closing(Watchdog(address))))
            status_due = 0.0
            while result:
                advance()
                self._status.write(result)
                if self._records and time.monotonic() >= status_due:
                    self._records.write_record("status", self._status.fields())
                    status_due = float("inf") if total else time.monotonic() + _STATUS_INTERVAL
                while self._records and self._early_failures:
                    self._records.write_record("failure", self._early_failures.pop(0))
                self._tell_cause(result)
                for sink in sinks:
                    sink.write(result)
                result = next(results, None)
            self._status.pipeline.close()  # so that the summary counts every item that the review store lost

    def _open_lines(self, cleanup: ExitStack) -> list[Sink]:
        printed = self._guarded(_print_line, "standard output")
        readable = ReadableLines(printed, name_sources=len(self._sources) > 1)
        if self._jsonl is None:
            return [readable]
        if str(self._jsonl) == "-":
            records, others = JsonLines(printed), []
        else:
            log = cleanup.enter_context(closing(LogFile(self._jsonl)))
            records, others = JsonLines(self._guarded(log.add, self._jsonl)), [readable]
        cleanup.callback(lambda: records.write_record("summary", self._status.summary()))
        self._records = records
        return [records, *others]

    def _guarded(self, add_line: AddLine, name: object) -> Callable[[str], None]:
        """A line that cannot be written is lost, and the next is tried all the same: the disk may have room again."""

        def add_if_possible(line: str) -> None:
            try:
                add_line(line)
            except BrokenPipeError:  # the reader has had enough; the other outputs still get their endings
                self._stop.set()
            except OSError as error:
                if name not in self._broken_outputs:
                    _tell(f"error: lines for {name} are being lost ({error.strerror}); make room on its disk")
                self._broken_outputs.add(name)

        return add_if_possible

    def _tell_cause(self, result: FrameResult) -> None:
        if result.size is not None:
            self._causes.pop(result.source, None)
        elif result.cause and result.cause not in self._causes.setdefault(result.source, set()):
            self._causes[result.source].add(result.cause)
            _tell(f"{result.source} is lost: {result.cause}")


def _print_line(line: str) -> None:
    try:
        print(line, flush=True)
    except BrokenPipeError:
        drop_standard_output()
        raise


def _tell(message: object) -> None:
    with suppress(OSError):  # a terminal that has hung up, or a full disk, must not end the run
        note(message)
