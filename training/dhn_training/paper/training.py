"""From labelled pictures to a checkpoint of one of the paper's systems."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dhn_edge.errors import InputError
from dhn_edge.model_format.spec import Architecture, ClassifierSpec, Regime
from dhn_edge.operators import OperatorSettings
from dhn_edge.operators.paper import Configuration
from dhn_training.data.labels import CLUSTER_OF, CLUSTERS
from dhn_training.data.signs import SignPicture, labels_of, split_by_track, take_shots
from dhn_training.evaluation.calibration import calibrated
from dhn_training.evaluation.leaks import digest, record
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.nn.paper_networks import CNN_SIZE, VAE_REDUCTION, VAE_SIZE
from dhn_training.paper.maps import Maps
from dhn_training.paper.regimes import BATCH, Supervised, fit_regime, inputs_of
from dhn_training.train.loop import ranges_on_task
from dhn_training.train.run import RunOptions, save_result

EPOCHS = 50
FEW_SHOT_STEPS_PER_EPOCH = 300  # so that 50 epochs make about as many updates as a full run
_VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class System:
    """One cell of the paper's tables. `vae_size` and `width` shrink it for a smaller budget."""

    configuration: Configuration = "rgConf+LBP"
    regime: Regime = "supervised"
    clustered: bool = False
    shots: int | None = None
    vae_size: int = VAE_SIZE
    width: float = 1.0

    def __post_init__(self) -> None:
        if self.vae_size < 1 or self.vae_size % VAE_REDUCTION:
            raise InputError(f"a VAE cannot take crops of {self.vae_size} px; give a multiple of {VAE_REDUCTION}")

    @property
    def crop_size(self) -> int:
        return CNN_SIZE if self.regime == "supervised" else self.vae_size


class PaperData:
    """A data set's split, and its maps, which the systems that are trained on it share."""

    def __init__(self, signs: Sequence[SignPicture], test: Sequence[SignPicture] = ()):
        self.labels, self.digest = labels_of(signs), digest(signs)
        parts = split_by_track(signs, share=_VALIDATION_SHARE)
        train, validation = ([sign for sign in part if sign.label in self.labels] for part in parts)
        self.parts = {"train": train, "validation": validation, "test": test}
        self._maps: dict[tuple[str, int], Maps] = {}

    def maps(self, part: str, system: System) -> Maps:
        return self._maps.setdefault((part, system.crop_size), Maps(self.parts[part], system.crop_size))


def train_system(
    system: System,
    data: PaperData,
    output: Path,
    run: RunOptions,
    few_shot_steps: int = FEW_SHOT_STEPS_PER_EPOCH,
    calibrate: bool = False,
) -> Checkpoint | None:
    """Returns the checkpoint in the process that wrote it: with several devices, only the first does."""
    if system.clustered and (strange := set(data.labels) - set(CLUSTER_OF)):
        raise InputError(f"{min(strange)!r} is in none of the paper's clusters; cluster only GTSRB's classes")
    if system.regime == "generative" and run.devices > 1:
        raise InputError("the generative regime's two stages run on one device; leave --devices out")
    spec = ClassifierSpec(
        tuple(CLUSTERS) if system.clustered else data.labels,
        operators=OperatorSettings("paper", system.crop_size, system.configuration),
        trained_on=data.digest,
        architecture=Architecture(system.regime, system.width),
    )
    train, validation = data.maps("train", system), data.maps("validation", system)
    steps = math.ceil(len(train.signs) / BATCH)
    if system.shots:
        train, steps = Maps(take_shots(train.signs, system.shots, run.seed), system.crop_size), few_shot_steps
    network = run.starting_network(spec)
    if not fit_regime(
        network, spec, train, validation, run.settings(output, EPOCHS, steps, f"{system}, {data.digest}")
    ):
        return None
    ranges = ranges_on_task(network, Supervised(spec, train, validation, inputs_of(spec)), run.seed)
    learnt = record(train.signs, earlier=Checkpoint.load(run.start_from).spec if run.start_from else None)
    checkpoint = Checkpoint(replace(spec, learnt=learnt), network, ranges)
    if calibrate:
        checkpoint = calibrated(checkpoint, data.parts["validation"])
    save_result(checkpoint, output)
    return checkpoint
