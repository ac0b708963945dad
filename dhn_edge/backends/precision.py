"""Deriving a back end's form of a network from the float weights and activation ranges in its file.

TensorRT 11 takes its precision from the graph alone, and accepts only symmetric int8. ONNX Runtime's CPU kernels are
at their fastest only with unsigned activations. So no one quantised file serves both.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dhn_edge.arrays import Floats
from dhn_edge.backends.onnx_runtime import largest_int8_weight
from dhn_edge.errors import ModelError
from dhn_edge.model_format.model_file import OnnxModel, Precision, TensorRanges
from dhn_edge.model_format.protos import GraphProto, ModelProto, NodeProto, TensorProto, make_node, to_array, to_tensor

_RESTORED = "/restored"
_BYTE_INPUT_STEPS = ["Cast", "Sub", "Mul", "Transpose"]


def in_precision(model: OnnxModel, precision: Precision, symmetric: bool) -> ModelProto:
    stored = model.description.precision
    if precision == stored and (stored != "int8" or symmetric):
        return model.graph
    if precision not in precisions_of(model):
        cause = "has no int8 activation ranges" if stored == "fp32" else f"holds {stored} weights"
        raise ModelError(
            f"{model.path} {cause}, so it cannot give {precision}; run `dhn-export MODEL.ckpt --precision {precision}`"
        )
    graph = _Graph(model.graph)
    if stored == "int8":
        graph.remove_quantisation()
    if precision == "fp16":
        graph.to_half()
    else:
        graph.quantise(model.description.ranges, symmetric)
    return graph.build()


def precisions_of(model: OnnxModel) -> tuple[Precision, ...]:
    if model.description.precision != "fp32":
        return (model.description.precision,)
    return ("fp32", "fp16", "int8") if model.description.ranges else ("fp32", "fp16")


def _rounded_to_the_same_sum(filters: Floats) -> Floats:
    """Each filter's rounding errors cancel. Its inputs are all much alike, so their sum would be a bias."""
    rows = filters.reshape(len(filters), -1)
    whole = np.floor(rows)
    fractions = rows - whole
    rounded_up = np.rint(fractions.sum(axis=1, keepdims=True)).astype(int)
    falling = np.pad(np.sort(fractions)[:, ::-1], ((0, 0), (0, 1)))
    return (whole + (fractions > np.take_along_axis(falling, rounded_up, axis=1))).reshape(filters.shape)


