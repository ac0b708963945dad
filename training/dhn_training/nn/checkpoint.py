"""The checkpoint format: weights, the model's description and its activation ranges, with no pickled code."""

import io
import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from dhn_edge.arrays import Inputs
from dhn_edge.errors import ModelError
from dhn_edge.files import replacing
from dhn_edge.model_format.model_file import Part
from dhn_edge.model_format.spec import Spec, spec_from_json, spec_to_json
from dhn_training.nn.inference import Tensors, run_network
from dhn_training.nn.layers import ConvBlock
from dhn_training.nn.memory import packed, unpacked
from dhn_training.nn.networks import build_network

# For each block, by name: the lowest and highest value of its input, and the highest of its output.
BlockRanges = dict[str, tuple[float, float, float]]

# What torch raises for a file that is cut off, or is something else.
DAMAGE = (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError, OSError)
_CLIPPED_SHARE = 1e-5


@dataclass(frozen=True)
class Checkpoint:
    spec: Spec
    network: nn.Module
    ranges: BlockRanges
    finder: Checkpoint | None = None  # one that was taught with this classifier
    expert: Checkpoint | None = None  # a larger classifier for the crops that this one doubts
    memory: Tensor | None = None  # features of every class, by which `teach` protects them

    @property
    def parts(self) -> dict[Part, Checkpoint]:
        parts: dict[Part, Checkpoint | None] = {"finder": self.finder, "expert": self.expert}
        return {name: part for name, part in parts.items() if part}

    def save(self, path: Path) -> None:
        save_tensors(self._to_fields(), path)

    def as_saved(self) -> Checkpoint:
        """A copy whose weights are rounded as the file's will be."""
        return Checkpoint._from_fields(self._to_fields(), Path())

    @staticmethod
    def load(path: Path) -> Checkpoint:
        if not path.is_file():
            raise ModelError(f"{path} does not exist; pass a checkpoint that dhn-train wrote")
        try:
            return Checkpoint._from_fields(torch.load(path, map_location="cpu", weights_only=True), path)
        except DAMAGE as error:
            raise ModelError(f"{path} is not a DHN Edge checkpoint; pass a .ckpt that dhn-train wrote") from error

    def _to_fields(self) -> dict[str, Any]:
        # Filters are nearly all of the file, and lose nothing in half precision. Batch statistics could overflow.
        weights = {
            name: tensor.half().contiguous() if tensor.ndim > 1 else tensor
            for name, tensor in self.network.state_dict().items()
        }
        parts = {name: part._to_fields() for name, part in self.parts.items()}
        memory = {} if self.memory is None else {"memory": packed(self.memory)}
        return {"spec": spec_to_json(self.spec), "weights": weights, "ranges": self.ranges, "parts": parts} | memory

    @staticmethod
    def _from_fields(saved: dict[str, Any], path: Path) -> Checkpoint:
        spec = spec_from_json(saved["spec"], path)
        network = build_network(spec)
        network.load_state_dict(saved["weights"])
        parts = {name: Checkpoint._from_fields(part, path) for name, part in saved["parts"].items()}
        memory = unpacked(saved["memory"]) if "memory" in saved else None
        return Checkpoint(spec, network.eval(), saved["ranges"], memory=memory, **parts)


def save_tensors(fields: dict[str, Any], path: Path) -> None:
    """Whole or not at all. It goes through memory, since torch reports a full disk as an obscure `RuntimeError`."""
    torch.save(fields, content := io.BytesIO())
    with replacing(path) as scratch:
        scratch.write_bytes(content.getbuffer())


def measure_ranges(network: nn.Module, batches: Iterable[Inputs | Tensors]) -> BlockRanges:
    """The values that each block meets, but for the rarest, averaged over the batches."""
    blocks = {block: name for name, block in network.named_modules() if isinstance(block, ConvBlock)}
    seen: dict[str, list[tuple[float, float, float]]] = {name: [] for name in blocks.values()}

    def record(block: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        assert isinstance(block, ConvBlock)
        seen[blocks[block]].append((-_nearly_highest(-inputs[0]), _nearly_highest(inputs[0]), _nearly_highest(output)))

    hooks = [block.register_forward_hook(record) for block in blocks]
    for inputs in batches:
        run_network(network.eval(), inputs)
    for hook in hooks:
        hook.remove()
    return {name: tuple(torch.tensor(values).mean(dim=0).tolist()) for name, values in seen.items()}


def _nearly_highest(values: Tensor) -> float:
    return float(values.flatten().topk(1 + int(values.numel() * _CLIPPED_SHARE)).values[-1])
