"""A model to measure or calibrate, whether it is a checkpoint or already exported."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dhn_edge.arrays import Bytes, Feeds, Floats
from dhn_edge.backends import Network
from dhn_edge.errors import ModelError
from dhn_edge.files import replacing
from dhn_edge.model_file import BUNDLED, OnnxModel, read_model
from dhn_edge.reading import Evidence, read
from dhn_edge.spec import Calibration, ClassifierSpec
from dhn_training.checkpoint import Checkpoint
from dhn_training.fitting import run_network


def resolve(path: Path, bundled_name: str) -> Path:
    """On the command line, the word `bundled` stands for the file that ships in the package."""
    return BUNDLED / bundled_name if str(path) == "bundled" else path


@dataclass(frozen=True)
class OpenClassifier:
    path: Path
    spec: ClassifierSpec
    run: Callable[[Feeds], Floats]

    def read(self, pictures: Sequence[Bytes]) -> Evidence:
        return read(pictures, self.spec, self.run)

    def save(self, calibration: Calibration, output: Path) -> None:
        """Write the same model, in the same format, with another calibration."""
        spec = replace(self.spec, calibration=calibration)
        if _is_checkpoint(self.path):
            replace(Checkpoint.load(self.path), spec=spec).save(output)
            return
        model = read_model(self.path)
        if not isinstance(model, OnnxModel):
            raise ModelError(f"{self.path} is an engine; calibrate its .onnx file, and build the engine again")
        with replacing(output) as scratch:
            scratch.write_bytes(replace(model, description=replace(model.description, spec=spec)).to_bytes())


def open_classifier(path: Path) -> OpenClassifier:
    if not _is_checkpoint(path):
        network = Network(ClassifierSpec, path, "auto", threads=1)
        return OpenClassifier(path, network.spec, network.run)
    checkpoint = Checkpoint.load(path)
    if not isinstance(checkpoint.spec, ClassifierSpec):
        raise ModelError(
            f"{path} is a finder; export it, and measure it with `dhn-train evaluate bundled SCENES --finder`"
        )
    return OpenClassifier(path, checkpoint.spec, lambda feeds: run_network(checkpoint.network, feeds).numpy())


def _is_checkpoint(path: Path) -> bool:
    return path.suffix not in (".onnx", ".engine")
