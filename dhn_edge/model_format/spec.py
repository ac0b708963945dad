"""What a model says about itself. This travels in the checkpoint, in the ONNX file and beside the engine."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import msgspec

from dhn_edge.errors import ModelError
from dhn_edge.operators import OperatorSettings

FORMAT_VERSION = 2
OTHER_SIGN = "other_sign"
NOT_A_SIGN = "not_a_sign"
BOARD = "board"  # a rectangle with words or symbols that have no class: a street name, directions, an unread plate
REJECTS = (OTHER_SIGN, NOT_A_SIGN, BOARD)

Regime = Literal["supervised", "generative", "joint"]


@dataclass(frozen=True)
class Architecture:
    """Which layers a classifier's checkpoint fills. The regimes are the paper's; `width` narrows its VAE."""

    name: Literal["edge", "expert"] | Regime = "edge"
    width: float = 1.0
    generation: Literal[1, 2] = 1  # of the edge recipe's layers; the second is wider, for hundreds of classes


@dataclass(frozen=True)
class ErrorBound:
    """What labelled data showed at a threshold. A track counts as wrong if any of its accepted frames is."""

    threshold: float
    accepted_tracks: int
    wrong_tracks: int
    max_error: float  # upper bound, at 95% confidence, on the share of accepted tracks that are wrong
    flagged_share: float  # of crops


@dataclass(frozen=True)
class Calibration:
    """Logits are divided by `temperature`, and a label is accepted from a confidence of `threshold`."""

    temperature: float = 1.0
    threshold: float = 0.95
    bound: ErrorBound | None = None


@dataclass(frozen=True)
class ClassifierSpec:
    """The network has one output for each label, and then one for each of `rejects`."""

    kind: ClassVar[str] = "classifier"
    labels: tuple[str, ...]
    rejects: tuple[str, ...] = ()
    operators: OperatorSettings = field(default_factory=OperatorSettings)
    calibration: Calibration = field(default_factory=Calibration)
    trained_on: str = ""  # a digest of the data set, by which calibration knows to use only its held-out tracks
    architecture: Architecture = field(default_factory=Architecture)
    learnt: str = ""  # a record of the pictures that it learnt from, by which they are known in another data set

    @property
    def role(self) -> str:
        return "expert" if self.architecture.name == "expert" else self.kind

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.labels + self.rejects


@dataclass(frozen=True)
class FinderSpec:
    """A cell of the finder's map proposes its box from a score of `threshold`."""

    kind: ClassVar[str] = "finder"
    role: ClassVar[str] = kind
    threshold: float = 0.3
    learnt: str = ""  # as a classifier's


Spec = ClassifierSpec | FinderSpec


def spec_to_json(spec: Spec) -> str:
    fields = {"format_version": FORMAT_VERSION, "kind": spec.kind, **msgspec.to_builtins(spec)}
    return msgspec.json.encode(fields).decode()


def spec_from_json(text: str, origin: object) -> Spec:
    """Read a description. `origin` names its file in errors."""
    try:
        fields = msgspec.json.decode(text, type=dict[str, Any])
        if (version := fields["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise ModelError(
                f"{origin} has format version {version} and this release reads up to {FORMAT_VERSION}; upgrade dhn-edge"
            )
        if fields["kind"] == FinderSpec.kind:
            return msgspec.convert(fields, FinderSpec)
        return msgspec.convert(fields, ClassifierSpec)
    except (msgspec.MsgspecError, KeyError, TypeError) as error:
        raise ModelError(f"{origin} has a damaged description ({error}); export it again with dhn-export") from error
