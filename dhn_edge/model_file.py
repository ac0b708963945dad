"""Exported models: an ONNX file with its description inside, or a TensorRT engine with its description beside it."""

import base64
import io
import json
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from dhn_edge.arrays import Feeds, Floats
from dhn_edge.errors import ModelError
from dhn_edge.spec import Spec, spec_from_json, spec_to_json

Precision = Literal["fp32", "fp16", "int8"]
TensorRanges = dict[str, tuple[float, float]]

BUNDLED = Path(__file__).parent / "models"
ENGINE_SUFFIX = ".engine"
_LARGEST_FILE = 1 << 30


@dataclass(frozen=True)
class Description:
    spec: Spec
    precision: Precision  # of the stored weights
    ranges: TensorRanges  # of the activations; empty unless export found that int8 keeps the answers
    probe_feeds: Feeds
    probe_output: Floats
    finder: bytes = b""  # the ONNX file of a finder that was taught with this classifier, so that they stay together

    def to_fields(self) -> dict[str, str]:
        probes = io.BytesIO()
        np.savez_compressed(probes, output=self.probe_output, **self.probe_feeds)  # type: ignore[arg-type]
        return {
            "dhn.spec": spec_to_json(self.spec),
            "dhn.precision": self.precision,
            "dhn.ranges": json.dumps(self.ranges),
            "dhn.probes": base64.b64encode(probes.getvalue()).decode(),
            "dhn.finder": base64.b64encode(self.finder).decode(),
        }

    @staticmethod
    def from_fields(fields: dict[str, str], origin: Path) -> "Description":
        if "dhn.spec" not in fields:
            raise ModelError(f"{origin} is not a DHN Edge model: it has no description; make one with dhn-export")
        spec = spec_from_json(fields["dhn.spec"], origin)
        try:
            probes = dict(np.load(io.BytesIO(base64.b64decode(fields["dhn.probes"])), allow_pickle=False))
            output, precision = probes.pop("output"), fields["dhn.precision"]
            if precision not in ("fp32", "fp16", "int8"):
                raise ValueError(f"unknown precision {precision!r}")
            ranges, finder = json.loads(fields["dhn.ranges"]), base64.b64decode(fields["dhn.finder"])
            return Description(spec, precision, ranges, probes, output, finder)  # type: ignore[arg-type]
        except (KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise ModelError(
                f"{origin} has a damaged description ({error}); export it again with dhn-export"
            ) from error


@dataclass(frozen=True)
class OnnxModel:
    path: Path
    description: Description
    graph: onnx.ModelProto

    def to_bytes(self) -> bytes:
        described = onnx.ModelProto()
        described.CopyFrom(self.graph)
        onnx.helper.set_model_props(described, self.description.to_fields())
        return described.SerializeToString()


@dataclass(frozen=True)
class EngineModel:
    path: Path
    description: Description
    built_with: str  # the TensorRT release
    built_for: str  # the GPU

    def description_text(self) -> str:
        return json.dumps(
            {"tensorrt": self.built_with, "gpu": self.built_for, **self.description.to_fields()}, indent=1
        )


def description_path(engine: Path) -> Path:
    return engine.with_name(engine.name + ".json")


def read_model(location: str | os.PathLike[str]) -> OnnxModel | EngineModel:
    path = Path(location)
    if not path.is_file():
        raise ModelError(f"the model {path} does not exist; pass an .onnx or .engine file that dhn-export wrote")
    if path.suffix == ENGINE_SUFFIX or description_path(path).exists():
        return _read_engine(path)
    if path.suffix == ".ckpt":
        raise ModelError(f"{path} is a training checkpoint; run `dhn-export {path}` and pass the .onnx file")
    if path.stat().st_size > _LARGEST_FILE or not os.access(path, os.R_OK):
        raise ModelError(f"{path} is larger than 1 GB or not readable; pass a file that dhn-export wrote")
    return parse_onnx(path.read_bytes(), path)


def parse_onnx(content: bytes, path: Path) -> OnnxModel:
    try:
        graph = onnx.load_model_from_string(content)
    except DecodeError as error:
        raise ModelError(f"{path} is not a readable ONNX model; pass a whole file that dhn-export wrote") from error
    fields = {field.key: field.value for field in graph.metadata_props}
    return OnnxModel(path, Description.from_fields(fields, path), graph)


def _read_engine(path: Path) -> EngineModel:
    beside = description_path(path)
    try:
        fields = json.loads(beside.read_bytes())
        return EngineModel(path, Description.from_fields(fields, beside), fields["tensorrt"], fields["gpu"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(
            f"{beside} is missing or damaged; keep it beside the engine, or run `dhn-export MODEL.onnx --trt`"
        ) from error
