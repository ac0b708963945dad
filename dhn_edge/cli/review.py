"""`dhn-edge review`."""

import logging
import socket
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from dhn_edge.cli.shell import note
from dhn_edge.errors import InputError, OutputError
from dhn_edge.review.folders import export_folders
from dhn_edge.review.store import ReviewStore


def review(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="What `run --review-dir` recorded.")] = Path("review"),
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. 0 takes any free one.")] = 8765,
    merge: Annotated[list[Path] | None, typer.Option(help="Take in another store, and exit. Repeatable.")] = None,
    export: Annotated[Path | None, typer.Option(help="Write the labelled items as class folders, and exit.")] = None,
) -> None:
    """Label flagged signs on a local web page."""
    others = [ReviewStore(other) for other in merge or []]
    with closing(ReviewStore(folder, create=bool(merge))) as store:
        for other in others:
            if other.path.samefile(store.path):
                raise InputError(f"{folder} cannot be merged into itself; name another store")
            print(f"{store.merge(other)} new items from {other.path.parent}")
        if export:
            print(f"{export_folders(store, export)} items written to {export}")
    if not (merge or export):
        _serve(folder, port)


def _serve(folder: Path, port: int) -> None:
    from werkzeug.serving import make_server

    from dhn_edge.review.server import create_app

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise OutputError(f"cannot listen on port {port} ({error.strerror}); choose another with --port") from error
    with listener:
        server = make_server("127.0.0.1", port, create_app(folder), threaded=True, fd=listener.fileno())
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
        note("Open that address in a browser. Ctrl-C ends the page.")
        server.serve_forever()
