"""An NVIDIA GPU, simulated: device memory is host memory, and ONNX Runtime's CPU provider does the arithmetic.

It shows what is asked of the driver, TensorRT and the CUDA provider, and in what order. It shows nothing about a real
GPU. Each name that is called on a stand-in must exist in the real bindings.
"""

import ctypes
import pickle
from types import SimpleNamespace

import cuda.bindings
import numpy as np
import onnxruntime
import tensorrt_rtx
from cuda.bindings import runtime as real_runtime

from dhn_edge.backends import engine_cache, gpu
from dhn_export import engine_file

OK = real_runtime.cudaError_t.cudaSuccess
CpuSession = onnxruntime.InferenceSession


def cpu_session(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", "1")
    return CpuSession(graph, options, ["CPUExecutionProvider"])


class Driver:
    cuda_version = 13000

    def cuDeviceGet(self, device, index):
        return 0

    def cuDeviceGetName(self, name, length, device):
        name.value = b"Test GPU"

    def cuDeviceGetAttribute(self, value, attribute, device):
        value[0] = {75: 8, 76: 7}[attribute]

    def cuDriverGetVersion(self, version):
        version[0] = self.cuda_version


class CudaRuntime:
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


class Engine:
    """Runs the graph of a build plan. A spoilt one loads, and leaves its output at zero."""

    def __init__(self, runtime, plan, spoilt):
        self._runtime, self._plan, self._spoilt, self._session = runtime, plan, spoilt, cpu_session(plan.graph)
        self._types = {each.name: "uint8" if "uint8" in each.type else "float32" for each in self._session.get_inputs()}
        self._shapes, self._addresses = {}, {}

    def __getattribute__(self, name):
        assert (
            name[0] == "_" or hasattr(tensorrt_rtx.ICudaEngine, name) or hasattr(tensorrt_rtx.IExecutionContext, name)
        )
        return super().__getattribute__(name)

    def create_execution_context(self):
        return self

    def get_tensor_profile_shape(self, name, profile):
        return self._plan.shapes[name]

    def set_input_shape(self, name, shape):
        self._shapes[name] = shape
        smallest, _, largest = self._plan.shapes[name]
        return all(low <= side <= high for low, side, high in zip(smallest, shape, largest, strict=True))

    def get_tensor_shape(self, name):
        [output], first = self._session.get_outputs(), next(iter(self._shapes.values()))
        if len(output.shape) == 2:
            return first[0], output.shape[1]
        if first[1] > 1000:  # a finder's largest input, which only sizes the buffer
            return 1, output.shape[1], first[1] // 4, first[2]
        return self._run({name: np.zeros(shape, self._types[name]) for name, shape in self._shapes.items()}).shape

    def set_tensor_address(self, name, address):
        self._addresses[name] = address

    def execute_async_v3(self, stream):
        if not self._spoilt:
            self._runtime.queue.append(self._execute)
        return True

    def _execute(self):
        output = self._run({name: self._view(name, shape, self._types[name]) for name, shape in self._shapes.items()})
        self._view("output", output.shape, np.float32)[:] = output

    def _run(self, inputs):
        return self._session.run(None, inputs)[0]

    def _view(self, name, shape, dtype):
        return np.ndarray(shape, dtype, self._runtime.memory[self._addresses[name]])


class CudaSession:
    """Counts a plan whenever the input's shape differs from the last one's, as the provider makes one then."""

    def __init__(self, graph, provider_options):
        self._session, self._last = cpu_session(graph), None
        self.options, self.plans = provider_options, 0

    def disable_fallback(self):
        pass

    def get_providers(self):
        return ["CUDAExecutionProvider", "CPUExecutionProvider"]

    def run(self, outputs, inputs):
        shapes = [values.shape for values in inputs.values()]
        self.plans, self._last = self.plans + (shapes != self._last), shapes
        return self._session.run(outputs, inputs)


class SimulatedGpu:
    def __init__(self, monkeypatch, cache):
        self.driver, self.runtime = Driver(), CudaRuntime()
        self.builds, self.sessions = [], []
        self.spoils_builds, self.has_cudnn = False, True
        self._load_library = ctypes.CDLL
        monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
        monkeypatch.setattr(gpu, "_driver", lambda: self.driver)
        monkeypatch.setattr(cuda.bindings, "runtime", self.runtime)
        monkeypatch.setattr(ctypes, "CDLL", self._library)
        monkeypatch.setattr(onnxruntime, "InferenceSession", self._session)
        monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
        monkeypatch.setattr(tensorrt_rtx, "Runtime", lambda _: SimpleNamespace(deserialize_cuda_engine=self._engine))
        for module in (engine_cache, engine_file):
            monkeypatch.setattr(module, "build_engine", self._build)

    def _build(self, plan, origin, timings):
        self.builds.append(plan)
        return pickle.dumps((plan, self.spoils_builds, len(self.builds)))

    def _engine(self, content):
        try:
            plan, spoilt, _ = pickle.loads(content)
        except pickle.UnpicklingError, EOFError:
            return None
        return Engine(self.runtime, plan, spoilt)

    def _session(self, graph, options, providers, provider_options=None, **more):
        if providers != ["CUDAExecutionProvider"]:
            return CpuSession(graph, options, providers, provider_options, **more)
        self.sessions.append(CudaSession(graph, provider_options[0]))
        return self.sessions[-1]

    def _library(self, name, *arguments, **options):
        if "cudnn" not in str(name):
            return self._load_library(name, *arguments, **options)
        if not self.has_cudnn:
            raise OSError(f"{name}: cannot open shared object file")
        return None
