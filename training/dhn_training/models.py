"""A model to measure or calibrate, whether it is a checkpoint or already exported."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from torch import nn

from dhn_edge.arrays import Bytes, Feeds, Floats
from dhn_edge.backends import Network
from dhn_edge.errors import ModelError
from dhn_edge.files import replacing
from dhn_edge.model_file import BUNDLED, OnnxModel, read_model
from dhn_edge.reading import Evidence, read
from dhn_edge.spec import Calibration, ClassifierSpec
from dhn_edge.verdict import Judge
from dhn_training.checkpoint import Checkpoint
from dhn_training.fitting import run_network


def resolve(path: Path, bundled_name: str) -> Path:
    """On the command line, the word `bundled` stands for the file that ships in the package."""
    return BUNDLED / bundled_name if str(path) == "bundled" else path


@dataclass(frozen=True)
class OpenClassifier:
    spec: ClassifierSpec
    run: Callable[[Feeds], Floats]

    @staticmethod
    def of(spec: ClassifierSpec, network: nn.Module) -> "OpenClassifier":
        return OpenClassifier(spec, lambda feeds: run_network(network, feeds).numpy())

    def read(self, pictures: Sequence[Bytes]) -> Evidence:
        return read(pictures, Judge(self.spec), self.run)


def save_calibration(path: Path, calibration: Calibration, output: Path) -> None:
    """Write the same model, in the same format, with another calibration."""
    if _is_checkpoint(path):
        checkpoint = Checkpoint.load(path)
        assert isinstance(checkpoint.spec, ClassifierSpec)
        replace(checkpoint, spec=replace(checkpoint.spec, calibration=calibration)).save(output)
        return
    model = read_model(path)
    if not isinstance(model, OnnxModel):
        raise ModelError(f"{path} is an engine; calibrate its .onnx file, and build the engine again")
    assert isinstance(model.description.spec, ClassifierSpec)
    description = replace(model.description, spec=replace(model.description.spec, calibration=calibration))
    with replacing(output) as scratch:
        scratch.write_bytes(replace(model, description=description).to_bytes())


def open_classifier(path: Path) -> OpenClassifier:
    if not _is_checkpoint(path):
        network = Network(ClassifierSpec, path, "auto", threads=1)
        return OpenClassifier(network.spec, network.run)
    checkpoint = Checkpoint.load(path)
    if not isinstance(checkpoint.spec, ClassifierSpec):
        raise ModelError(
            f"{path} is a finder; export it, and measure it with `dhn-train evaluate bundled SCENES --finder`"
        )
    return OpenClassifier.of(checkpoint.spec, checkpoint.network)


def _is_checkpoint(path: Path) -> bool:
    return path.suffix not in (".onnx", ".engine")
