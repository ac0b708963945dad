"""The review page's web application. It is for one person on this machine, and answers nobody else."""

import sqlite3
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from flask import Blueprint, Flask, Response, abort, current_app, g, request, send_from_directory

from dhn_edge.catalogue import CATALOGUE
from dhn_edge.errors import DhnError, InputError
from dhn_edge.review import browsing, classes
from dhn_edge.review.pictures import card_picture, has_picture, operator_maps, pictures
from dhn_edge.review.store import Change, ReviewStore
from dhn_edge.review.teaching import Teaching, command_line

_STATIC = Path(__file__).parent / "static"
# Python would ask the system, and Windows may answer that a script is plain text, which browsers refuse to run.
_CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_BUNDLED_MODEL = "classifier.onnx"
api = Blueprint("api", __name__, url_prefix="/api")

type Answer = dict[str, Any]


def create_app(folder: Path, teaching: Teaching | None = None) -> Flask:
    app, overview = Flask(__name__, static_folder=None), classes.Overview(folder)
    app.config.update(MAX_CONTENT_LENGTH=8_000_000, OVERVIEW=overview, TEACHING=teaching or Teaching(folder))
    weakref.finalize(app, overview.close)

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
        if request.method == "POST" and not request.is_json:  # any page can post a form
            abort(415)
        if request.blueprint:
            g.store = ReviewStore(folder)

    @app.teardown_request
    def close_store(_: object) -> None:
        if "store" in g:
            g.store.close()

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    @app.get("/static/<name>")
    def static_file(name: str = "index.html") -> Response:
        return send_from_directory(_STATIC, name, mimetype=_CONTENT_TYPES.get(Path(name).suffix) or abort(404))

    app.register_error_handler(DhnError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(sqlite3.Error, lambda error: ({"error": f"cannot read the store ({error})"}, 500))
    app.register_blueprint(api)
    app.register_blueprint(pictures)
    return app


@dataclass(frozen=True)
class _Decision:
    seen: dict[str, str | None]  # each item, with the label that the page shows for it
    name: str | None = None  # None confirms


@dataclass(frozen=True)
class _Renaming:
    name: str
    into: str


@dataclass(frozen=True)
class _Undoing:
    step: int | None = None


def _body[Kind](kind: type[Kind]) -> Kind:
    try:
        return msgspec.json.decode(request.get_data(), type=kind)
    except msgspec.MsgspecError as error:
        raise InputError(f"the request is malformed ({error}); reload the page") from error


@api.get("/overview")
def _overview() -> Answer:
    record = command_line(["dhn-edge", "run", "--camera", "0", "--review-dir", str(g.store.path.parent.absolute())])
    return current_app.config["OVERVIEW"].current() | {"record": record}


@api.post("/items")
def _items() -> Answer:
    items = browsing.page(g.store, _body(browsing.Filter))
    return {
        "items": [item | {"picture": card_picture(item["id"])} for item in items],
        "more": len(items) == browsing.PAGE,
    }


@api.get("/items/<item>")
def _detail(item: str) -> Answer:
    [described] = browsing.described(g.store, [item]) or abort(404)
    suggested = browsing.suggestions(g.store, item)
    count = "SELECT count(*) FROM {} WHERE item = ?".format
    return {
        **{table: g.store.sql.execute(count(table), (item,)).fetchone()[0] for table in ("crops", "frames")},
        "maps": list(operator_maps(item)),
        "suggestions": list(suggested.items()),
        "pictured": list(filter(has_picture, [*suggested, *dict(described["candidates"])])),
    }


@api.post("/items/<item>/alike")
def _alike(item: str) -> list[str]:
    return browsing.alike_among(g.store, item, _body(list[str]))


@api.get("/classes")
def _find_class() -> Answer:
    used = g.store.label_counts()
    names = [*map(g.store.spellings(), used), *g.store.known_names(), *CATALOGUE]
    found = classes.find(names, request.args.get("typed", ""))
    rows = [{"name": name, "labelled": used.get(name, 0), "pictured": has_picture(name)} for name in found["matches"]]
    return found | {"matches": rows}


@api.post("/label")
def _label() -> Answer:
    wanted = _body(_Decision)
    return _outcome(g.store.label(list(wanted.seen), wanted.name, wanted.seen), *wanted.seen)


@api.post("/unlabel")
def _unlabel() -> Answer:
    seen = _body(_Decision).seen
    return _outcome(g.store.unlabel(list(seen), seen), *seen)


@api.post("/rename")
def _rename() -> Answer:
    wanted = _body(_Renaming)
    return _outcome(g.store.rename(wanted.name, wanted.into))


@api.post("/undo")
def _undo() -> Answer:
    step = _body(_Undoing).step or 0
    return _outcome(Change(step, changed=g.store.undo(step), conflicts=g.store.items_of(step)))


def _outcome(change: Change, *asked: str) -> Answer:
    """With the items as they are now."""
    items = list(dict.fromkeys([*change.changed, *change.conflicts, *asked]))
    return vars(change) | {"items": browsing.described(g.store, items)}


@api.get("/teaching")
def _teaching() -> Answer:
    files = {model.rpartition(" ")[0] for (model,) in g.store.sql.execute("SELECT id FROM models")}
    return current_app.config["TEACHING"].status() | {"own_models": sorted(files - {_BUNDLED_MODEL, ""})}


@api.post("/teaching/start")
def _start_teaching() -> Answer:
    current_app.config["TEACHING"].start()
    return _teaching()


@api.post("/teaching/stop")
def _stop_teaching() -> Answer:
    current_app.config["TEACHING"].stop()
    return _teaching()
