"""Whether there is an NVIDIA GPU. The driver is asked directly, so that the answer needs no extra installed."""

import ctypes
import sys
from functools import cache

from dhn_edge.errors import BackendError

_COMPUTE_CAPABILITY_ATTRIBUTES = (75, 76)
DRIVER_CURE = "install NVIDIA's driver 580 or later, which CUDA 13 needs"


@cache
def _driver() -> ctypes.CDLL | None:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    return None if driver.cuInit(0) else driver


def gpu_name() -> str | None:
    """The first GPU, such as "Orin (sm_87)", or None."""
    driver, device, name = _driver(), ctypes.c_int(), ctypes.create_string_buffer(256)
    if not driver or driver.cuDeviceGet(ctypes.pointer(device), 0) or driver.cuDeviceGetName(name, len(name), device):
        return None
    capability = ""
    for attribute in _COMPUTE_CAPABILITY_ATTRIBUTES:
        value = ctypes.c_int()
        driver.cuDeviceGetAttribute(ctypes.pointer(value), attribute, device)
        capability += str(value.value)
    return f"{name.value.decode()} (sm_{capability})"


def newest_cuda() -> int | None:
    """The latest major release of CUDA that the driver can serve."""
    driver, version = _driver(), ctypes.c_int()
    return None if not driver or driver.cuDriverGetVersion(ctypes.pointer(version)) else version.value // 1000


def require_gpu(backend: str) -> str:
    """Call before touching TensorRT: its runtime object crashes the process where there is no device."""
    if (name := gpu_name()) is None:
        raise BackendError(
            f"the {backend} back end found no NVIDIA GPU and driver; install the driver, or use the cpu back end"
        )
    return name
