"""The boundary for pictures: whatever a user has becomes an upright 8-bit BGR array, or a clear error."""

import os
import re
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from dhn_edge.arrays import Bytes
from dhn_edge.errors import InputError

Picture = str | os.PathLike[str] | Image.Image | NDArray[Any]
ColorOrder = Literal["bgr", "rgb"]

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
MAX_SIDE = 8192
MAX_PIXELS = MAX_SIDE * 4320  # 8K

_TO_BGR = {
    (1, "bgr"): cv2.COLOR_GRAY2BGR,
    (1, "rgb"): cv2.COLOR_GRAY2BGR,
    (3, "rgb"): cv2.COLOR_RGB2BGR,
    (4, "bgr"): cv2.COLOR_BGRA2BGR,
    (4, "rgb"): cv2.COLOR_RGBA2BGR,
}


def to_bgr(picture: Picture, color: ColorOrder = "bgr") -> Bytes:
    """`color` is the channel order of an array; files and PIL images say their own."""
    if color not in ("bgr", "rgb"):
        raise InputError(f"color is {color!r}; pass 'bgr' or 'rgb'")
    if isinstance(picture, np.ndarray):
        return _array_to_bgr(picture, color)
    if isinstance(picture, Image.Image):
        return _pil_to_bgr(picture)
    if isinstance(picture, str | os.PathLike):
        return read_image(picture)
    raise InputError(f"a {type(picture).__name__} is not a picture; pass a path, a PIL image or a NumPy array")


def read_image(path: str | os.PathLike[str]) -> Bytes:
    try:
        with Image.open(path) as image:
            return _pil_to_bgr(image)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; check the path") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is not a readable image ({error}); use a whole JPEG, PNG or PPM file") from error


def list_images(folder: Path, recursive: bool = False) -> list[Path]:
    """A folder's image files in natural order (2 before 10), without hidden ones."""
    found = folder.rglob("*") if recursive else folder.iterdir()
    images = [
        path
        for path in found
        if path.suffix.lower() in IMAGE_SUFFIXES and not any(part[0] == "." for part in path.relative_to(folder).parts)
    ]
    return sorted(images, key=natural_order)


def natural_order(name: object) -> list[int | str]:
    return [int(part) if index % 2 else part.casefold() for index, part in enumerate(re.split(r"(\d+)", str(name)))]


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise InputError(f"the picture is {width}x{height}, above the limit of 8K (8192x4320); scale it down first")
    if width == 0 or height == 0:
        raise InputError(f"the picture is empty ({width}x{height}); check the slice or box that it was cut with")


def _pil_to_bgr(image: Image.Image) -> Bytes:
    check_size(*image.size)
    image.load()  # a TIFF is turned as it loads, and a PNG's orientation may follow its pixels
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16-bit grey, which PIL's own conversion clips to white
        return _array_to_bgr(np.asarray(image).astype(np.uint16), "rgb")
    if image.mode == "F":
        return _array_to_bgr(np.asarray(image), "rgb")
    return _array_to_bgr(np.asarray(image if image.mode == "RGB" else image.convert("RGBA")), "rgb")


def _array_to_bgr(array: NDArray[Any], color: ColorOrder) -> Bytes:
    if array.ndim not in (2, 3):
        raise InputError(f"the array has shape {array.shape}; pass one picture as (height, width, channels)")
    channels = array.shape[2] if array.ndim == 3 else 1
    if channels not in (1, 3, 4):
        if array.shape[0] in (1, 3, 4):
            raise InputError(f"the array {array.shape} is channels-first; pass array.transpose(1, 2, 0)")
        raise InputError(f"the array {array.shape} has {channels} channels; pass 1, 3 or 4")
    check_size(array.shape[1], array.shape[0])
    if array.dtype != np.uint8:
        array = _to_eight_bits(array)
    conversion = _TO_BGR.get((channels, color))
    return array if conversion is None else cv2.cvtColor(array, conversion)


def _to_eight_bits(array: NDArray[Any]) -> Bytes:
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        return (array >> 8).astype(np.uint8)
    raise InputError(
        f"the array holds {array.dtype}, whose range is ambiguous (floats may be 0-1 or 0-255); "
        "pass uint8 in 0-255, or uint16"
    )
