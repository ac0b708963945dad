"""The networks. Each takes the feeds of `dhn_edge.operators.network_feeds` or of the finder's pyramid, by name."""

import torch
from torch import Tensor, nn

from dhn_edge.spec import ClassifierSpec, Spec
from dhn_training.layers import ConvBlock, NormalizedConv, bytes_to_features

_TEXTURE_WIDTH = 64
_COLOUR_WIDTH = 16
_FEATURES = 160
# Signs differ from grey by 0.02 to 0.3 in rg; this spreads that range over tanh's.
_COLOUR_GAIN = 8


def _first_layers(inputs: int, outputs: int) -> nn.Sequential:
    """From 32x32 to 8x8."""
    return nn.Sequential(ConvBlock(inputs, 32, stride=2), ConvBlock(32, 32), ConvBlock(32, outputs, stride=2))


def _last_layers(outputs: int) -> nn.Sequential:
    return nn.Sequential(
        ConvBlock(_TEXTURE_WIDTH + _COLOUR_WIDTH, 64),
        ConvBlock(64, 64),
        ConvBlock(64, 128, stride=2),
        ConvBlock(128, _FEATURES, kernel=4, pad=0),
        nn.Flatten(),
        nn.Linear(_FEATURES, outputs),
    )


class EdgeNetwork(nn.Module):
    """The hybrid classifier: a texture stream and a colour stream, joined at 8x8."""

    def __init__(self, outputs: int):
        super().__init__()
        self.texture = _first_layers(8, _TEXTURE_WIDTH)
        self.colour = NormalizedConv(2, _COLOUR_WIDTH, kernel=3, stride=2, epsilon=0.1)
        self.colour_mix = ConvBlock(_COLOUR_WIDTH, _COLOUR_WIDTH, kernel=1, pad=0)
        self.head = _last_layers(outputs)

    def forward(self, lbp: Tensor, rg: Tensor, rg_confidence: Tensor) -> Tensor:
        colour, _ = self.colour(rg, rg_confidence)
        streams = [self.texture(bytes_to_features(lbp)), self.colour_mix(torch.tanh(colour * _COLOUR_GAIN))]
        return self.head(torch.cat(streams, dim=1))


class PlainNetwork(nn.Module):
    """The same layers on raw pixels: the ablation's baseline."""

    def __init__(self, outputs: int):
        super().__init__()
        self.pixels = _first_layers(3, _TEXTURE_WIDTH + _COLOUR_WIDTH)
        self.head = _last_layers(outputs)

    def forward(self, bgr: Tensor) -> Tensor:
        return self.head(self.pixels(bytes_to_features(bgr)))


class FinderNetwork(nn.Module):
    """For each 8x8 cell: a score, the offset to the sign's centre, and its log width and height, all in cells."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            ConvBlock(3, 32, kernel=6, stride=4),
            ConvBlock(32, 48, stride=2),
            ConvBlock(48, 48),
            ConvBlock(48, 48, dilation=2, pad=2),
            ConvBlock(48, 48),
        )
        self.cells = nn.Conv2d(48, 5, 1)
        assert self.cells.bias is not None
        # Nearly every cell is empty; starting there keeps the first steps from being spent on learning that.
        nn.init.constant_(self.cells.bias[0], -4.0)

    def forward(self, canvas: Tensor) -> Tensor:
        return self.cells(self.body(bytes_to_features(canvas)))


def build_network(spec: Spec) -> nn.Module:
    if not isinstance(spec, ClassifierSpec):
        return FinderNetwork()
    return (PlainNetwork if spec.operators.recipe == "edge-rgb" else EdgeNetwork)(len(spec.outputs))


def take_weights(network: nn.Module, spec: Spec, source: nn.Module, source_spec: Spec) -> None:
    """Copy another network's weights. A classifier's outputs are matched by name, and new ones start as the average."""
    weights = source.state_dict()
    if isinstance(spec, ClassifierSpec) and isinstance(source_spec, ClassifierSpec):
        for name in list(weights)[-2:]:  # the last layer's weight and bias
            rows = dict(zip(source_spec.outputs, weights[name], strict=True))
            weights[name] = torch.stack([rows.get(label, weights[name].mean(dim=0)) for label in spec.outputs])
    network.load_state_dict(weights)
