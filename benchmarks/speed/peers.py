"""720p scenes against YOLO26n in each of its forms, and our own networks on OpenVINO. All on one thread."""

import importlib.util
import sys
from functools import partial

import cv2
import numpy as np
import onnx
from inputs import SIZES, as_stream, each, print_table

import dhn_edge
from dhn_edge.backends.onnx_runtime import OnnxRunner
from dhn_edge.backends.precision import in_precision
from dhn_edge.cli.timing import mean_seconds, paper_cnn
from dhn_edge.detection.finder import finder_inputs
from dhn_edge.model_format.model_file import BUNDLED, read_model
from dhn_edge.operators import network_inputs

_REFERENCE = "yolo26n 640x384 float32, ONNX Runtime"


def _on_onnx_runtime(graph, inputs):
    return partial(OnnxRunner(graph, "cpu", threads=1).run, inputs)


def _on_openvino(graph, inputs):
    sys.modules["openvino_telemetry"] = None  # in case something else installed it
    import openvino

    core = openvino.Core()
    model = core.read_model(graph.SerializeToString())
    model.reshape({name: list(feed.shape) for name, feed in inputs.items()})
    # Its own choice of precision stands, which is bfloat16 where the processor has that.
    compiled = core.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY"})
    return partial(compiled.create_infer_request().infer, inputs, share_inputs=True, share_outputs=True)


def report(data):
    cv2.setNumThreads(1)
    runtimes = {"ONNX Runtime": _on_onnx_runtime}
    if importlib.util.find_spec("openvino"):
        runtimes["OpenVINO"] = _on_openvino
    scenes, rng = data.scenes(SIZES["720p"]), np.random.default_rng(0)
    pipeline = dhn_edge.Pipeline(backend="cpu")

    networks = {"the paper's CNN float32": (paper_cnn(), {"x0": rng.random((1, 3, 48, 48), np.float32)})}
    for file in sorted(data.yolo.glob("yolo26n_*.onnx")) if data.yolo else ():
        graph = onnx.load(file)
        shape = [side.dim_value for side in graph.graph.input[0].type.tensor_type.shape.dim]
        networks[file.stem.replace("_", " ")] = graph, {"images": rng.random(shape, np.float32)}
    for name, inputs in (
        ("classifier", network_inputs(data.crops[:1], pipeline.classifier.cascade.spec.operators)),
        ("finder", finder_inputs(cv2.resize(scenes[0], (640, 360))[None])),
    ):
        networks[f"our {name} int8"] = in_precision(read_model(BUNDLED / f"{name}.onnx"), "int8", False), inputs

    calls = {
        f"{name}, {runtime}": run(*network) for name, network in networks.items() for runtime, run in runtimes.items()
    }
    ours = {"process": as_stream(pipeline, scenes), "detect": each(scenes, pipeline.detect)}
    large = {name: calls.pop(name) for name in list(calls) if "1280" in name}
    seconds = mean_seconds(calls | ours, rounds=25) | mean_seconds(large, rounds=3)
    print_table(["One thread", "ms"], [(name, f"{1000 * time:.2f}") for name, time in seconds.items()])
    if data.yolo:
        fastest = min(time for name, time in seconds.items() if "yolo" in name)
        print_table(
            ["720p", f"Times {_REFERENCE}", "Times its fastest form"],
            [(name, f"{seconds[_REFERENCE] / seconds[name]:.1f}", f"{fastest / seconds[name]:.1f}") for name in ours],
        )
