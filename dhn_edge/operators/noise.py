"""The sensor noise of each picture in a batch (paper, section 3.1.1 and appendix C.1)."""

import math

import numpy as np

from dhn_edge.arrays import Floats
from dhn_edge.errors import InputError
from dhn_edge.operators.checks import in_grey_levels
from dhn_edge.operators.windows import NEIGHBOURS, Windows, per_picture, windows_of

# Rounding to whole grey levels is noise too. The floor also keeps every later division finite.
ROUNDING_NOISE = 0.3
_FLAT_SHARE = 0.1
_RESPONSE_TO_SIGMA = math.sqrt(math.pi / 2) / 6
_CLIPPED_RANK = np.float32(1e6)

_CURVE, _SMOOTH, _STEP = {-1: 1, 0: -2, 1: 1}, {-1: 1, 0: 2, 1: 1}, {-1: -1, 0: 0, 1: 1}
# The second difference, and Sobel's two slopes.
_MASKS = np.array(
    [
        [vertical[down] * horizontal[right] for down, right in NEIGHBOURS]
        for vertical, horizontal in ((_CURVE, _CURVE), (_SMOOTH, _STEP), (_STEP, _SMOOTH))
    ],
    np.float32,
)


def estimate_noise(grey: Floats | Windows) -> Floats:
    """Standard deviation of the noise (N,), in grey levels, for grey pictures (N, H, W) in 0-255, or their windows.

    It is read from the flattest tenth of each picture, where a second difference sees noise and little else.
    """
    if isinstance(grey, Windows):
        return _noise_in(grey)
    planes = in_grey_levels(grey)
    if planes.ndim not in (2, 3) or (planes.ndim == 3 and planes.shape[2] == 3):
        raise InputError(f"the array has shape {planes.shape}; pass grey pictures as (count, height, width)")
    return noise_of_planes(planes.reshape(-1, *planes.shape[-2:]).astype(np.float32))


def noise_of_planes(planes: Floats) -> Floats:
    """As `estimate_noise`, unchecked. A picture that is too small for one window gets the floor."""
    if min(planes.shape[1:]) < 3:
        return np.full(len(planes), ROUNDING_NOISE, np.float32)
    return _noise_in(windows_of(planes))


def _noise_in(windows: Windows) -> Floats:
    responses = windows.filtered(_MASKS)
    np.abs(responses, out=responses)
    slope = responses[:, 1] + responses[:, 2]
    # Clipped pixels look flat and free of noise, whatever the sensor did.
    np.putmask(slope, np.abs(windows.centres - 127.5) > 127, _CLIPPED_RANK)
    rank = int(slope.shape[1] * _FLAT_SHARE)
    ranked = slope.copy()
    ranked.partition(rank)
    flat = (slope <= per_picture(ranked[:, rank])).astype(np.float32)
    total = (flat[:, None] @ responses[:, 0, :, None]).ravel()
    return np.maximum(total / np.add.reduce(flat, axis=1) * _RESPONSE_TO_SIGMA, ROUNDING_NOISE)
