"""The native back end with the GPU faked: device memory is host memory, and ONNX Runtime stands in for the engine.

This shows that buffers, copies and waits are in the right order. It shows nothing about a real GPU.
"""

import ctypes
import itertools
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import dhn_edge
from dhn_edge import backends
from dhn_edge.backends import cuda_memory, engines, gpu, tensorrt_runner
from dhn_edge.backends.onnx_runtime import OnnxRunner
from dhn_edge.model_format.model_file import BUNDLED, parse_onnx, read_model

real_runtime = pytest.importorskip("cuda.bindings.runtime")
real_tensorrt = pytest.importorskip("tensorrt_rtx")
OK = real_runtime.cudaError_t.cudaSuccess


class FakeCuda:
    """Queued work happens only when the stream is waited for."""

    cudaMemcpyKind = real_runtime.cudaMemcpyKind

    def __init__(self):
        self.memory, self.queue, self.allocations = {}, [], 0

    def __getattribute__(self, name):
        assert not name.startswith("cuda") or hasattr(real_runtime, name)
        return super().__getattribute__(name)

    def cudaMalloc(self, size):
        block = np.zeros(size, np.uint8)
        self.memory[block.ctypes.data], self.allocations = block, self.allocations + 1
        return OK, block.ctypes.data

    def cudaFree(self, address):
        del self.memory[address]
        return (OK,)

    cudaMallocHost, cudaFreeHost = cudaMalloc, cudaFree

    def cudaStreamCreate(self):
        return OK, 7

    def cudaStreamDestroy(self, stream):
        return (OK,)

    def cudaMemcpyAsync(self, target, source, size, kind, stream):
        assert size <= min(len(self.memory[target]), len(self.memory[source]))
        self.queue.append(lambda: ctypes.memmove(target, source, size))
        return (OK,)

    def cudaStreamSynchronize(self, stream):
        while self.queue:
            self.queue.pop(0)()
        return (OK,)


class FakeEngine:
    def __init__(self, cuda, model):
        self._cuda, self._runner, self._probes = cuda, OnnxRunner(model.graph, "cpu", 1), model.description.probe_inputs
        self._outputs, self._shapes, self._addresses = len(model.description.spec.outputs), {}, {}

    def __getattribute__(self, name):
        assert (
            name[0] == "_" or hasattr(real_tensorrt.ICudaEngine, name) or hasattr(real_tensorrt.IExecutionContext, name)
        )
        return super().__getattribute__(name)

    def create_execution_context(self):
        return self

    def get_tensor_profile_shape(self, name, profile):
        return [(batch, *self._probes[name].shape[1:]) for batch in (1, 8, 64)]

    def set_input_shape(self, name, shape):
        self._shapes[name] = shape
        return True

    def get_tensor_shape(self, name):
        return self._shapes["lbp"][0], self._outputs

    def set_tensor_address(self, name, address):
        self._addresses[name] = address

    def execute_async_v3(self, stream):
        self._cuda.queue.append(self._execute)
        return True

    def _execute(self):
        inputs = {name: self._view(name, shape, self._probes[name].dtype) for name, shape in self._shapes.items()}
        self._view("output", self.get_tensor_shape("output"), np.float32)[:] = self._runner.run(inputs)

    def _view(self, name, shape, dtype):
        return np.ndarray(shape, dtype, self._cuda.memory[self._addresses[name]])


@pytest.fixture
def cuda(monkeypatch):
    fake = FakeCuda()
    first = read_model(BUNDLED / "classifier.onnx")
    fake.engines = [FakeEngine(fake, model) for model in (first, parse_onnx(first.description.parts["expert"], None))]
    loads = itertools.count()
    for module in (gpu, engines, backends):
        monkeypatch.setattr(module, "gpu_name", lambda: "Test GPU (sm_87)")
    monkeypatch.setattr(sys.modules["cuda.bindings"], "runtime", fake)
    monkeypatch.setattr(
        real_tensorrt,
        "Runtime",
        lambda logger: SimpleNamespace(deserialize_cuda_engine=lambda _: fake.engines[next(loads) % 2]),
    )
    for module in (engines, tensorrt_runner):
        monkeypatch.setattr(module, "import_tensorrt", lambda: real_tensorrt)
    return fake


def test_auto_builds_once_allocates_once_and_frees_everything(cuda, classifier, sign, monkeypatch):
    with dhn_edge.Classifier() as accelerated:
        assert accelerated.backend == "tensorrt"
        allocations = cuda.allocations
        for count in (1, 70, 3):
            assert [each.label for each in accelerated.classify_batch([sign] * count)] == ["speed_limit_60"] * count
        assert cuda.allocations == allocations
    assert cuda.memory == {}

    monkeypatch.delattr(real_tensorrt, "Builder")
    assert dhn_edge.Classifier(backend="tensorrt").classify(sign).label == "speed_limit_60"


def test_a_stale_engine_names_both_sides_and_the_cure(cuda):
    cuda.engines[:] = None, None
    with pytest.raises(dhn_edge.DhnError, match=r"built by tensorrt_rtx .* this is .* on Test GPU .*dhn-export"):
        dhn_edge.Classifier(backend="tensorrt")


def test_auto_passes_over_back_ends_that_fail_and_says_why(cuda, caplog):
    for engine in cuda.engines:
        engine._execute = lambda: None
    assert dhn_edge.Classifier().backend != "tensorrt"
    assert "tensorrt back end failed the model's self-check" in caplog.text


@pytest.mark.skipif(gpu.gpu_name() is not None, reason="there is a GPU here")
def test_the_real_bindings_and_the_real_cuda_provider_fail_cleanly_without_a_driver(monkeypatch):
    with pytest.raises(dhn_edge.DhnError, match="tensorrt back end"):
        cuda_memory.CudaStream()
    monkeypatch.setattr(gpu, "gpu_name", lambda: "Test GPU")
    with pytest.raises(dhn_edge.DhnError, match="cuda back end"):
        dhn_edge.Classifier(backend="cuda")
