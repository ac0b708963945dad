"""One CUDA stream, and buffers that pair pinned host memory with device memory."""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dhn_edge.backends.gpu import DRIVER_CURE
from dhn_edge.errors import BackendError


@dataclass(frozen=True)
class Buffer:
    host: NDArray[Any]  # flat
    device: int


class CudaStream:
    """Copies are queued, and have happened once `wait` returns."""

    def __init__(self) -> None:
        try:
            from cuda.bindings import runtime
        except ImportError as error:
            raise BackendError("the tensorrt back end needs cuda-bindings; run `pip install cuda-bindings`") from error
        self._cuda = runtime
        self._stream = self._call("cudaStreamCreate")
        self._buffers: list[Buffer] = []

    @property
    def handle(self) -> int:
        return int(self._stream)

    def allocate(self, count: int, dtype: DTypeLike) -> Buffer:
        size = count * np.dtype(dtype).itemsize
        pinned = (ctypes.c_byte * size).from_address(int(self._call("cudaMallocHost", size)))
        self._buffers.append(Buffer(np.frombuffer(memoryview(pinned), dtype), int(self._call("cudaMalloc", size))))
        return self._buffers[-1]

    def upload(self, buffer: Buffer, values: NDArray[Any]) -> None:
        buffer.host[: values.size] = values.reshape(-1)
        self._copy(buffer.device, buffer.host.ctypes.data, values.size * buffer.host.itemsize, "cudaMemcpyHostToDevice")

    def download(self, buffer: Buffer, count: int) -> None:
        self._copy(buffer.host.ctypes.data, buffer.device, count * buffer.host.itemsize, "cudaMemcpyDeviceToHost")

    def wait(self) -> None:
        self._call("cudaStreamSynchronize", self._stream)

    def close(self) -> None:
        while self._buffers:
            buffer = self._buffers.pop()
            self._cuda.cudaFreeHost(buffer.host.ctypes.data)
            self._cuda.cudaFree(buffer.device)
        self._cuda.cudaStreamDestroy(self._stream)

    def _copy(self, target: int, source: int, size: int, kind: str) -> None:
        self._call("cudaMemcpyAsync", target, source, size, getattr(self._cuda.cudaMemcpyKind, kind), self._stream)

    def _call(self, function: str, *arguments: object) -> Any:
        try:
            status, *results = getattr(self._cuda, function)(*arguments)
        except RuntimeError as error:  # the bindings load CUDA's libraries on first use
            raise BackendError(f"the tensorrt back end cannot load CUDA ({error}); see `dhn-edge doctor`") from error
        if int(status):
            cure = DRIVER_CURE if status.name == "cudaErrorInsufficientDriver" else "see `dhn-edge doctor`"
            raise BackendError(f"the tensorrt back end's {function} failed with {status.name}; {cure}")
        return results[0] if results else None
