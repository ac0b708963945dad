"""Table 3 and appendix C.5: one encoder for each operator, and a classifier on their joined outputs."""

from itertools import pairwise
from typing import get_args

import torch
from torch import Tensor, nn
from torch.nn import functional

from dhn_edge.errors import InputError
from dhn_edge.model_format.spec import Architecture, ClassifierSpec, Regime
from dhn_edge.operators import OperatorSettings
from dhn_edge.operators.paper import CHANNELS, Configuration, streams_of
from dhn_training.nn.layers import ConvBlock, NormalizedConv, confidence_pool
from dhn_training.nn.transforms import checked_configuration

CNN_SIZE = 48
VAE_SIZE = 128
VAE_REDUCTION = 32  # five halvings
LATENT = 128
_CNN_LAYERS = ((64, 5), (128, 3), (128, 3))  # channels and kernel
_CNN_CELLS = 4 * 4
_VAE_CHANNELS = (128, 256, 512, 512, 1024)
_NORMALIZED_LAYERS = 2
_DROPOUT = 0.25


class _Encoder(nn.Module):
    """With a confidence, the first two layers are normalized convolutions, with no batch norm or ReLU."""

    def __init__(self, normalized: list[NormalizedConv], pools: bool, rest: list[nn.Module]):
        super().__init__()
        self.normalized, self.pools, self.rest = nn.ModuleList(normalized), pools, nn.Sequential(*rest)

    def forward(self, values: Tensor, confidence: Tensor | None) -> Tensor:
        for layer in self.normalized:
            weighted = layer(values, confidence)
            values, confidence = confidence_pool(*weighted) if self.pools else weighted
        return self.rest(values)


class _PaperNetwork(nn.Module):
    encoders: nn.ModuleDict
    head: nn.Module

    def forward(
        self,
        rgb: Tensor | None = None,
        rg: Tensor | None = None,
        rg_confidence: Tensor | None = None,
        lbp: Tensor | None = None,
        lbp_confidence: Tensor | None = None,
    ) -> Tensor:
        # The inputs are spelt out, since the ONNX exporter takes their names and free sizes from this signature.
        inputs = {"rgb": rgb, "rg": rg, "rg_confidence": rg_confidence, "lbp": lbp, "lbp_confidence": lbp_confidence}
        return self.head(self.features(**inputs))

    def features(self, **inputs: Tensor | None) -> Tensor:
        return torch.cat(self._encode(inputs), dim=1)

    def _encode(self, inputs: dict[str, Tensor | None]) -> list[Tensor]:
        return [encoder(inputs[name], inputs.get(f"{name}_confidence")) for name, encoder in self.encoders.items()]

    def _initialise(self) -> None:
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")


class SupervisedNetwork(_PaperNetwork):
    def __init__(self, spec: ClassifierSpec):
        super().__init__()
        layers = [(_narrowed(channels, spec), kernel) for channels, kernel in _CNN_LAYERS]
        self.encoders = nn.ModuleDict()
        for name, with_confidence in _streams(spec).items():
            normalized: list[NormalizedConv] = []
            rest: list[nn.Module] = []
            for depth, ((inputs, _), (outputs, kernel)) in enumerate(pairwise([(CHANNELS[name], 0), *layers])):
                if with_confidence and depth < _NORMALIZED_LAYERS:
                    normalized.append(NormalizedConv(inputs, outputs, kernel))
                else:
                    rest += [ConvBlock(inputs, outputs, kernel, pad=0), nn.MaxPool2d(2)]
            self.encoders[name] = _Encoder(normalized, True, [*rest, nn.Flatten()])
        self.head = _perceptron(len(self.encoders) * layers[-1][0] * _CNN_CELLS, len(spec.outputs))
        self._initialise()


class VariationalNetwork(_PaperNetwork):
    """Each encoder gives a mean and a log variance. It classifies from the means; the decoder serves training only."""

    def __init__(self, spec: ClassifierSpec):
        super().__init__()
        joint = spec.architecture.name == "joint"
        widths = [_narrowed(channels, spec) for channels in _VAE_CHANNELS]
        side = spec.operators.crop_size // VAE_REDUCTION
        self.encoders = nn.ModuleDict()
        for name, with_confidence in _streams(spec).items():
            pairs = list(pairwise([CHANNELS[name], *widths]))
            count = _NORMALIZED_LAYERS if with_confidence else 0
            normalized = [NormalizedConv(*pair, 3, stride=2, padding=1) for pair in pairs[:count]]
            blocks = [ConvBlock(*pair, stride=2, normalised=joint) for pair in pairs[count:]]
            latent = nn.Linear(widths[-1] * side**2, 2 * LATENT)
            self.encoders[name] = _Encoder(normalized, False, [*blocks, nn.Flatten(), latent])

        latents = len(self.encoders) * LATENT
        self.decoder = nn.Sequential(nn.Linear(latents, widths[-1] * side**2), nn.Unflatten(1, (-1, side, side)))
        for inputs, outputs in pairwise([*reversed(widths), CHANNELS["rgb"]]):
            self.decoder.append(nn.BatchNorm2d(inputs) if joint else nn.Identity()).append(nn.ReLU())
            self.decoder.append(nn.ConvTranspose2d(inputs, outputs, 3, stride=2, padding=1, output_padding=1))
        self.head = _perceptron(latents, len(spec.outputs)) if joint else nn.Linear(latents, len(spec.outputs))
        self._initialise()

    def features(self, **inputs: Tensor | None) -> Tensor:
        return torch.cat([encoded[:, :LATENT] for encoded in self._encode(inputs)], dim=1)

    def autoencode(self, target: Tensor, **inputs: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """For each picture: the logits, the summed binary cross-entropy against `target`, and the summed KL."""
        mean, log_variance = torch.stack(self._encode(inputs), dim=1).float().split(LATENT, dim=2)
        mean, log_variance = mean.flatten(1), log_variance.flatten(1).clamp(max=10)
        latent = mean + torch.randn_like(mean) * (log_variance / 2).exp() if self.training else mean
        errors = functional.binary_cross_entropy_with_logits(
            self.decoder(latent).float(), target.float(), reduction="none"
        )
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1) / 2
        return self.head(latent), errors.flatten(1).sum(dim=1), divergence


def paper_network(
    configuration: Configuration, classes: int, regime: Regime = "supervised", width: float = 1.0
) -> SupervisedNetwork | VariationalNetwork:
    """An untrained network of the paper. `network(**maps)` gives logits, for a batch of `Operators`' maps.

    The supervised one takes 48 px, and the two VAEs 128 px. `width` scales the channels.
    """
    if regime not in get_args(Regime):
        raise InputError(f"the paper has no regime {regime!r}; choose from {', '.join(get_args(Regime))}")
    size = CNN_SIZE if regime == "supervised" else VAE_SIZE
    operators = OperatorSettings("paper", size, checked_configuration(configuration))
    spec = ClassifierSpec(
        tuple(map(str, range(classes))), operators=operators, architecture=Architecture(regime, width)
    )
    return SupervisedNetwork(spec) if regime == "supervised" else VariationalNetwork(spec)


def _streams(spec: ClassifierSpec) -> dict[str, bool]:
    assert spec.operators.configuration
    return streams_of(spec.operators.configuration)


def _narrowed(channels: int, spec: ClassifierSpec) -> int:
    return max(2, round(channels * spec.architecture.width))


def _perceptron(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Dropout(_DROPOUT), nn.Linear(inputs, 128), nn.ReLU(), nn.Dropout(_DROPOUT), nn.Linear(128, outputs)
    )
