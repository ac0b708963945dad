"""What a back end has to do."""

from typing import Protocol

from dhn_edge.arrays import Floats, Inputs

MAX_BATCH = 64

Shape = tuple[int, ...]


class Runner(Protocol):
    def run(self, inputs: Inputs) -> Floats:
        """The network's output for at most `MAX_BATCH` inputs, in an array that the caller owns. Thread-safe."""

    def close(self) -> None: ...
