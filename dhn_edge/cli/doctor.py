"""`dhn-edge doctor`."""

import os
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

import cv2
import typer

from dhn_edge.backends import Backend, Network
from dhn_edge.backends.gpu import gpu_name, newest_cuda
from dhn_edge.cli.options import FinderOption, ModelOption
from dhn_edge.errors import DhnError
from dhn_edge.model_format.spec import ClassifierSpec, FinderSpec
from dhn_edge.sources.camera import Camera, read_camera

# The packages of one group write the same files, and pip sees nothing wrong with that. The first is the one to keep.
_RIVALS = (
    ("onnxruntime-gpu", "onnxruntime", "onnxruntime-openvino"),
    ("opencv-python", "opencv-python-headless", "opencv-contrib-python", "opencv-contrib-python-headless"),
)
_OTHER_PACKAGES = ("dhn-edge", "numpy", "onnx", "av", "tensorrt", "tensorrt-rtx", "cuda-bindings", "torch")


@dataclass(frozen=True)
class Finding:
    state: Literal["ok", "absent", "FAULT"]
    text: str


def doctor(model: ModelOption = None, finder: FinderOption = None) -> None:
    """Check the installation, the back ends and the cameras. Each fault comes with its cure."""
    sections = {"Versions": _versions(), "Back ends": _back_ends(model, finder), "Cameras": _cameras()}
    faults = 0
    for title, findings in sections.items():
        print(title)
        for finding in findings:
            print(f"  {finding.state:<7}{finding.text}", flush=True)
            faults += finding.state == "FAULT"
    print(f"{faults} fault(s)")
    if faults:
        raise typer.Exit(1)


def _installed(names: tuple[str, ...]) -> dict[str, str]:
    return {name: found.version for name in names for found in metadata.distributions(name=name)}


def _versions() -> Iterator[Finding]:
    yield Finding("ok", f"Python {platform.python_version()} on {platform.platform()}; OpenCV {cv2.__version__}")
    yield Finding("ok", ", ".join(f"{name} {version}" for name, version in _installed(_OTHER_PACKAGES).items()))
    for group in _RIVALS:
        present = _installed(group)
        listed = " and ".join(f"{name} {version}" for name, version in present.items())
        if len(present) > 1:
            cure = f"pip uninstall -y {' '.join(present)} && pip install {next(iter(present))}"
            yield Finding("FAULT", f"{listed} overwrite each other; run `{cure}`")
        elif present:
            yield Finding("ok", listed)


def _back_ends(model: Path | None, finder: Path | None) -> Iterator[Finding]:
    if gpu_name():
        yield Finding("ok", f"GPU: {gpu_name()}, with a driver for CUDA {newest_cuda()}")
    else:
        yield Finding("absent", "GPU: no NVIDIA GPU and driver")
    backends: tuple[Backend, ...] = ("cpu", "cuda", "tensorrt")
    for backend in backends:
        if backend != "cpu" and not gpu_name():
            yield Finding("absent", f"{backend}: needs an NVIDIA GPU")
            continue
        for kind, path in ((ClassifierSpec, model), (FinderSpec, finder)):
            try:
                network = Network(kind, path, backend, threads=1)  # type: ignore[type-var]
                expert = network.part(ClassifierSpec, "expert") if kind is ClassifierSpec else None
            except DhnError as error:
                yield Finding("FAULT", f"{backend}, {kind.kind}: {error}")
                continue
            checked: list[Network[Any]] = [network, expert] if expert else [network]
            for opened in checked:
                check = f"passed its self-check in {opened.precision}, off by {opened.probe_error:.2%}"
                opened.close()
                yield Finding("ok", f"{backend}, {opened.spec.role}: {check}")


def _cameras() -> Iterator[Finding]:
    is_linux = platform.system() == "Linux"
    numbers = sorted(int(path.name[5:]) for path in Path("/dev").glob("video[0-9]*")) if is_linux else [0]
    if not numbers:
        yield Finding("absent", "no /dev/video* device; plug a camera in, or pass a video file to `dhn-edge run`")
    for number in numbers:
        if is_linux and not os.access(f"/dev/video{number}", os.R_OK | os.W_OK):
            yield Finding(
                "FAULT", f"camera {number} is not yours to open; run `sudo usermod -aG video $USER` and log in again"
            )
            continue
        try:
            width, height = next(read_camera(Camera(number)))().size
        except DhnError:
            yield Finding(
                "absent", f"camera {number} gives no picture: it is in use, or it is a camera's metadata device"
            )
        else:
            yield Finding("ok", f"camera {number} gives {width}x{height}")
