"""Halves a float model's file. Weights that half precision holds exactly are stored so, behind a standard Cast."""

import numpy as np

from dhn_edge.model_format.protos import GraphProto, TensorProto, make_node, to_array, to_tensor

_STORED = "/stored"
SMALLEST_HALVED = 1024  # values


def pack(graph: GraphProto) -> None:
    for weight in graph.initializer:
        values = to_array(weight)
        if (
            values.dtype == np.float32
            and values.size >= SMALLEST_HALVED
            and (values.astype(np.float16) == values).all()
        ):
            graph.node.insert(0, make_node("Cast", [weight.name + _STORED], [weight.name], to=TensorProto.FLOAT))
            weight.CopyFrom(to_tensor(values.astype(np.float16), weight.name + _STORED))


def unpack(graph: GraphProto) -> None:
    for node in [node for node in graph.node if node.op_type == "Cast" and node.input[0].endswith(_STORED)]:
        graph.node.remove(node)
    for weight in graph.initializer:
        if weight.name.endswith(_STORED):
            values = to_array(weight).astype(np.float32)
            weight.CopyFrom(to_tensor(values, weight.name.removesuffix(_STORED)))
