"""The layers that the networks are made of."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class ConvBlock(nn.Module):
    """Convolution, batch norm and ReLU. These are the layers that run in int8."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1, pad: int = 1):
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, pad, dilation, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(self.norm(self.conv(features)), inplace=True)

    def fold(self) -> None:
        """Merge the batch norm into the convolution, for export."""
        assert isinstance(self.norm, nn.BatchNorm2d)
        self.conv = nn.utils.fuse_conv_bn_eval(self.conv, self.norm)
        self.norm = nn.Identity()


class NormalizedConv(nn.Module):
    """A convolution in which each pixel counts as much as its confidence (paper, section 3.3).

    The weights are positive by parametrisation and sum to 1 for each output. Where the confidence under the kernel
    falls to `epsilon`, the output shrinks to half, so that a blank region gives zero and not amplified noise.
    """

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int, epsilon: float):
        super().__init__()
        # A shift for each channel pair makes outputs start out as different mixtures of the inputs.
        self.logits = nn.Parameter(
            torch.randn(outputs, inputs, kernel, kernel) + 2 * torch.randn(outputs, inputs, 1, 1)
        )
        self.bias = nn.Parameter(torch.zeros(outputs, 1, 1))
        self.stride = stride
        self.epsilon = epsilon

    def forward(self, values: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
        """Values (N, C, H, W) and their confidence (N, 1, H, W) give new values and their confidence."""
        weight = self.logits.flatten(1).softmax(dim=1).view(self.logits.shape)
        support = functional.conv2d(confidence, weight.sum(dim=1, keepdim=True), stride=self.stride)
        total = functional.conv2d(values * confidence, weight, stride=self.stride)
        return total / (support + self.epsilon) + self.bias, support


def bytes_to_features(picture: Tensor) -> Tensor:
    """Channels-last bytes to channels-first floats around zero. `dhn_edge.backends.precision` knows this pattern."""
    return ((picture.float() - 128) * (1 / 64)).permute(0, 3, 1, 2)
