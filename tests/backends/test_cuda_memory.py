"""The native back end's buffers and stream on a real GPU. They need no TensorRT: a copy stands in for the engine."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from dhn_edge import DhnError
from dhn_edge.backends import tensorrt_runner
from dhn_edge.backends.cuda_memory import CudaStream

runtime = pytest.importorskip("cuda.bindings.runtime")
pytestmark = pytest.mark.gpu
WIDTH = 100_000


class CopyingEngine:
    """Queues a copy of its input to its output, on the device and on the caller's stream."""

    def __init__(self):
        self.addresses, self.shape = {}, None
        self.set_tensor_address = self.addresses.__setitem__

    def create_execution_context(self):
        return self

    def get_tensor_profile_shape(self, name, profile):
        return [(batch, WIDTH) for batch in (1, 8, 64)]

    def set_input_shape(self, name, shape):
        self.shape = shape
        return True

    def get_tensor_shape(self, name):
        return self.shape

    def execute_async_v3(self, stream):
        size, on_device = 4 * self.shape[0] * WIDTH, runtime.cudaMemcpyKind.cudaMemcpyDeviceToDevice
        return not int(
            runtime.cudaMemcpyAsync(self.addresses["output"], self.addresses["x"], size, on_device, stream)[0]
        )


@pytest.fixture
def open_runner(monkeypatch):
    loader = SimpleNamespace(deserialize_cuda_engine=lambda _: CopyingEngine())
    monkeypatch.setattr(
        tensorrt_runner, "import_tensorrt", lambda: SimpleNamespace(Runtime=lambda _: loader, ILogger=object)
    )
    description = SimpleNamespace(probe_inputs={"x": np.zeros((1, WIDTH), np.float32)})
    return lambda: tensorrt_runner.TensorRtRunner(SimpleNamespace(path=Path(__file__), description=description))


def test_eight_threads_each_get_their_own_answer(open_runner):
    runner = open_runner()
    inputs = [np.random.default_rng(seed).random((1 + seed % 64, WIDTH), np.float32) for seed in range(80)]
    with ThreadPoolExecutor(8) as pool:
        outputs = list(pool.map(lambda values: runner.run({"x": values}), inputs))
    runner.close()
    assert all(map(np.array_equal, inputs, outputs, strict=False))


def test_closed_and_dropped_runners_give_their_memory_back(open_runner):
    open_runner().close()
    before = runtime.cudaMemGetInfo()[1]
    held = open_runner()
    size = before - runtime.cudaMemGetInfo()[1]
    held.close()
    for _ in range(10):
        open_runner().close()
        open_runner()
    assert before - runtime.cudaMemGetInfo()[1] < size


def test_an_allocation_that_fails_is_a_clear_error():
    stream = CudaStream()
    with pytest.raises(DhnError, match=r"cudaMalloc.* failed with cudaError"):
        stream.allocate(1 << 48, np.uint8)
    stream.close()
