"""The operators' maps of a data set. The paper uses no augmentation, so they are computed once where they fit."""

from collections.abc import Callable, Iterable, Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor

from dhn_edge.arrays import Integers
from dhn_edge.operators import OperatorSettings, network_inputs
from dhn_edge.operators.paper import Configuration
from dhn_training.data.signs import SignPicture
from dhn_training.nn.inference import Tensors
from dhn_training.progress import progress

_BATCH = 256
_MOST_KEPT_PIXELS = 100_000_000  # GTSRB at 48 px has 77 million, and its nine maps then take 1.4 GB


class Maps:
    def __init__(self, signs: Sequence[SignPicture], side: int):
        self.signs, self._side = signs, side
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._kept: dict[str, Tensors] = {}

    def take(self, configuration: Configuration, indices: Integers) -> Tensors:
        inputs: Tensors = {}
        for stream in cast(list[Configuration], configuration.split("+")):
            if len(self.signs) * self._side**2 > _MOST_KEPT_PIXELS:
                inputs |= self._compute(stream, indices)
            else:
                chosen = torch.as_tensor(indices).to(self.device, non_blocking=True)
                inputs |= {name: maps[chosen] for name, maps in self._all(stream).items()}
        return {name: maps.float() for name, maps in inputs.items()}

    def outputs(self, run: Callable[[Integers], Tensor]) -> Tensor:
        """What `run` gives for every picture, in batches of indices."""
        return torch.cat([run(indices) for indices in self._batches()])

    def _all(self, stream: Configuration) -> Tensors:
        if stream not in self._kept:
            kept: Tensors = {}
            for indices in progress(list(self._batches()), f"Computing {stream}"):
                for name, maps in self._compute(stream, indices).items():
                    if name not in kept:
                        kept[name] = maps.new_empty(len(self.signs), *maps.shape[1:])
                    kept[name][indices[0] : indices[-1] + 1] = maps
            self._kept[stream] = kept
        return self._kept[stream]

    def _compute(self, stream: Configuration, indices: Integers) -> Tensors:
        settings = OperatorSettings("paper", self._side, stream)
        inputs = network_inputs([self.signs[index].tight for index in indices], settings)
        return {name: torch.as_tensor(maps).to(self.device).half() for name, maps in inputs.items()}

    def _batches(self) -> Iterable[Integers]:
        return np.split(np.arange(len(self.signs)), range(_BATCH, len(self.signs), _BATCH))
