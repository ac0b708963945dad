"""Names for the array types that the stages pass to each other."""

from typing import Any

from numpy.typing import NDArray

# OpenCV's stubs do not keep the element type, so the names document it and the checker sees one type.
Bytes = NDArray[Any]  # uint8
Floats = NDArray[Any]  # float32
Integers = NDArray[Any]
Flags = NDArray[Any]  # bool
Inputs = dict[str, NDArray[Any]]  # a network's inputs, by name
