"""What a classifier remembers of its training: the last hidden layer's features for a few pictures of each class.

`teach` protects the old classes with these, and so needs neither the pictures nor the artwork.
"""

from collections.abc import Sequence
from itertools import batched

import torch
from torch import Tensor, nn

from dhn_edge.arrays import Bytes
from dhn_edge.model_format.spec import ClassifierSpec
from dhn_edge.operators import network_inputs
from dhn_training.nn.inference import run_network
from dhn_training.nn.networks import last_layer

_BATCH = 128


def features_of(network: nn.Module, spec: ClassifierSpec, pictures: Sequence[Bytes]) -> Tensor:
    """(N, features): what the last layer turns into logits."""
    layer = last_layer(network)
    seen = [torch.empty(0, layer.in_features)]
    with layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].float().cpu())):
        for batch in batched(pictures, _BATCH, strict=False):
            run_network(network.eval(), network_inputs(batch, spec.operators))
    return torch.cat(seen)


def packed(features: Tensor) -> dict[str, Tensor]:
    """In a byte each. They come out of a ReLU, so none is negative."""
    step = features.amax(dim=1, keepdim=True).clamp(min=1e-6) / 255
    return {"bytes": (features / step).round().to(torch.uint8), "step": step}


def unpacked(fields: dict[str, Tensor]) -> Tensor:
    return fields["bytes"] * fields["step"]
