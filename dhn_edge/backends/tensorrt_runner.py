"""The `tensorrt` back end."""

import math
import threading
import weakref

import numpy as np

from dhn_edge.arrays import Floats, Inputs
from dhn_edge.backends.cuda_memory import CudaStream
from dhn_edge.backends.engines import collecting_logger, import_tensorrt, start, tensorrt_release
from dhn_edge.backends.gpu import require_gpu
from dhn_edge.errors import BackendError
from dhn_edge.model_format.model_file import EngineModel

_OUTPUT = "output"


class TensorRtRunner:
    def __init__(self, model: EngineModel):
        gpu, trt = require_gpu("tensorrt"), import_tensorrt()
        # The stream comes first, since it fails cleanly where CUDA cannot start, and TensorRT's runtime may crash.
        self._stream = CudaStream()
        self._free_memory = weakref.finalize(self, self._stream.close)
        self._logger = collecting_logger(trt)
        self._runtime = start(trt.Runtime, self._logger)
        self._engine = self._runtime.deserialize_cuda_engine(model.path.read_bytes())
        self._context = self._engine and self._engine.create_execution_context()
        if not self._context:
            self._free_memory()
            raise BackendError(
                f"the tensorrt back end cannot load {model.path}, built by {model.built_with} for {model.built_for}: "
                f"this is {tensorrt_release(trt)} on {gpu}; "
                f"rebuild it here with `dhn-export MODEL.onnx --trt -o {model.path}`"
            )
        self._lock = threading.Lock()

        # Each buffer holds the largest shape that the engine allows, so that nothing is allocated while running.
        self._buffers = {}
        for name, probe in model.description.probe_inputs.items():
            largest = tuple(self._engine.get_tensor_profile_shape(name, 0)[2])
            self._context.set_input_shape(name, largest)
            self._buffers[name] = self._stream.allocate(math.prod(largest), probe.dtype)
        self._buffers[_OUTPUT] = self._stream.allocate(math.prod(self._context.get_tensor_shape(_OUTPUT)), np.float32)
        for name, buffer in self._buffers.items():
            self._context.set_tensor_address(name, buffer.device)

    def run(self, inputs: Inputs) -> Floats:
        with self._lock:
            for name, values in inputs.items():
                self._check(self._context.set_input_shape(name, values.shape))
                self._stream.upload(self._buffers[name], values)
            self._check(self._context.execute_async_v3(self._stream.handle))
            shape = tuple(self._context.get_tensor_shape(_OUTPUT))
            self._stream.download(self._buffers[_OUTPUT], math.prod(shape))
            self._stream.wait()
            return self._buffers[_OUTPUT].host[: math.prod(shape)].reshape(shape).copy()

    def close(self) -> None:
        with self._lock:
            del self._context, self._engine
            self._free_memory()

    def _check(self, succeeded: bool) -> None:
        if not succeeded:
            cause = self._logger.errors[-1] if self._logger.errors else "no reason given"
            raise BackendError(f"the tensorrt back end failed to run ({cause}); see `dhn-edge doctor`")
