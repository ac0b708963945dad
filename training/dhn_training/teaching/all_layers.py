"""Learning in every layer, for a network that has seen too few designs to tell a new one from other unknown signs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from dhn_edge.arrays import Bytes
from dhn_edge.model_format.spec import ClassifierSpec
from dhn_edge.operators import network_inputs
from dhn_training.nn.checkpoint import Checkpoint, measure_ranges
from dhn_training.nn.inference import Tensors, run_network
from dhn_training.teaching.last_layer import widened

_RATE = 5e-4
_SHOWN, _KEPT = 24, 96  # in a batch
_KEEPING = 8.0


def taught_throughout(
    base: Checkpoint, shown: Mapping[str, Sequence[Bytes]], kept: Sequence[Bytes], temperature: float, steps: int
) -> Checkpoint:
    """Pictures in `shown` are to get their class, and those in `kept` the answers that they had."""
    student = widened(base, list(shown))
    assert isinstance(base.spec, ClassifierSpec) and isinstance(student.spec, ClassifierSpec)
    outputs, network = student.spec.outputs, student.network
    pictures = [*kept, *(view for views in shown.values() for view in views)]
    inputs = {name: torch.as_tensor(each) for name, each in network_inputs(pictures, base.spec.operators).items()}

    def feeds(rows: Tensor) -> Tensors:
        return {name: each[rows] for name, each in inputs.items()}

    classes = torch.tensor([outputs.index(name) for name, views in shown.items() for _ in views])
    answers = torch.zeros(len(kept), len(outputs))
    before = torch.cat([run_network(base.network, feeds(rows)) for rows in torch.arange(len(kept)).split(_KEPT)])
    answers[:, [outputs.index(name) for name in base.spec.outputs]] = (before / temperature).softmax(dim=1)

    optimiser = torch.optim.Adam(network.parameters(), _RATE)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 10, 1 - step / steps)
        some, others = torch.randint(len(classes), (_SHOWN,)), torch.randint(len(kept), (_KEPT,))
        logits = network(**feeds(torch.cat([some + len(kept), others]))) / temperature
        loss = functional.cross_entropy(logits[:_SHOWN], classes[some])
        (loss + _KEEPING * functional.cross_entropy(logits[_SHOWN:], answers[others])).backward()
        optimiser.step()
        optimiser.zero_grad()
    ranges = measure_ranges(network, (feeds(torch.randint(len(pictures), (128,))) for _ in range(8)))
    return replace(student, ranges=ranges)
