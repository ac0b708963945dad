"""ONNX's message classes, and the few ways in which the runtime makes them.

`import onnx` would add a fifth to the start of every program, and 11 MB, for number formats that these models never
hold. So only its generated protobuf module is loaded here. The classes are the same that a later `import onnx` gives.
"""

from collections.abc import Iterable, Sequence
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["GraphProto", "ModelProto", "NodeProto", "TensorProto"]


def _load_messages() -> Any:
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx.onnx_ml_pb2", package.submodule_search_locations)
    if not (spec and spec.loader):
        raise ModuleNotFoundError("No module named 'onnx'", name="onnx")
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto, NodeProto, TensorProto
else:
    GraphProto, ModelProto, NodeProto, TensorProto = map(vars(_load_messages()).get, __all__)

# onnx would write its newest, which ONNX Runtime and TensorRT read only some releases later.
OPSET, IR_VERSION = 18, 9
_DTYPES: dict[int, str] = {
    TensorProto.FLOAT: "float32",
    TensorProto.FLOAT16: "float16",
    TensorProto.UINT8: "uint8",
    TensorProto.INT8: "int8",
    TensorProto.INT32: "int32",
    TensorProto.INT64: "int64",
    TensorProto.BOOL: "bool",
}
_DATA_TYPES = {name: data_type for data_type, name in _DTYPES.items()}


def to_array(tensor: TensorProto) -> NDArray[Any]:
    if not tensor.raw_data or tensor.data_type not in _DTYPES:  # a file that another tool has rewritten
        from onnx import numpy_helper

        return numpy_helper.to_array(tensor)
    return np.frombuffer(tensor.raw_data, _DTYPES[tensor.data_type]).reshape(tuple(tensor.dims))


def to_tensor(values: NDArray[Any], name: str) -> TensorProto:
    return TensorProto(
        name=name, dims=values.shape, data_type=_DATA_TYPES[values.dtype.name], raw_data=values.tobytes()
    )


def make_node(op_type: str, inputs: Sequence[str], outputs: Sequence[str], **attributes: int | list[int]) -> NodeProto:
    node = NodeProto(op_type=op_type, input=inputs, output=outputs)
    for name, value in attributes.items():
        attribute = node.attribute.add(name=name, **{"ints" if isinstance(value, list) else "i": value})
        attribute.type = attribute.INTS if isinstance(value, list) else attribute.INT
    return node


def make_model(nodes: Iterable[NodeProto], weights: dict[str, NDArray[Any]], data_type: int) -> ModelProto:
    """A chain of nodes, from the first one's first input to the last one's output, both of any shape."""
    graph = GraphProto(
        name="chain", node=nodes, initializer=[to_tensor(values, name) for name, values in weights.items()]
    )
    for ends, name in ((graph.input, graph.node[0].input[0]), (graph.output, graph.node[-1].output[0])):
        ends.add(name=name).type.tensor_type.elem_type = data_type
    model = ModelProto(ir_version=IR_VERSION, graph=graph)
    model.opset_import.add(domain="", version=OPSET)
    return model
