"""The networks alone, on one thread: YOLO26n in each of its forms, the paper's CNN and ours, on each runtime."""

import importlib.util
import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import onnx
from inputs import SIZES, print_table

from dhn_edge.backends.onnx_runtime import OnnxRunner
from dhn_edge.backends.precision import in_precision
from dhn_edge.cli.timing import mean_seconds, paper_cnn
from dhn_edge.detection.finder import finder_inputs
from dhn_edge.model_format.model_file import BUNDLED, read_model
from dhn_edge.operators import OperatorSettings, network_inputs

REFERENCE = "yolo26n 640x384 float32, ONNX Runtime"


def _on_onnx_runtime(graph, inputs):
    return partial(OnnxRunner(graph, "cpu", threads=1).run, inputs)


def _on_openvino(graph, inputs):
    sys.modules["openvino_telemetry"] = None  # in case something else installed it
    import openvino

    core = openvino.Core()
    model = core.read_model(graph if isinstance(graph, Path) else graph.SerializeToString())
    model.reshape({name: list(feed.shape) for name, feed in inputs.items()})
    # Its own choice of precision stands, which is bfloat16 where the processor has that.
    compiled = core.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY"})
    return partial(compiled.create_infer_request().infer, inputs, share_inputs=True, share_outputs=True)


def _calls(networks):
    """A network that is given as a path is in OpenVINO's own format."""
    has_openvino = importlib.util.find_spec("openvino")
    calls = {}
    for name, (graph, inputs) in networks.items():
        if not isinstance(graph, Path):
            calls[f"{name}, ONNX Runtime"] = _on_onnx_runtime(graph, inputs)
        if has_openvino:
            calls[f"{name}, OpenVINO"] = _on_openvino(graph, inputs)
    return calls


def yolo_calls(data, size):
    width, height = map(int, size.split("x"))
    inputs = {"images": np.random.default_rng(0).random((1, 3, height, width), np.float32)}
    files = sorted(data.yolo.glob(f"yolo26n_{size}_*")) if data.yolo else ()
    graphs = {file.stem: onnx.load(file) for file in files if file.suffix == ".onnx"}
    graphs |= {file.stem: file for file in files if file.suffix == ".xml"}
    return _calls({name.replace("_", " "): (graph, inputs) for name, graph in graphs.items()})


def report(data):
    cv2.setNumThreads(1)
    crop = np.random.default_rng(0).random((1, 3, 48, 48), np.float32)
    networks = {"the paper's CNN float32": (paper_cnn(), {"x0": crop})}
    for name, inputs in (
        ("classifier", network_inputs(data.crops[:1], OperatorSettings())),
        ("finder", finder_inputs(cv2.resize(data.scenes(SIZES["720p"], 1)[0], (640, 360))[None])),
    ):
        networks[f"our {name} int8"] = in_precision(read_model(BUNDLED / f"{name}.onnx"), "int8", False), inputs
    seconds = mean_seconds(_calls(networks) | yolo_calls(data, "640x384"), rounds=12)
    seconds |= mean_seconds(yolo_calls(data, "1280x736"), rounds=3)
    print_table(["One thread", "ms"], [(name, f"{1000 * time:.2f}") for name, time in seconds.items()])
