"""From a torch network to a plain float ONNX graph."""

import copy
import logging
import warnings

import onnx
import torch

from dhn_edge.arrays import Inputs
from dhn_edge.model_format.half_weights import SMALLEST_HALVED
from dhn_edge.model_format.model_file import TensorRanges
from dhn_edge.model_format.protos import IR_VERSION, OPSET
from dhn_edge.model_format.spec import FinderSpec
from dhn_training.nn.checkpoint import BlockRanges, Checkpoint
from dhn_training.nn.layers import ConvBlock, NormalizedConv


def trace(checkpoint: Checkpoint, example: Inputs) -> onnx.ModelProto:
    network = copy.deepcopy(checkpoint.network)
    for block in [module for module in network.modules() if isinstance(module, ConvBlock | NormalizedConv)]:
        block.fold()
    # The checkpoint holds its filters in half precision, and rounding them to it again halves the file.
    for weight in network.parameters():
        if weight.numel() >= SMALLEST_HALVED and weight.abs().max() < torch.finfo(torch.half).max:
            weight.data = weight.data.half().float()
    free_sides = {1: "height", 2: "width"} if isinstance(checkpoint.spec, FinderSpec) else {0: "batch"}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network,
            kwargs={name: torch.as_tensor(feed) for name, feed in example.items()},
            input_names=list(example),
            output_names=["output"],
            dynamic_shapes=dict.fromkeys(example, free_sides),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    model.ir_version = IR_VERSION
    # torch's notes hold the source paths of the exporting machine.
    graph = model.graph
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    return model


def tensor_ranges(model: onnx.ModelProto, blocks: BlockRanges) -> TensorRanges:
    """Each block's ranges, under the names of the tensors that enter and leave it in the graph."""
    after_relu = {node.input[0]: node.output[0] for node in model.graph.node if node.op_type == "Relu"}
    ranges = {}
    for conv in (node for node in model.graph.node if node.op_type == "Conv"):
        if (block := conv.input[1].removesuffix(".conv.weight")) in blocks:
            lowest_input, highest_input, highest_output = blocks[block]
            ranges[conv.input[0]] = (lowest_input, highest_input)
            ranges[after_relu[conv.output[0]]] = (0.0, highest_output)
    return ranges
