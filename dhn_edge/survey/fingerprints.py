"""Telling whether a recording would be read as it was before, without reading it."""

import hashlib
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from dhn_edge.errors import ModelError
from dhn_edge.model_format.model_file import BUNDLED
from dhn_edge.survey.records import Recording, Settings


def identify_models(model: Path | None, finder: Path | None) -> str:
    """A hash of the models' content, and of the release that runs them."""
    digest = hashlib.sha256(version("dhn-edge").encode())
    for path in (model or BUNDLED / "classifier.onnx", finder or BUNDLED / "finder.onnx"):
        try:
            digest.update(path.read_bytes())
        except OSError as error:
            raise ModelError(f"cannot read the model {path} ({error.strerror}); check the path") from None
    return digest.hexdigest()


def fingerprint(recording: Recording, settings: Settings) -> str:
    parts = sorted(recording.path.iterdir()) if recording.path.is_dir() else [recording.path]
    states = [_state(path) for path in (*parts, recording.log, settings.gps) if path]
    # Where a model lies and what runs it do not change what it reads.
    essentials = replace(settings, model=None, finder=None, backend="auto")
    return hashlib.sha256(ascii((states, essentials)).encode()).hexdigest()


def _state(path: Path) -> tuple[str, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None  # reading it will say why
    return path.name, status.st_size, status.st_mtime_ns
