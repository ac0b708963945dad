"""Runs in the environment of build_yolo.sh. The weights are random, which makes no difference to the time."""

from pathlib import Path

import nncf
import numpy as np
import onnx
import openvino
import torch
from onnxruntime import quantization
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

CLASSES = 43


class Noise(quantization.CalibrationDataReader):
    def __init__(self, size):
        self.inputs = iter([{"images": np.random.default_rng(0).random((1, 3, *size), np.float32)}])

    def get_next(self):
        return next(self.inputs, None)


for height, width in ((384, 640), (736, 1280)):
    yolo = YOLO("yolo26n.yaml")
    network = DetectionModel("yolo26n.yaml", nc=CLASSES, verbose=False)
    network.args, network.task = yolo.model.args, yolo.model.task
    # Fresh batch norms would let the signal fade to denormal numbers, which are slow. These passes set them.
    for norm in (layer for layer in network.modules() if isinstance(layer, torch.nn.BatchNorm2d)):
        norm.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.rand(2, 3, height, width))
    yolo.model = network.eval()
    name = f"yolo26n_{width}x{height}"
    Path(yolo.export(format="onnx", imgsz=(height, width))).replace(f"{name}_float32.onnx")
    # Which operators are worth quantising differs between runtimes, so the benchmark takes the faster form.
    everything = {node.op_type for node in onnx.load(f"{name}_float32.onnx").graph.node}
    body = everything & {"Conv", "Mul", "Sigmoid", "Add", "Concat", "Split", "MaxPool", "Resize"}
    for form, operators in (("convolutions", ["Conv"]), ("all", sorted(body))):
        quantization.quantize_static(
            f"{name}_float32.onnx",
            f"{name}_int8_{form}.onnx",
            Noise((height, width)),
            op_types_to_quantize=operators,
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,
        )
    examples = nncf.Dataset(list(iter(Noise((height, width)).get_next, None)))
    own = nncf.quantize(openvino.convert_model(f"{name}_float32.onnx"), examples, preset=nncf.QuantizationPreset.MIXED)
    openvino.save_model(own, f"{name}_int8_NNCF.xml", compress_to_fp16=False)
