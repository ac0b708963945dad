"""Runs the networks for the work on one frame or several.

Work is a generator that yields what it needs of a network and is sent the answer. So a frame's logic is written once,
and the frames of several cameras can still share each trip to a GPU.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from dhn_edge.backends import Network
from dhn_edge.classification.cascade import Evidence
from dhn_edge.classification.classifier import Classifier, Cut
from dhn_edge.detection.finder import Proposal, propose
from dhn_edge.detection.tiles import Tile
from dhn_edge.model_format.spec import FinderSpec


class Search(NamedTuple):
    """Is answered with the finder's proposals."""

    tiles: list[Tile]
    threshold: float


class Read(NamedTuple):
    """Is answered with the classifier's evidence."""

    cuts: list[Cut]
    briefly: list[bool]  # for each cut


type Work[Result] = Generator[Search | Read, Any, Result]


@dataclass(frozen=True)
class Networks:
    finder: Network[FinderSpec]
    classifier: Classifier

    @property
    def on_gpu(self) -> bool:
        return self.finder.backend != "cpu"

    def do[Result](self, work: Work[Result]) -> Result:
        return self.do_together([work])[0]

    def do_together[Result](self, works: Sequence[Work[Result]]) -> list[Result]:
        results: dict[int, Result] = {}
        answers: dict[int, Any] = dict.fromkeys(range(len(works)))
        while answers:
            searches: dict[int, Search] = {}
            reads: dict[int, Read] = {}
            for index, answer in answers.items():
                try:
                    request = works[index].send(answer)
                except StopIteration as end:
                    results[index] = end.value
                    continue
                if isinstance(request, Search):
                    searches[index] = request
                else:
                    reads[index] = request
            answers = dict(zip(searches, self._search(list(searches.values())), strict=True)) if searches else {}
            if reads:
                answers.update(zip(reads, self._read(list(reads.values())), strict=True))
        return [results[index] for index in range(len(works))]

    def _search(self, searches: list[Search]) -> list[list[Proposal]]:
        tiles = [tile for search in searches for tile in search.tiles]
        found = iter(propose(tiles, self.finder.run, min(search.threshold for search in searches), self.on_gpu))
        return [
            [each for _ in search.tiles for each in next(found) if each.score > search.threshold] for search in searches
        ]

    def _read(self, reads: list[Read]) -> list[Evidence]:
        briefly = [brief for read in reads for brief in read.briefly]
        found = self.classifier.read_cuts([cut for read in reads for cut in read.cuts], briefly)
        spans = pairwise(accumulate((len(read.cuts) for read in reads), initial=0))
        return [Evidence(found.logits[start:end], found.qualities[start:end]) for start, end in spans]
