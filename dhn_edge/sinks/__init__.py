"""Where the results of a run go."""

from typing import Protocol

from dhn_edge.results import FrameResult


class Sink(Protocol):
    def write(self, result: FrameResult) -> None: ...
