"""Training, calibration and evaluation of DHN Edge's networks, and the paper's parts for torch.

It needs the `train` extra. The names below import torch when they are first used, so that `dhn-train` starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dhn_edge.operators.paper import CONFIGURATIONS
    from dhn_training.nn.layers import ConfidencePool, NormalizedConv
    from dhn_training.nn.paper_networks import paper_network
    from dhn_training.nn.transforms import Operators

__all__ = ["CONFIGURATIONS", "ConfidencePool", "NormalizedConv", "Operators", "paper_network"]

_MODULES = {
    "CONFIGURATIONS": "transforms",
    "ConfidencePool": "layers",
    "NormalizedConv": "layers",
    "Operators": "transforms",
    "paper_network": "paper_networks",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.nn.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
