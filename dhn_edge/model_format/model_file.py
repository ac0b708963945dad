"""Exported models: an ONNX file with its description inside, or a TensorRT engine with its description beside it."""

import io
import json
import os
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

import msgspec
import numpy as np
from google.protobuf.message import DecodeError

from dhn_edge.arrays import Floats, Inputs
from dhn_edge.errors import ModelError
from dhn_edge.model_format import half_weights
from dhn_edge.model_format.protos import ModelProto
from dhn_edge.model_format.spec import Spec, spec_from_json, spec_to_json

Precision = Literal["fp32", "fp16", "int8"]
Part = Literal["expert", "finder"]
TensorRanges = dict[str, tuple[float, float]]

BUNDLED = Path(__file__).parents[1] / "models"
ENGINE_SUFFIX = ".engine"
_LARGEST_FILE = 1 << 30


class _Fields(msgspec.Struct, rename="dhn.{}".format, omit_defaults=True):
    """A description as it is stored. ONNX metadata holds only text, so the bytes are in base64."""

    spec: str  # JSON, with the format's version
    precision: Precision
    ranges: str  # JSON
    probes: bytes  # a NumPy archive
    expert: bytes | None = None
    finder: bytes | None = None


class _EngineFields(msgspec.Struct):
    """What an engine's description holds beside the `_Fields`."""

    tensorrt: str
    gpu: str


@dataclass(frozen=True)
class Description:
    spec: Spec
    precision: Precision  # of the stored weights
    ranges: TensorRanges  # of the activations; empty unless export found that int8 keeps the answers
    probe_inputs: Inputs
    probe_output: Floats
    # The ONNX files of a classifier's expert, and of a finder that was taught with it, so that they stay together.
    parts: dict[Part, bytes] = field(default_factory=dict)

    def to_fields(self) -> dict[str, str]:
        probes = io.BytesIO()
        np.savez_compressed(probes, output=self.probe_output, **self.probe_inputs)  # type: ignore[arg-type]
        ranges = msgspec.json.encode(self.ranges).decode()
        return msgspec.to_builtins(
            _Fields(spec_to_json(self.spec), self.precision, ranges, probes.getvalue(), **self.parts)
        )

    @staticmethod
    def from_fields(fields: dict[str, Any], origin: Path) -> Description:
        if not isinstance(fields.get("dhn.spec"), str):
            raise ModelError(f"{origin} is not a DHN Edge model: it has no description; make one with dhn-export")
        spec = spec_from_json(fields["dhn.spec"], origin)  # first, since another version may have other fields
        try:
            stored = msgspec.convert(fields, _Fields)
            ranges = msgspec.json.decode(stored.ranges, type=TensorRanges)
            probes = dict(np.load(io.BytesIO(stored.probes), allow_pickle=False))
            output = probes.pop("output")
            parts = {name: content for name in get_args(Part) if (content := getattr(stored, name))}
            return Description(spec, stored.precision, ranges, probes, output, parts)
        except (msgspec.DecodeError, KeyError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ModelError(
                f"{origin} has a damaged description ({error}); export it again with dhn-export"
            ) from error


@dataclass(frozen=True)
class OnnxModel:
    path: Path
    description: Description
    graph: ModelProto

    def to_bytes(self) -> bytes:
        described = ModelProto()
        described.CopyFrom(self.graph)
        half_weights.pack(described.graph)
        for key, value in self.description.to_fields().items():
            described.metadata_props.add(key=key, value=value)
        return described.SerializeToString()


@dataclass(frozen=True)
class EngineModel:
    path: Path
    description: Description
    built_with: str  # the TensorRT release
    built_for: str  # the GPU

    def description_text(self) -> str:
        built = msgspec.to_builtins(_EngineFields(self.built_with, self.built_for))
        return json.dumps(built | self.description.to_fields(), indent=1)


def description_path(engine: Path) -> Path:
    return engine.with_name(engine.name + ".json")


def read_model(location: str | os.PathLike[str]) -> OnnxModel | EngineModel:
    path = Path(location)
    if not path.is_file():
        raise ModelError(f"the model {path} does not exist; pass an .onnx or .engine file that dhn-export wrote")
    if path.suffix == ENGINE_SUFFIX or (path.suffix != ".onnx" and description_path(path).exists()):
        return _read_engine(path)
    if path.suffix == ".ckpt":
        raise ModelError(f"{path} is a training checkpoint; run `dhn-export {path}` and pass the .onnx file")
    if path.stat().st_size > _LARGEST_FILE or not os.access(path, os.R_OK):
        raise ModelError(f"{path} is larger than 1 GB or not readable; pass a file that dhn-export wrote")
    return parse_onnx(path.read_bytes(), path)


def parse_onnx(content: bytes, path: Path) -> OnnxModel:
    try:
        graph = ModelProto.FromString(content)
    except DecodeError as error:
        raise ModelError(f"{path} is not a readable ONNX model; pass a whole file that dhn-export wrote") from error
    fields = {entry.key: entry.value for entry in graph.metadata_props}
    description = Description.from_fields(fields, path)
    del graph.metadata_props[:]
    half_weights.unpack(graph.graph)
    return OnnxModel(path, description, graph)


def _read_engine(path: Path) -> EngineModel:
    beside = description_path(path)
    try:
        fields = json.loads(beside.read_bytes())  # unlike msgspec's, this reader takes what a Windows editor saves
        built = msgspec.convert(fields, _EngineFields)
        return EngineModel(path, Description.from_fields(fields, beside), built.tensorrt, built.gpu)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise ModelError(
            f"{beside} is missing or damaged ({error}); keep it beside the engine, or run `dhn-export MODEL.onnx --trt`"
        ) from error