class _Graph:
    """A copy of a model's nodes and weights, to rewrite."""

    def __init__(self, model: ModelProto):
        self.model = ModelProto()
        self.model.CopyFrom(model)
        self.nodes = list(self.model.graph.node)
        self.weights = {weight.name: to_array(weight) for weight in model.graph.initializer}

    def build(self) -> ModelProto:
        old = self.model.graph
        used = {name for node in self.nodes for name in node.input}
        weights = [to_tensor(weight, name) for name, weight in self.weights.items() if name in used]
        graph = GraphProto(name=old.name, node=self.nodes, input=old.input, output=old.output, initializer=weights)
        return ModelProto(ir_version=self.model.ir_version, opset_import=self.model.opset_import, graph=graph)

    def to_half(self) -> None:
        """Inputs and the output keep their types, so that every precision is called alike."""
        scales = {node.input[2] for node in self.nodes if node.op_type == "Resize"}  # these must stay float
        halved = {name for name, weight in self.weights.items() if weight.dtype == np.float32} - scales
        self.weights |= {name: self.weights[name].astype(np.float16) for name in halved}
        for node in self.nodes:
            for attribute in node.attribute:
                if node.op_type == "Cast" and attribute.name == "to" and attribute.i == TensorProto.FLOAT:
                    attribute.i = TensorProto.FLOAT16
        for entry in self.model.graph.input:
            if entry.type.tensor_type.elem_type == TensorProto.FLOAT:
                self._rename_inputs(entry.name, entry.name + "/half")
                self.nodes.insert(0, make_node("Cast", [entry.name], [entry.name + "/half"], to=TensorProto.FLOAT16))
        output = self.model.graph.output[0].name
        self._producer(output).output[0] = output + "/half"
        self.nodes.append(make_node("Cast", [output + "/half"], [output], to=TensorProto.FLOAT))

    def quantise(self, ranges: TensorRanges, symmetric: bool) -> None:
        steps = {} if symmetric else self._take_bytes_as_they_are()
        for tensor, (low, high) in ranges.items():
            if tensor not in steps:
                steps[tensor] = self._quantise_activation(tensor, min(low, 0), max(high, 1e-6), symmetric)
        # A convolution whose output stays in float would only have its weights restored on every run.
        quantised = {node.input[0] for node in self.nodes if node.op_type == "Relu" and node.output[0] in ranges}
        for conv in [node for node in self.nodes if node.op_type == "Conv" and node.output[0] in quantised]:
            self._quantise_weights(conv, None if symmetric else steps[conv.input[0].removesuffix(_RESTORED)])
        # With hundreds of classes, a last layer in float would push the network out of the processor's cache.
        last = self.nodes[-1]
        if (
            not symmetric
            and last.op_type == "Gemm"
            and any(each.name == "transB" and each.i for each in last.attribute)
        ):
            flattening = self._producer(last.input[0])
            if flattening.op_type == "Reshape" and (step := steps.get(flattening.input[0].removesuffix(_RESTORED))):
                self._quantise_weights(last, step)

    def remove_quantisation(self) -> None:
        """Quantising again gives back the same 8-bit weights."""
        for node in self.nodes:
            if node.op_type == "DequantizeLinear":
                original = node.output[0].removesuffix(_RESTORED)
                if node.input[0] in self.weights:
                    self.weights[original] = (
                        self.weights[node.input[0]] * self.weights[node.input[1]][:, None, None, None]
                    )
                self._rename_inputs(node.output[0], original)
        self.nodes = [node for node in self.nodes if node.op_type not in ("QuantizeLinear", "DequantizeLinear")]

    def _take_bytes_as_they_are(self) -> dict[str, float]:
        """A uint8 input that is cast, shifted and scaled is already quantised; this spares four passes over it."""
        steps = {}
        for entry in self.model.graph.input:
            chain, tensor = [], entry.name
            for op_type in _BYTE_INPUT_STEPS:
                users = [node for node in self.nodes if tensor in node.input]
                if [user.op_type for user in users] != [op_type]:
                    break
                chain.append(users[0])
                tensor = users[0].output[0]
            else:
                _, shift, scale, transpose = chain
                step, zero = self.weights[scale.input[1]], self.weights[shift.input[1]].astype(np.uint8)
                transpose.input[0], transpose.output[0] = entry.name, tensor + "/bytes"
                restore = make_node("DequantizeLinear", [tensor + "/bytes", *self._grid(tensor, step, zero)], [tensor])
                self.nodes = [transpose, restore, *(node for node in self.nodes if all(node is not c for c in chain))]
                steps[tensor] = float(step)
        return steps

    def _quantise_activation(self, tensor: str, low: float, high: float, symmetric: bool) -> float:
        step = max(-low, high) / 127 if symmetric else (high - low) / 255
        grid = self._grid(
            tensor, np.array(step), np.array(0, np.int8) if symmetric else np.array(round(-low / step), np.uint8)
        )
        self._rename_inputs(tensor, tensor + _RESTORED)
        pair = [
            make_node("QuantizeLinear", [tensor, *grid], [tensor + "/bytes"]),
            make_node("DequantizeLinear", [tensor + "/bytes", *grid], [tensor + _RESTORED]),
        ]
        after = next((index + 1 for index, node in enumerate(self.nodes) if tensor in node.output), 0)
        self.nodes[after:after] = pair
        return step

    def _quantise_weights(self, conv: NodeProto, input_step: float | None) -> None:
        """`input_step` is given for the CPU, which needs the bias in int32 too. TensorRT refuses that."""
        filters = self.weights[conv.input[1]]
        largest = 127 if input_step is None else largest_int8_weight()
        steps = np.maximum(np.abs(filters).reshape(len(filters), -1).max(axis=1), 1e-5) / largest
        in_steps = (filters.T / steps).T
        whole = np.rint(in_steps) if largest == 127 else _rounded_to_the_same_sum(in_steps).clip(-largest, largest)
        self._store(conv, 1, whole.astype(np.int8), steps)
        if input_step is not None and len(conv.input) > 2:
            bias_steps = steps * np.float32(input_step)
            bias = np.clip(np.rint(self.weights[conv.input[2]] / bias_steps), -(2**30), 2**30)
            self._store(conv, 2, bias.astype(np.int32), bias_steps)

    def _store(self, conv: NodeProto, slot: int, whole_numbers: NDArray[Any], steps: NDArray[Any]) -> None:
        name = conv.input[slot]
        self.weights[name + "/bytes"] = whole_numbers
        grid = self._grid(name, steps, np.zeros(len(steps), whole_numbers.dtype))
        self.nodes.insert(0, make_node("DequantizeLinear", [name + "/bytes", *grid], [name + _RESTORED], axis=0))
        conv.input[slot] = name + _RESTORED

    def _grid(self, name: str, step: NDArray[Any], zero: NDArray[Any]) -> Iterable[str]:
        self.weights[name + "/step"], self.weights[name + "/zero"] = step.astype(np.float32), zero
        return name + "/step", name + "/zero"

    def _producer(self, tensor: str) -> NodeProto:
        return next(node for node in self.nodes if tensor in node.output)

    def _rename_inputs(self, old: str, new: str) -> None:
        for node in self.nodes:
            node.input[:] = [new if name == old else name for name in node.input]
