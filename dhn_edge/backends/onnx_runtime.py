"""One ONNX Runtime session. That is all of the `cpu` back end; the `cuda` one keeps several."""

import os
from functools import cache
from types import ModuleType

import numpy as np

from dhn_edge.arrays import Floats, Inputs
from dhn_edge.errors import BackendError
from dhn_edge.model_format.protos import ModelProto, TensorProto, make_model, make_node, to_array

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
CUDA_CURE = 'run `pip install ".[gpu]"` in the project, then `dhn-edge doctor`'
# By default the CUDA provider rounds fp32 to TF32, and times every convolution algorithm for each new shape.
_PROVIDER_OPTIONS = {"cpu": {}, "cuda": {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}}
_FATAL_ONLY = 4


def import_onnxruntime() -> ModuleType:
    # The official builds upload telemetry unless this is set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError as error:
        raise BackendError(f"ONNX Runtime cannot be imported ({error}); run `pip install onnxruntime`") from error
    return onnxruntime


@cache
def _int8_sums_saturate() -> bool:
    """Without VNNI, x86 adds int8 products in 16 bits. A convolution of the largest values shows that."""
    channels, expected = 32, 200
    constants: Inputs = {
        "one": np.array(1, np.float32),
        "zero": np.array(0, np.uint8),
        "filters": np.full((channels, channels, 1, 1), 127, np.int8),
        "signed_zero": np.array(0, np.int8),
        "step": np.array(channels * 255 * 127 / expected, np.float32),
    }
    node = make_node("QLinearConv", ["x", "one", "zero", "filters", "one", "signed_zero", "step", "zero"], ["y"])
    shape = (1, channels, 4, 4)
    model = make_model([node], constants, TensorProto.UINT8)
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(model.SerializeToString(), options, [PROVIDERS["cpu"]])
    return bool((session.run(None, {"x": np.full(shape, 255, np.uint8)})[0] != expected).any())


def largest_int8_weight() -> int:
    """Two products of a byte and a weight of 64 still fit in 16 bits."""
    return 64 if _int8_sums_saturate() else 127


def _could_saturate(model: ModelProto) -> bool:
    if not _int8_sums_saturate():
        return False
    weights = (to_array(each) for each in model.graph.initializer if each.data_type == TensorProto.INT8)
    return any(max(int(each.max()), -int(each.min())) > largest_int8_weight() for each in weights)


class OnnxRunner:
    def __init__(self, graph: ModelProto, backend: str, threads: int):
        runtime, provider = import_onnxruntime(), PROVIDERS[backend]
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = _FATAL_ONLY  # failures come back as exceptions
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if _could_saturate(graph):  # the cure takes half as long again
            options.add_session_config_entry("session.x64quantprecision", "1")
        try:
            self._session = runtime.InferenceSession(
                graph.SerializeToString(), options, [provider], [_PROVIDER_OPTIONS[backend]], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's exceptions share no other base
            raise BackendError(f"the {backend} back end cannot load the network: {_first_line(error)}") from error
        self._session.disable_fallback()
        self._backend, self._outputs = backend, [graph.graph.output[0].name]
        # When CUDA's libraries are missing, ONNX Runtime logs a warning and runs on the CPU.
        if self._session.get_providers()[0] != provider:
            raise BackendError(f"the {backend} back end cannot load the CUDA libraries; {CUDA_CURE}")

    def run(self, inputs: Inputs) -> Floats:
        try:
            return self._session.run(self._outputs, inputs)[0]
        except Exception as error:
            raise BackendError(
                f"the {self._backend} back end failed to run ({_first_line(error)}); see `dhn-edge doctor`"
            ) from error

    def close(self) -> None:
        del self._session


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
