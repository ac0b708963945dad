"""From a checkpoint to an ONNX model. `dhn-export` and `dhn-train teach` both end here."""
