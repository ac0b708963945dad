"""What speed is measured with: the paper's plain CNN, and a clock that is fair to each contender."""

import time
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

from dhn_edge.arrays import Inputs
from dhn_edge.backends.onnx_runtime import OnnxRunner
from dhn_edge.model_format.protos import ModelProto, NodeProto, TensorProto, make_model, make_node

Name = TypeVar("Name")

_TURN = 0.05  # seconds


def paper_cnn() -> ModelProto:
    """Table 3 of the paper at 48x48, with batch norm folded away. Random weights are as fast as trained ones."""
    rng = np.random.default_rng(0)
    nodes: list[NodeProto] = []
    weights: Inputs = {}

    def add(op_type: str, *shape: int, **attributes: int | list[int]) -> None:
        inputs = [f"x{len(nodes)}"]
        for part in (shape, shape[:1]) if shape else ():
            inputs.append(name := f"w{len(weights)}")
            weights[name] = rng.normal(0, 0.03, part).astype(np.float32)
        nodes.append(make_node(op_type, inputs, [f"x{len(nodes) + 1}"], **attributes))

    for filters in ((64, 3, 5, 5), (128, 64, 3, 3), (128, 128, 3, 3)):
        add("Conv", *filters)
        add("Relu")
        add("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
    add("Flatten")
    add("Gemm", 128, 2048, transB=1)
    add("Relu")
    add("Gemm", 43, 128, transB=1)
    model = make_model(nodes, weights, TensorProto.FLOAT)
    # ONNX Runtime chooses its fastest kernels only where it knows the shape.
    sides = model.graph.input[0].type.tensor_type.shape.dim
    sides.add(dim_param="batch")
    for side in (3, 48, 48):
        sides.add(dim_value=side)
    return model


def paper_cnn_call(batch: int = 1) -> Callable[[], object]:
    """The baseline of every ratio: float32, the network alone, one thread."""
    runner = OnnxRunner(paper_cnn(), "cpu", threads=1)
    inputs = {"x0": np.random.default_rng(0).random((batch, 3, 48, 48), np.float32)}
    return lambda: runner.run(inputs)


def mean_seconds[Name](calls: Mapping[Name, Callable[[], object]], rounds: int) -> dict[Name, float]:
    """The calls take turns, so that a busy moment of the machine slows all of them alike.

    Each figure is the median, over the turns, of a turn's mean. So slow inputs count, and interruptions do not.
    """
    means: dict[Name, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            call()
            started, count, elapsed = time.perf_counter(), 0, 0.0
            while elapsed < _TURN:
                call()
                count, elapsed = count + 1, time.perf_counter() - started
            means[name].append(elapsed / count)
    return {name: float(np.median(seconds)) for name, seconds in means.items()}
