"""The `cuda` back end: ONNX Runtime's CUDA provider."""

import ctypes
import io
import sys
import threading
from contextlib import redirect_stdout
from types import ModuleType
from typing import TextIO

import numpy as np

from dhn_edge.arrays import Floats, Inputs
from dhn_edge.backends.gpu import DRIVER_CURE, newest_cuda, require_gpu
from dhn_edge.backends.onnx_runtime import CUDA_CURE, PROVIDERS, OnnxRunner, import_onnxruntime
from dhn_edge.backends.protocol import MAX_BATCH, Shape
from dhn_edge.errors import BackendError
from dhn_edge.model_format.protos import ModelProto

_CUDNN = "cudnn64_9.dll" if sys.platform == "win32" else "libcudnn.so.9"

_BATCH_SIZES = (1, 4, 16, MAX_BATCH)
_MOST_SESSIONS = 16  # the pyramid levels of four sources of different sizes
_one_preload_at_a_time = threading.Lock()


class CudaRunner:
    """Keeps a session for each input shape, and pads batches to a few sizes.

    The provider plans its cuDNN convolutions anew whenever a session's input shape changes (ONNX Runtime's issue
    23006), and each pyramid level and each number of crops is another shape.
    """

    def __init__(self, graph: ModelProto):
        _load_libraries(import_onnxruntime())
        self._graph = graph
        self._sessions: dict[tuple[Shape, ...], OnnxRunner] = {}  # the least recently used comes first
        self._lock = threading.Lock()

    def run(self, inputs: Inputs) -> Floats:
        count = len(next(iter(inputs.values())))
        size = next(size for size in _BATCH_SIZES if size >= count)
        if size > count:
            inputs = {
                name: np.concatenate([values, np.zeros((size - count, *values.shape[1:]), values.dtype)])
                for name, values in inputs.items()
            }
        return self._session_for(tuple(values.shape for values in inputs.values())).run(inputs)[:count]

    def close(self) -> None:
        self._sessions.clear()

    def _session_for(self, shapes: tuple[Shape, ...]) -> OnnxRunner:
        with self._lock:
            if shapes in self._sessions:
                session = self._sessions.pop(shapes)
            elif len(self._sessions) >= _MOST_SESSIONS:  # stills of every size: planning costs less than opening
                session = self._sessions.pop(next(iter(self._sessions)))
            else:
                session = OnnxRunner(self._graph, "cuda", threads=1)
            self._sessions[shapes] = session
            return session


def _load_libraries(runtime: ModuleType) -> None:
    require_gpu("cuda")
    if PROVIDERS["cuda"] not in runtime.get_available_providers():
        raise BackendError(
            "the cuda back end needs onnxruntime-gpu, and a CPU build is installed; on Arm, use the tensorrt back end"
        )
    needed, served = int(runtime.cuda_version.split(".")[0]), newest_cuda()
    if served and served < needed:
        raise BackendError(f"the cuda back end needs CUDA {needed}, and the driver serves {served}; {DRIVER_CURE}")
    # This finds the libraries of the `gpu` extra. It prints its troubles to standard output, where results go.
    with _one_preload_at_a_time, redirect_stdout(_MutedForThisThread(sys.stdout)):
        runtime.preload_dlls()
    try:
        ctypes.CDLL(_CUDNN)  # the provider opens without it, and fails only when a convolution runs
    except OSError as error:
        raise BackendError(f"the cuda back end cannot load cuDNN ({error}); {CUDA_CURE}") from error


class _MutedForThisThread(io.StringIO):
    """`sys.stdout` is shared, and what the program's other threads print meanwhile must not be lost."""

    def __init__(self, stream: TextIO):
        super().__init__()
        self._stream, self._thread = stream, threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self._thread else self._stream.write(text)
