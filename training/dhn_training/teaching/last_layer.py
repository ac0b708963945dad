"""Learning the last layer's weights for the taught classes. All other weights stay as they are."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from dhn_edge.model_format.spec import REJECTS, ClassifierSpec
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.nn.networks import build_network, last_layer, take_weights

_RATE = 0.02
_SHOWN, _KEPT = 256, 1024  # in a batch
# How much an old answer that changes counts against a view that is not yet learnt.
_KEEPING = 6.0
_SHRINKAGE = 2e-3
# A lesson has few examples, so other signs of a class lie beside their features and not on them.
_JITTER = 0.5
_ABSENT = -1e4


def widened(base: Checkpoint, names: Sequence[str]) -> Checkpoint:
    """A copy with an output for each name that it lacks. Old class ids stay as they are."""
    old = base.spec
    assert isinstance(old, ClassifierSpec)
    labels = old.labels + tuple(name for name in names if name not in (*old.labels, *REJECTS))
    spec = replace(old, labels=labels, rejects=tuple(name for name in REJECTS if name in (*old.rejects, *names)))
    network = build_network(spec)
    take_weights(network, spec, base.network, old)
    return replace(base, spec=spec, network=network.eval())


def taught(base: Checkpoint, shown: dict[str, Tensor], kept: Tensor, temperature: float, steps: int) -> Checkpoint:
    """Features in `shown` are to get their class, and those in `kept` the answers that they had."""
    student = widened(base, list(shown))
    assert isinstance(base.spec, ClassifierSpec) and isinstance(student.spec, ClassifierSpec)
    outputs, layer = student.spec.outputs, last_layer(student.network).requires_grad_(False)
    rows = [outputs.index(name) for name in shown]
    fixed = [row for row in range(len(outputs)) if row not in rows]
    is_new = torch.tensor([name not in base.spec.outputs for name in shown])

    def logits(features: Tensor) -> Tensor:
        """Those of the taught classes, and last one that stands for all the others."""
        every = layer(features) / temperature
        return torch.column_stack([every[:, rows], every[:, fixed].logsumexp(dim=1)])

    examples = torch.cat(list(shown.values()))
    classes = torch.cat([torch.full((len(own),), index) for index, own in enumerate(shown.values())])
    kept_logits = logits(kept)
    answers = (kept_logits + functional.pad(is_new * _ABSENT, (0, 1))).softmax(dim=1)
    centre, spread = kept.mean(dim=0), kept.std(dim=0) + 0.1 * kept.std()
    change = torch.zeros(len(rows), layer.in_features + 1, requires_grad=True)

    def changed(features: Tensor, before: Tensor) -> Tensor:
        gain = functional.linear((features - centre) / spread, change[:, :-1], 10 * change[:, -1])
        return before + functional.pad(gain, (0, 1))

    optimiser = torch.optim.Adam([change], _RATE)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / steps)
        some, others = torch.randint(len(examples), (_SHOWN,)), torch.randint(len(kept), (_KEPT,))
        views = (examples[some] + _JITTER * spread * torch.randn(_SHOWN, len(spread))).relu()
        loss = len(rows) * functional.cross_entropy(changed(views, logits(views)), classes[some])
        loss += _KEEPING * functional.cross_entropy(changed(kept[others], kept_logits[others]), answers[others])
        (loss + _SHRINKAGE * change[:, :-1].square().sum()).backward()
        optimiser.step()
        optimiser.zero_grad()

    weights = change.detach()[:, :-1] / spread * temperature
    layer.weight[rows] += weights
    layer.bias[rows] += 10 * change.detach()[:, -1] * temperature - weights @ centre
    layer.requires_grad_(True)
    return student
