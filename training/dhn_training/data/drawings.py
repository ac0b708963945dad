"""A sign's official drawing, from an SVG file or a picture, as a sprite: BGRA with premultiplied alpha."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from dhn_edge.arrays import Bytes, Flags
from dhn_edge.errors import InputError
from dhn_edge.imaging.images import check_size, read_image

_SIZE = 112
_PAINTS, _FLAT_SHARE = 8, 0.7


def is_drawing(path: Path) -> bool:
    """Whether it has transparent parts, or is mostly a few exact colours, as no photograph is."""
    if path.suffix.lower() == ".svg":
        return True
    colours = read_image(path).reshape(-1, 3).astype(np.int32) @ (1, 1 << 8, 1 << 16)
    counts = np.sort(np.unique(colours, return_counts=True)[1])
    return bool(counts[-_PAINTS:].sum() > _FLAT_SHARE * len(colours) or _pixels_of(path)[..., 3].min() == 0)


def read_drawing(path: Path) -> Bytes:
    """Cut to its outline. A file with no transparency is taken to stand on a white page."""
    sprite = _pixels_of(path)
    if sprite[..., 3].min() == 255:
        sprite[_page_around(sprite)] = 0
    x, y, width, height = cv2.boundingRect((sprite[..., 3] > 64).view(np.uint8))
    if not width:
        raise InputError(f"{path} is blank; mend or remove it")
    size = [max(2, round(side * _SIZE / max(width, height))) for side in (width, height)]
    return cv2.resize(sprite[y : y + height, x : x + width], size, interpolation=cv2.INTER_AREA)


def _pixels_of(path: Path) -> Bytes:
    try:
        with Image.open(io.BytesIO(_rendered(path)) if path.suffix.lower() == ".svg" else path) as image:
            check_size(*image.size)
            return cv2.cvtColor(np.asarray(image.convert("RGBA").convert("RGBa")), cv2.COLOR_RGBA2BGRA)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a readable drawing ({error}); mend or remove it") from error


def _rendered(path: Path) -> bytes:
    import resvg_py

    return bytes(resvg_py.svg_to_bytes(svg_path=str(path), width=2 * _SIZE, height=2 * _SIZE, dpi=96))


def _page_around(sprite: Bytes) -> Flags:
    white = np.pad(sprite[..., :3].min(axis=2) > 215, 1, constant_values=True).view(np.uint8)
    regions = cv2.connectedComponents(white, connectivity=4)[1]
    page = (regions == regions[0, 0])[1:-1, 1:-1]
    paint = cv2.convexHull(cv2.findNonZero((~page).view(np.uint8))) if not page.all() else None
    # White that reaches the page through a gap in the border is still part of the sign.
    inside = cv2.fillConvexPoly(np.zeros(page.shape, np.uint8), paint, 1) if paint is not None else 0
    return page & (inside == 0)
