"""What the operators take. Their noise model is in grey levels, so another range would spoil each confidence."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dhn_edge.errors import InputError


def as_batch(pictures: object) -> NDArray[Any]:
    """One BGR picture (H, W, 3) or several (N, H, W, 3), as several."""
    array = in_grey_levels(pictures)
    if array.ndim not in (3, 4) or array.shape[-1] != 3:
        raise InputError(f"the array has shape {array.shape}; pass BGR pictures as (count, height, width, 3)")
    return array if array.ndim == 4 else array[None]


def in_grey_levels(pictures: object) -> NDArray[Any]:
    if not isinstance(pictures, np.ndarray):
        raise InputError(
            f"the operators take a NumPy array, and this is a {type(pictures).__name__}; "
            "dhn_training.Operators takes tensors and PIL images"
        )
    if not pictures.size:
        raise InputError(f"the array {pictures.shape} is empty; check the slice that it was cut with")
    if pictures.dtype != np.uint8:
        low, high = float(pictures.min()), float(pictures.max())
        # Added noise may overshoot a little.
        if pictures.dtype == np.uint16 or not (low > -128 and high < 384 and (high > 4 or low == high == 0)):
            raise InputError(
                f"the array holds {pictures.dtype} from {low:g} to {high:g}, and the operators take grey levels; "
                "pass uint8, or floats in 0-255 (multiply those in 0-1 by 255)"
            )
    return np.ascontiguousarray(pictures)
