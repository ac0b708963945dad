"""The paper's operators, as a transform in torchvision's style."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dhn_edge.arrays import Bytes
from dhn_edge.errors import InputError
from dhn_edge.imaging.crops import resize_crops
from dhn_edge.imaging.images import ColorOrder, Picture, to_bgr
from dhn_edge.operators import paper
from dhn_edge.operators.paper import CONFIGURATIONS

_OVERSHOOT = 0.25  # past 0-1, which bicubic resizing can give


class Operators(nn.Module):
    """Turns a picture into a configuration's maps: a dict of float tensors (channels, height, width).

    It takes a PIL image, a path, an array (height, width, channels) whose order is `color`, or an RGB tensor
    (channels, height, width). A tensor with a batch dimension gives maps with one. Floats are in 0-1. With `size`,
    the picture is first resized to that square. The maps are computed on the CPU, and have no gradient.
    """

    def __init__(
        self, configuration: paper.Configuration = "rgConf+LBP", size: int | None = None, color: ColorOrder = "rgb"
    ):
        super().__init__()
        if not (size is None or (isinstance(size, int) and size > 0)):
            raise InputError(f"size is {size!r}; pass the side of a square in pixels, or resize the picture first")
        self.configuration, self.size, self.color = checked_configuration(configuration), size, color

    def forward(self, picture: Picture | Tensor) -> dict[str, Tensor]:
        if isinstance(picture, Tensor):
            pictures, device, is_batch = _from_tensor(picture), picture.device, picture.ndim == 4
        else:
            picture = _from_floats(picture) if isinstance(picture, np.ndarray) else picture
            pictures, device, is_batch = [to_bgr(picture, self.color)], torch.device("cpu"), False
        maps = paper.inputs(resize_crops(pictures, self.size) if self.size else np.stack(pictures), self.configuration)
        return {
            name: torch.as_tensor(each if is_batch else each[0], dtype=torch.float32, device=device)
            for name, each in maps.items()
        }

    def extra_repr(self) -> str:
        return f"{self.configuration!r}, size={self.size}"


def checked_configuration(name: paper.Configuration) -> paper.Configuration:
    if name not in CONFIGURATIONS:
        raise InputError(f"the paper has no configuration {name!r}; choose from {', '.join(CONFIGURATIONS)}")
    return name


def _from_tensor(tensor: Tensor) -> list[Bytes]:
    if tensor.ndim not in (3, 4) or tensor.shape[-3] not in (1, 3, 4) or not tensor.numel():
        raise InputError(f"the tensor has shape {tuple(tensor.shape)}; pass (channels, height, width), or a batch")
    tensor = tensor.detach().cpu().reshape(-1, *tensor.shape[-3:]).permute(0, 2, 3, 1)
    pictures = _from_floats((tensor.float() if tensor.is_floating_point() else tensor).contiguous().numpy())
    return [to_bgr(picture, "rgb") for picture in pictures]


def _from_floats(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind != "f" or not array.size:
        return array
    if not (array.min() >= -_OVERSHOOT and array.max() <= 1 + _OVERSHOOT):
        raise InputError(
            f"the floats run from {array.min():g} to {array.max():g}, and the operators take them in 0-1; "
            "leave out Normalize, or divide by 255"
        )
    return np.rint(array.clip(0, 1) * 255).astype(np.uint8)
