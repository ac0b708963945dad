"""The review page's web application. It is for one person on this machine, and answers nobody else."""

import json
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import cv2
from flask import Flask, Response, abort, g, request
from PIL import Image

from dhn_edge.arrays import Bytes
from dhn_edge.classification.explanation import operator_pictures
from dhn_edge.errors import DhnError, InputError
from dhn_edge.imaging.images import to_bgr
from dhn_edge.operators import OperatorSettings
from dhn_edge.review import browsing
from dhn_edge.review.store import ReviewStore

_STATIC = Path(__file__).parent / "static"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(folder: Path) -> Flask:
    app = Flask(__name__, static_folder=_STATIC)
    app.config["MAX_CONTENT_LENGTH"] = 8_000_000

    @app.before_request
    def refuse_strangers() -> None:
        # A web page elsewhere can reach loopback through the user's browser, under its own origin or host name.
        own_origin = f"http://{request.host}"
        if (
            urlsplit(own_origin).hostname not in ("127.0.0.1", "localhost")
            or request.headers.get("Origin", own_origin) != own_origin
            or request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
        ):
            abort(403)
        g.store = ReviewStore(folder)

    @app.teardown_request
    def close_store(_: object) -> None:
        if "store" in g:
            g.store.close()

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    app.register_error_handler(DhnError, lambda error: ({"error": str(error)}, 400))
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.add_url_rule("/api/overview", "overview", lambda: browsing.overview(g.store))
    app.add_url_rule(
        "/api/undo", "undo", lambda: {"items": g.store.undo()} if request.is_json else abort(415), methods=["POST"]
    )
    app.add_url_rule("/api/label", view_func=_label, methods=["POST"])
    app.add_url_rule("/api/items", view_func=_items)
    app.add_url_rule("/api/items/<item>", view_func=_detail)
    app.add_url_rule("/pictures/<item>/crop/<int(max=99):rank>", view_func=_crop)
    app.add_url_rule("/pictures/<item>/map/<int:index>", view_func=_map)
    app.add_url_rule("/pictures/<item>/frame", view_func=_frame)
    app.add_url_rule("/pictures/class", view_func=_class_picture)
    return app


def _label() -> dict[str, int]:
    match request.get_json():
        case {"items": list(items), "label": str() | None as name} if all(isinstance(item, str) for item in items):
            return {"count": g.store.label(items, name)}
    raise InputError("the request is not a list of items and a label")


def _items() -> list[dict[str, Any]]:
    query = request.args
    offset = min(max(query.get("offset", 0, int), 0), 1 << 40)
    wanted = browsing.Filter(
        query.get("state") == "labelled", query.get("reason"), query.get("class"), query.get("like"), offset
    )
    return browsing.page(g.store, wanted)


def _detail(item: str) -> dict[str, Any]:
    has_frame = g.store.sql.execute("SELECT 1 FROM frames WHERE item = ?", (item,)).fetchone() is not None
    return {"crops": len(g.store.crops(item)), "maps": list(_maps(item)), "frame": has_frame}


def _maps(item: str) -> dict[str, Bytes]:
    crops = g.store.crops(item) or abort(404)
    return operator_pictures(crops[0].tight, OperatorSettings())


def _map(item: str, index: int) -> Response:
    return _png((list(_maps(item).values())[index:] or abort(404))[0])


def _crop(item: str, rank: int) -> Response:
    return _stored("SELECT png FROM crops WHERE item = ? AND rank = ?", (item, rank), "image/png")


def _frame(item: str) -> Response:
    return _stored("SELECT jpeg FROM frames WHERE item = ?", (item,), "image/jpeg")


def _class_picture() -> Response:
    """A drawing for a bundled class, and a labelled item for any other."""
    name = request.args.get("name", "")
    if name in _drawn_classes():
        return _png(_drawn_classes()[name])
    example = "SELECT id FROM items WHERE label = ? ORDER BY usefulness DESC LIMIT 1"
    return _stored(f"SELECT png FROM crops WHERE rank = 0 AND item = ({example})", (name,), "image/png")


@cache
def _drawn_classes() -> dict[str, Bytes]:
    """The sheet is a column of squares, with their names in its text."""
    with Image.open(_STATIC / "classes.png") as image:
        sheet, side = to_bgr(image), image.width
        return {name: sheet[row * side : (row + 1) * side] for row, name in enumerate(json.loads(image.info["labels"]))}


def _stored(query: str, values: tuple[object, ...], kind: str) -> Response:
    return Response((g.store.sql.execute(query, values).fetchone() or abort(404))[0], mimetype=kind)


def _png(picture: Bytes) -> Response:
    return Response(cv2.imencode(".png", picture)[1].tobytes(), mimetype="image/png")
