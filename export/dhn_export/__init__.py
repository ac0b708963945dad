"""Turning checkpoints into ONNX files, and ONNX files into TensorRT engines."""
