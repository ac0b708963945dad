"""The networks. Each takes the feeds of `dhn_edge.operators.network_inputs` or of the finder's pyramid, by name."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dhn_edge.model_format.finder_grid import PIXELS_ABREAST
from dhn_edge.model_format.spec import ClassifierSpec, Spec
from dhn_training.nn.layers import ConvBlock, NormalizedConv, bytes_to_features
from dhn_training.nn.paper_networks import SupervisedNetwork, VariationalNetwork

EXPERT = "expert_"  # what the names of the expert's inputs start with, while it is trained beside its classifier
_COLOUR_WIDTH = 16
# Signs differ from grey by 0.02 to 0.3 in rg; this spreads that range over tanh's.
_COLOUR_GAIN = 8


class DenseBlock(ConvBlock):
    """A convolution as large as its input, which runs in int8. As a matrix product it trains five times as fast."""

    def forward(self, features: Tensor) -> Tensor:
        if not self.training:
            return super().forward(features)
        rows, filters = (each.permute(0, 2, 3, 1).flatten(1) for each in (features, self.conv.weight))
        return self.norm(functional.linear(rows, filters)[..., None, None]).relu()


def _layers(inputs: int, joining: int, spec: ClassifierSpec) -> tuple[nn.Sequential, nn.Sequential]:
    """Those down to a quarter of the crop's size, where `joining` more channels come in, and those after."""
    wide = spec.architecture.generation > 1
    if spec.architecture.name != "expert":
        middle, features = (96, 192) if wide else (80, 128)
        first = [ConvBlock(inputs, 32, kernel=4, stride=2), ConvBlock(32, 64 - joining, stride=2)]
        last = [ConvBlock(64, 64), ConvBlock(64, middle, stride=2), ConvBlock(middle, middle)]
    else:
        middle, features = 128, 256 if wide else 160
        first = [ConvBlock(inputs, 32, stride=2), ConvBlock(32, 32), ConvBlock(32, 80 - joining, stride=2)]
        if wide:
            last = [ConvBlock(80, 80), ConvBlock(80, middle, stride=2), ConvBlock(middle, middle)]
        else:
            last = [ConvBlock(80, 64), ConvBlock(64, 64), ConvBlock(64, middle, stride=2)]
    dense = DenseBlock(middle, features, kernel=spec.operators.crop_size // 8, pad=0)
    return nn.Sequential(*first), nn.Sequential(*last, dense, nn.Flatten(), nn.Linear(features, len(spec.outputs)))


class EdgeNetwork(nn.Module):
    """The hybrid classifier: a texture stream and a colour stream, joined at a quarter of the crop's size."""

    def __init__(self, spec: ClassifierSpec):
        super().__init__()
        texture, head = _layers(8, _COLOUR_WIDTH, spec)
        self.texture = texture
        self.colour = NormalizedConv(2, _COLOUR_WIDTH, 3, stride=2, epsilon=0.1)
        # An outline shows best in colour, and only to a filter that sees more than one place.
        reach = spec.architecture.generation - 1
        self.colour_mix = ConvBlock(_COLOUR_WIDTH, _COLOUR_WIDTH, kernel=1 + 2 * reach, pad=reach)
        self.head = head

    def forward(self, lbp: Tensor, rg: Tensor, rg_confidence: Tensor) -> Tensor:
        colour, _ = self.colour(rg, rg_confidence)
        streams = [self.texture(bytes_to_features(lbp)), self.colour_mix(torch.tanh(colour * _COLOUR_GAIN))]
        return self.head(torch.cat(streams, dim=1))


class PlainNetwork(nn.Module):
    """The same layers on raw pixels: the ablation's baseline."""

    def __init__(self, spec: ClassifierSpec):
        super().__init__()
        self.pixels, self.head = _layers(3, 0, spec)

    def forward(self, bgr: Tensor) -> Tensor:
        return self.head(self.pixels(bytes_to_features(bgr)))


class CascadeNetwork(nn.Module):
    """A classifier and its expert, trained side by side. Gives both sets of logits, as (N, 2, outputs)."""

    def __init__(self, first: nn.Module, expert: nn.Module):
        super().__init__()
        self.first, self.expert = first, expert

    def forward(self, **inputs: Tensor) -> Tensor:
        names = [name for name in inputs if not name.startswith(EXPERT)]
        first = self.first(**{name: inputs[name] for name in names})
        return torch.stack([first, self.expert(**{name: inputs[EXPERT + name] for name in names})], dim=1)


class FinderNetwork(nn.Module):
    """For each 8x8 cell: a score, the offset to the sign's centre, and its log width and height, all in cells."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            ConvBlock(3 * PIXELS_ABREAST, 32, kernel=(PIXELS_ABREAST, 1), stride=(PIXELS_ABREAST, 1), pad=0),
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
    if spec.operators.configuration:
        return (SupervisedNetwork if spec.architecture.name == "supervised" else VariationalNetwork)(spec)
    return (PlainNetwork if spec.operators.recipe == "edge-rgb" else EdgeNetwork)(spec)


def last_layer(network: nn.Module) -> nn.Linear:
    """Of a classifier of the edge recipe."""
    *_, layer = network.get_submodule("head").children()
    assert isinstance(layer, nn.Linear)
    return layer


def take_weights(network: nn.Module, spec: Spec, source: nn.Module, source_spec: Spec) -> None:
    """Copy another network's weights. A classifier's outputs are matched by name, and new ones start as the average."""
    weights = source.state_dict()
    if isinstance(spec, ClassifierSpec) and isinstance(source_spec, ClassifierSpec):
        for name in list(weights)[-2:]:  # the last layer's weight and bias
            rows = dict(zip(source_spec.outputs, weights[name], strict=True))
            weights[name] = torch.stack([rows.get(label, weights[name].mean(dim=0)) for label in spec.outputs])
    network.load_state_dict(weights)
