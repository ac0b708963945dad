"""Classes of one kind, and classes with one number, learn from each other's pictures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from dhn_edge.catalogue import CATALOGUE


class _PlusShared(nn.Module):
    membership: Tensor

    def __init__(self, membership: Tensor, features: int):
        super().__init__()
        self.register_buffer("membership", membership)
        self.shared = nn.Parameter(torch.zeros(membership.shape[1], features))

    def forward(self, own: Tensor) -> Tensor:
        return own + (self.membership @ self.shared).to(own.dtype)


@contextmanager
def shared_weights(layer: nn.Linear, outputs: Sequence[str]) -> Iterator[None]:
    """Within the block, an output's weights are its own plus those of its groups. Afterwards the layer is plain."""
    groups = [_groups_of(label) for label in outputs]
    shared = [group for group, count in Counter(group for own in groups for group in own).items() if count > 1]
    membership = torch.tensor([[float(group in own) for group in shared] for own in groups])
    parametrize.register_parametrization(layer, "weight", _PlusShared(membership, layer.in_features))
    try:
        yield
    finally:
        parametrize.remove_parametrizations(layer, "weight")


def _groups_of(label: str) -> tuple[object, ...]:
    if label not in CATALOGUE:
        return ()
    meaning = CATALOGUE[label].meaning
    return ((meaning.kind, meaning.unit), meaning.value) if meaning.value else ((meaning.kind, meaning.unit),)
