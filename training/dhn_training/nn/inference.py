"""Running a network without training it."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from dhn_edge.arrays import Floats, Inputs

type Tensors = dict[str, Tensor]


def run_network(network: nn.Module, inputs: Mapping[str, Any]) -> Tensor:
    """The network's output on the CPU, without gradients."""
    device = next(network.parameters()).device
    with torch.no_grad():
        return network(**{name: torch.as_tensor(feed, device=device) for name, feed in inputs.items()}).float().cpu()


def array_runner(network: nn.Module) -> Callable[[Inputs], Floats]:
    """The network as the runtime's code calls one."""
    return lambda inputs: run_network(network, inputs).numpy()
