"""What speed is measured with: the paper's plain CNN, and a clock that is fair to each contender."""

import time
from collections.abc import Callable, Mapping

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from dhn_edge.backends.onnx_runtime import OnnxRunner

_TURN = 0.05  # seconds


def paper_cnn() -> ModelProto:
    """Table 3 of the paper at 48x48, with batch norm folded away. Random weights are as fast as trained ones."""
    rng = np.random.default_rng(0)
    nodes: list[NodeProto] = []
    weights: list[TensorProto] = []

    def add(op_type: str, *shape: int, **attributes: object) -> None:
        inputs = [f"x{len(nodes)}"]
        for part in (shape, shape[:1]) if shape else ():
            inputs.append(f"w{len(weights)}")
            weights.append(numpy_helper.from_array(rng.normal(0, 0.03, part).astype(np.float32), inputs[-1]))
        nodes.append(helper.make_node(op_type, inputs, [f"x{len(nodes) + 1}"], **attributes))  # type: ignore[arg-type]

    for filters in ((64, 3, 5, 5), (128, 64, 3, 3), (128, 128, 3, 3)):
        add("Conv", *filters)
        add("Relu")
        add("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
    add("Flatten")
    add("Gemm", 128, 2048, transB=1)
    add("Relu")
    add("Gemm", 43, 128, transB=1)
    entry = helper.make_tensor_value_info("x0", TensorProto.FLOAT, ["batch", 3, 48, 48])
    output = helper.make_tensor_value_info(f"x{len(nodes)}", TensorProto.FLOAT, ["batch", 43])
    graph = helper.make_graph(nodes, "paper_cnn", [entry], [output], weights)
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])


def paper_cnn_call(batch: int = 1) -> Callable[[], object]:
    """The baseline of every ratio: float32, the network alone, one thread."""
    runner = OnnxRunner(paper_cnn(), "cpu", threads=1)
    feeds = {"x0": np.random.default_rng(0).random((batch, 3, 48, 48), np.float32)}
    return lambda: runner.run(feeds)


def median_seconds(calls: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The calls take turns, so that a busy moment of the machine slows all of them alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            call()
            turn_ends = time.perf_counter() + _TURN
            while (started := time.perf_counter()) < turn_ends:
                call()
                times[name].append(time.perf_counter() - started)
    return {name: float(np.median(seconds)) for name, seconds in times.items()}
