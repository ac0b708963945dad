"""The layers that the networks are made of."""

import torch
from torch import Tensor, nn
from torch.nn import functional

Pair = int | tuple[int, int]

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
    """

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int, epsilon: float, pad: int = 0):
        super().__init__()
        # A shift for each channel pair makes outputs start out as different mixtures of the inputs.
        self.logits = nn.Parameter(
            torch.randn(outputs, inputs, kernel, kernel) + 2 * torch.randn(outputs, inputs, 1, 1)
        )
        self.bias = nn.Parameter(torch.zeros(outputs, 1, 1))
        self.register_buffer("folded", None, persistent=False)
        self.stride, self.pad, self.epsilon = stride, pad, epsilon

    def forward(self, values: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
        """Values (N, C, H, W) and their confidence, with C channels or one, give new values and their confidence."""
        weight = self._positive_weight() if self.folded is None else self.folded
        shared = weight.sum(dim=1, keepdim=True) if confidence.shape[1] == 1 else weight
        support, total = self._convolve(confidence, shared), self._convolve(values * confidence, weight)
        return total / (support + self.epsilon) + self.bias, support

    def fold(self) -> None:
        """Fix the positive weights, for export."""
        self.folded: Tensor | None = self._positive_weight().detach()

    def _convolve(self, maps: Tensor, weight: Tensor) -> Tensor:
        # The output takes the weight's layout, and pools many times faster in this one.
        weight = weight.clone(memory_format=torch.channels_last)
        return functional.conv2d(maps, weight, None, self.stride, self.pad)

    def _positive_weight(self) -> Tensor:
        return self.logits.flatten(1).softmax(dim=1).view(self.logits.shape)


def confidence_pool(values: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
    """Of each 2x2 window, the value at the most confident place, and a quarter of that confidence.

    Places that tie are averaged. They are found by comparison, since TensorRT refuses a max pool that gives indices.
    """
    highest = functional.max_pool2d(confidence, 2)
    chosen = (confidence >= functional.interpolate(highest.detach() * _TIE, scale_factor=2.0)).to(values.dtype)
    return functional.avg_pool2d(values * chosen, 2) / functional.avg_pool2d(chosen, 2), highest / 4


def bytes_to_features(picture: Tensor) -> Tensor:
    """Channels-last bytes to channels-first floats around zero. `dhn_edge.backends.precision` knows this pattern."""
    return ((picture.float() - 128) * (1 / 64)).permute(0, 3, 1, 2)
