"""Muon for the convolutions and AdamW for the rest. torch's own Muon takes only two-dimensional weights."""

from collections.abc import Iterable
from functools import cache

import torch
from torch import Tensor, nn

from dhn_training.nn.layers import ConvBlock

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_MOMENTUM = 0.9
_MUON_RATE = 0.02


class ConvMuon(torch.optim.Optimizer):
    """Momentum whose update, seen as a matrix with one row for each filter, is made nearly orthogonal."""

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float):
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                momentum = self.state[weight]["momentum"]
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                update = _orthogonalise(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape(weight.shape), alpha=group["lr"])


@cache
def has_fast_bfloat16() -> bool:
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


def _orthogonalise(matrix: Tensor) -> Tensor:
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = (matrix / (matrix.norm() + 1e-7)).to(torch.bfloat16 if has_fast_bfloat16() else torch.float32)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


def build_optimisers(network: nn.Module, steps: int) -> list[torch.optim.Optimizer]:
    filters = [block.conv.weight for block in network.modules() if isinstance(block, ConvBlock)]
    rest = [weight for weight in network.parameters() if all(weight is not other for other in filters)]
    # Weights forget over a fifth of the run, so that a long run takes finer steps.
    decay = min(5 / (_MUON_RATE * steps), 0.03)
    return [ConvMuon(filters, _MUON_RATE, decay), torch.optim.AdamW(rest, lr=4e-3, weight_decay=0.01, fused=True)]
