"""The layers that the networks are made of."""

import math
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from dhn_edge.errors import InputError

Pair = int | tuple[int, int]
type Weighted = tuple[Tensor, Tensor]  # values, and their confidence

# Confidences often tie at 1. Without a margin, each back end's rounding would choose another pixel there.
_TIE = 0.996


class ConvBlock(nn.Module):
    """Convolution, batch norm and ReLU. These are the layers that run in int8."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: Pair = 3,
        stride: Pair = 1,
        dilation: int = 1,
        pad: int = 1,
        normalised: bool = True,
    ):
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, pad, dilation, bias=not normalised)
        self.norm: nn.Module = nn.BatchNorm2d(outputs) if normalised else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(self.norm(self.conv(features)), inplace=True)

    def fold(self) -> None:
        """Merge the batch norm into the convolution, for export."""
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv, self.norm = nn.utils.fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()


class NormalizedConv(nn.Module):
    """A convolution in which each pixel counts as much as its confidence (paper, section 3.2).

    The weights are positive by parametrisation and sum to 1 for each output. Where the confidence under the kernel
    falls to `epsilon`, the output shrinks to half, so that a blank region gives zero and not amplified noise.
    The other arguments are `Conv2d`'s. Padding has no confidence, so it does not darken the edge.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Pair | Literal["same", "valid"] = 0,
        dilation: Pair = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        epsilon: float = 1e-4,  # about the smallest that half precision holds
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ):
        super().__init__()
        if in_channels % groups or out_channels % groups:
            raise InputError(f"{in_channels} and {out_channels} channels do not both divide into {groups} groups")
        self.in_channels, self.out_channels, self.kernel_size = in_channels, out_channels, _pair(kernel_size)
        self.stride, self.dilation, self.groups, self.epsilon = _pair(stride), _pair(dilation), groups, epsilon
        self.padding = padding if isinstance(padding, str) else _pair(padding)
        channels = (out_channels, in_channels // groups)
        # A shift for each channel pair makes outputs start out as different mixtures of the inputs.
        self.logits = nn.Parameter(torch.randn(*channels, *self.kernel_size) + 2 * torch.randn(*channels, 1, 1))
        self.bias = nn.Parameter(torch.zeros(out_channels, 1, 1)) if bias else None
        self.register_buffer("folded", None, persistent=False)
        self.to(device=device, dtype=dtype)

    @property
    def weight(self) -> Tensor:
        """The positive weights. It is `logits` that is learnt."""
        return self.logits.flatten(1).softmax(dim=1).view(self.logits.shape)

    def forward(self, values: Tensor | Weighted, confidence: Tensor | None = None) -> Weighted:
        """Values (N, C, H, W) and their confidence, with C channels or one, give new values and their confidence."""
        values, confidence = _unpacked(values, confidence)
        weight = self.weight if self.folded is None else self.folded
        if confidence.shape[-3] == 1:
            support = self._convolve(confidence, weight.sum(dim=1, keepdim=True), 1)
        else:
            support = self._convolve(confidence, weight, self.groups)
        mean = self._convolve(values * confidence, weight, self.groups) / (support + self.epsilon)
        return mean if self.bias is None else mean + self.bias, support

    def fold(self) -> None:
        """Fix the positive weights, for export."""
        self.folded: Tensor | None = self.weight.detach()

    def extra_repr(self) -> str:
        sizes = f"kernel_size={self.kernel_size}, stride={self.stride}, padding={self.padding}"
        return f"{self.in_channels}, {self.out_channels}, {sizes}, epsilon={self.epsilon}"

    def _convolve(self, maps: Tensor, weight: Tensor, groups: int) -> Tensor:
        # The output takes the weight's layout, and pools many times faster in this one.
        weight = weight.clone(memory_format=torch.channels_last)
        return functional.conv2d(maps, weight, None, self.stride, self.padding, self.dilation, groups)


class ConfidencePool(nn.Module):
    """Of each window, the value at the most confident place, and that confidence over the window's area.

    The arguments and the output's size are `MaxPool2d`'s. Places that tie are averaged.
    """

    def __init__(self, kernel_size: Pair = 2, stride: Pair | None = None, padding: Pair = 0):
        super().__init__()
        self.kernel_size, self.stride, self.padding = _pair(kernel_size), _pair(stride or kernel_size), _pair(padding)

    def forward(self, values: Tensor | Weighted, confidence: Tensor | None = None) -> Weighted:
        values, confidence = _unpacked(values, confidence)
        highest = functional.max_pool2d(confidence, self.kernel_size, self.stride, self.padding)
        least = highest.detach() * _TIE
        if self.stride == self.kernel_size and self.padding == (0, 0) and values.ndim == 4:
            pooled = self._of_tiles(values, confidence, least)
        else:
            chosen = (self._windows(confidence, -1) >= least[..., None, None]).to(values.dtype)
            pooled = (self._windows(values, 0) * chosen).sum(dim=(-2, -1)) / chosen.sum(dim=(-2, -1))
        return pooled, highest / math.prod(self.kernel_size)

    def extra_repr(self) -> str:
        return f"kernel_size={self.kernel_size}, stride={self.stride}, padding={self.padding}"

    def _of_tiles(self, values: Tensor, confidence: Tensor, least: Tensor) -> Tensor:
        """Quicker, and in operations that TensorRT takes: it refuses a max pool that gives indices."""
        least = functional.interpolate(least, scale_factor=tuple(map(float, self.kernel_size)))
        if (size := least.shape[2:]) != confidence.shape[2:]:
            values, confidence = (maps[..., : size[0], : size[1]] for maps in (values, confidence))
        chosen = (confidence >= least).to(values.dtype)
        return functional.avg_pool2d(values * chosen, self.kernel_size) / functional.avg_pool2d(
            chosen, self.kernel_size
        )

    def _windows(self, maps: Tensor, filling: float) -> Tensor:
        down, across = self.padding
        padded = functional.pad(maps, (across, across, down, down), value=filling)
        return padded.unfold(-2, self.kernel_size[0], self.stride[0]).unfold(-2, self.kernel_size[1], self.stride[1])


def confidence_pool(values: Tensor, confidence: Tensor) -> Weighted:
    """`ConfidencePool` over 2x2 windows, as the paper has it."""
    return ConfidencePool().forward(values, confidence)


def _unpacked(values: Tensor | Weighted, confidence: Tensor | None) -> Weighted:
    """`nn.Sequential` hands one layer's pair to the next as one argument."""
    if not isinstance(values, Tensor):
        values, confidence = values
    if confidence is None:
        raise InputError("this layer takes values and their confidence; for none, pass torch.ones_like(values)")
    return values, confidence


def _pair(size: Pair) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def bytes_to_features(picture: Tensor) -> Tensor:
    """Channels-last bytes to channels-first floats around zero. `dhn_edge.backends.precision` knows this pattern."""
    return ((picture.float() - 128) * (1 / 64)).permute(0, 3, 1, 2)
