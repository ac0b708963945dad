"""The pictures of the review page: an item's views, what the operators make of it, and one for each class."""

import base64
import json
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from flask import Blueprint, Response, abort, g, request
from PIL import Image

from dhn_edge.arrays import Bytes
from dhn_edge.classification.explanation import operator_pictures
from dhn_edge.operators import OperatorSettings

pictures = Blueprint("pictures", __name__, url_prefix="/pictures")
_SHEET = Path(__file__).parent / "static" / "classes.png"
_CARD_SIDE = 200
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 90, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
_EXAMPLE = "SELECT id FROM items WHERE label = ? ORDER BY usefulness DESC LIMIT 1"


def operator_maps(item: str) -> dict[str, Bytes]:
    crops = g.store.crops(item, most=1) or abort(404)
    return operator_pictures(crops[0].tight, OperatorSettings())


def card_picture(item: str) -> str | None:
    """A data URL. A request for each card would take most of the time of the first screen."""
    for crop in g.store.crops(item, most=1):
        scale = min(1, _CARD_SIDE / max(crop.picture.shape))
        size = [max(1, round(side * scale)) for side in crop.picture.shape[1::-1]]
        jpeg = cv2.imencode(".jpg", cv2.resize(crop.picture, size, interpolation=cv2.INTER_AREA), _JPEG)[1]
        return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
    return None


def has_picture(name: str) -> bool:
    return name in _drawn_classes() or g.store.sql.execute(_EXAMPLE, (name,)).fetchone() is not None


@pictures.get("/<item>/crop/<int(max=99):rank>")
def _crop(item: str, rank: int) -> Response:
    return _stored("SELECT png FROM crops WHERE item = ? AND rank = ?", (item, rank), "image/png")


@pictures.get("/<item>/map/<int:index>")
def _map(item: str, index: int) -> Response:
    return _png((list(operator_maps(item).values())[index:] or abort(404))[0])


@pictures.get("/<item>/frame")
def _frame(item: str) -> Response:
    return _stored("SELECT jpeg FROM frames WHERE item = ?", (item,), "image/jpeg")


@pictures.get("/class")
def _class_picture() -> Response:
    """A drawing if there is one, and otherwise a labelled item."""
    name = request.args.get("name", "")
    if name in _drawn_classes():
        return _png(_drawn_classes()[name])
    return _stored(f"SELECT png FROM crops WHERE rank = 0 AND item = ({_EXAMPLE})", (name,), "image/png")


@cache
def _drawn_classes() -> dict[str, Bytes]:
    """The sheet is a column of squares, with their names in its text."""
    with Image.open(_SHEET) as image:
        sheet, side = np.asarray(image.convert("RGB"))[..., ::-1], image.width
        return {name: sheet[row * side : (row + 1) * side] for row, name in enumerate(json.loads(image.info["labels"]))}


def _stored(query: str, values: tuple[object, ...], kind: str) -> Response:
    return Response((g.store.sql.execute(query, values).fetchone() or abort(404))[0], mimetype=kind)


def _png(picture: Bytes) -> Response:
    return Response(cv2.imencode(".png", picture)[1].tobytes(), mimetype="image/png")
