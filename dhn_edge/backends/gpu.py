"""Whether there is an NVIDIA GPU. The driver is asked directly, so that the answer needs no extra installed."""

import ctypes
import sys
from functools import cache

from dhn_edge.errors import BackendError

_COMPUTE_CAPABILITY_ATTRIBUTES = (75, 76)


@cache
def gpu_name() -> str | None:
    """The first GPU, such as "Orin (sm_87)", or None."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    if (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
    ):
        return None
    capability = ""
    for attribute in _COMPUTE_CAPABILITY_ATTRIBUTES:
        value = ctypes.c_int()
        driver.cuDeviceGetAttribute(ctypes.byref(value), attribute, device)
        capability += str(value.value)
    return f"{name.value.decode()} (sm_{capability})"


def require_gpu(backend: str) -> str:
    """Call before touching TensorRT: its runtime object crashes the process where there is no device."""
    if (name := gpu_name()) is None:
        raise BackendError(
            f"the {backend} back end found no NVIDIA GPU and driver; install the driver, or use the cpu back end"
        )
    return name
