"""The boundary for pictures: whatever a user has becomes an upright 8-bit BGR array, or a clear error."""

import logging
import os
import struct
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from dhn_edge.arrays import Bytes
from dhn_edge.errors import InputError

Picture = str | os.PathLike[str] | Image.Image | NDArray[Any]
ColorOrder = Literal["bgr", "rgb"]

IMAGE_SUFFIXES = frozenset({
    ".avif", ".bmp", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".mpo",
    ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp",
})  # fmt: skip
MAX_SIDE = 8192
MAX_PIXELS = MAX_SIDE * 4320  # 8K

_LISTED_SUFFIXES = IMAGE_SUFFIXES | {".gif"}  # named by itself, a GIF is a video
# Those that not every system's list of media types has.
_UNREADABLE_SUFFIXES = frozenset({
    ".arw", ".cr2", ".cr3", ".dng", ".exr", ".gpr", ".hdr", ".insp", ".jxl", ".nef", ".nrw",
    ".orf", ".pef", ".psd", ".raf", ".raw", ".rw2", ".srw", ".xcf",
})  # fmt: skip
_UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError)
_counted: set[Path] = set()  # a command may list one folder several times
# Pillow's `exif_transpose` also writes the other tags anew, and fails on any that a camera gave an odd type.
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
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
        with open_image(path) as image:
            return _pil_to_bgr(image)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; check the path") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except _UNREADABLE as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} is not a readable image ({cause}); use a whole JPEG, PNG or HEIC file") from error


def open_image(path: str | os.PathLike[str]) -> Image.Image:
    """A picture's file, with its header read and its pixels not yet."""
    try:
        return Image.open(path)
    except UnidentifiedImageError:
        import pillow_heif  # slow to import, and registering it would change the host program's Pillow

        if not pillow_heif.is_supported(path):
            raise
        return pillow_heif.HeifImageFile(path)


def list_images(folder: Path, recursive: bool = False, also: str | None = None) -> list[Path]:
    """A folder's pictures in natural order, without hidden ones. Those that cannot be read are counted in a warning."""
    files = list_files(folder, recursive)
    suffixes = {*_LISTED_SUFFIXES, also}  # a caller may read one more format itself
    images = [path for path in files if path.suffix.lower() in suffixes]
    read = {path.with_suffix("") for path in images} if len(images) < len(files) else set()
    # A camera's raw file beside its JPEG is the same picture.
    others = [path for path in files if path.suffix.lower() not in suffixes and path not in _counted]
    if passed_over := [path for path in others if path.with_suffix("") not in read and _is_a_picture(path)]:
        _counted.update(passed_over)
        logging.getLogger("dhn_edge").warning(
            "%d of the %d pictures in %s cannot be read, and are left out (the first is %s); save them as JPEG or PNG",
            *(len(passed_over), len(passed_over) + len(images), folder, passed_over[0].relative_to(folder)),
        )
    return sorted(images, key=natural_order)


def list_files(folder: Path, recursive: bool = True) -> list[Path]:
    """Without hidden ones. Links to folders are followed, but no folder is entered twice."""
    files, entered, waiting = [], set(), deque([folder])
    while waiting:
        if (real := (current := waiting.popleft()).resolve()) in entered:
            continue
        entered.add(real)
        with os.scandir(current) as entries:
            for entry in sorted(entries, key=lambda entry: (entry.is_symlink(), entry.name)):
                if entry.name.startswith("."):
                    continue
                if not entry.is_dir():
                    files.append(current / entry.name)
                elif recursive and os.access(entry, os.R_OK):
                    waiting.append(current / entry.name)
    return files


def natural_order(name: object) -> Any:
    """The key by which 2 sorts before 10, whatever the case."""
    return _natural_key()(str(name))


@cache
def _natural_key() -> Callable[[str], Any]:
    import natsort  # only folders need it, and it takes a tenth of the start

    return natsort.natsort_keygen(alg=natsort.ns.IGNORECASE)


def _is_a_picture(path: Path) -> bool:
    import mimetypes

    if path.suffix.lower() in _UNREADABLE_SUFFIXES:
        return True
    if kind := mimetypes.guess_file_type(path)[0]:
        return kind.startswith("image/")
    if path.is_file():
        with suppress(*_UNREADABLE), Image.open(path):
            return True
    return False


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise InputError(f"the picture is {width}x{height}, above the limit of 8K (8192x4320); scale it down first")
    if width == 0 or height == 0:
        raise InputError(f"the picture is empty ({width}x{height}); check the slice or box that it was cut with")


def orientation_of(image: Image.Image) -> int:
    """EXIF's number for how the pixels are stored. A viewer shows a picture whose tags are damaged as it is: 1."""
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (*_UNREADABLE, TypeError, struct.error):
        return 1


def _pil_to_bgr(image: Image.Image) -> Bytes:
    check_size(*image.size)
    image.load()  # a TIFF is turned as it loads, and a PNG's orientation may follow its pixels
    if (turn := _TO_UPRIGHT.get(orientation_of(image))) is not None:
        image = image.transpose(turn)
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
