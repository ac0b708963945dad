"""`dhn-edge review`."""

import logging
import signal
import socket
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from dhn_edge.cli.shell import note
from dhn_edge.errors import InputError, OutputError
from dhn_edge.review.folders import READ_BACK, export_folders
from dhn_edge.review.store import ReviewStore


def review(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="What `run --review-dir` recorded.")] = Path("review"),
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. 0 takes any free one.")] = 8765,
    merge: Annotated[
        list[Path] | None, typer.Option(help="Take in a store, even one in use, and exit. Repeatable.")
    ] = None,
    export: Annotated[Path | None, typer.Option(help="Write the labelled items as class folders, and exit.")] = None,
    start: Annotated[
        Path | None, typer.Option("--from", help="The checkpoint that the page teaches. By default, the bundled one.")
    ] = None,
) -> None:
    """Label flagged signs on a local web page, and teach them to the model."""
    if start and not start.is_file():
        raise InputError(f"{start} is not a file; give --from the .ckpt that `dhn-train` wrote")
    with ExitStack() as cleanup:
        others = [cleanup.enter_context(closing(ReviewStore(other))) for other in merge or []]
        store = cleanup.enter_context(closing(ReviewStore(folder, create=bool(merge))))
        for other in others:
            if other.path.samefile(store.path):
                raise InputError(f"{folder} cannot be merged into itself; name another store")
            print(f"{store.merge(other)} new items from {other.path.parent}")
        if export:
            print(f"{export_folders(store, export)} items written to {export}")
            note(READ_BACK)
    if not (merge or export):
        _serve(folder, port, start)


def _serve(folder: Path, port: int, start: Path | None) -> None:
    from werkzeug.serving import make_server

    from dhn_edge.review.server import create_app
    from dhn_edge.review.teaching import Teaching

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise OutputError(f"cannot listen on port {port} ({error.strerror}); choose another with --port") from error
    teaching = Teaching(folder, start)
    # Ending by an exception lets a run of `teach` be ended too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listener, ExitStack() as cleanup:
        cleanup.callback(teaching.stop)
        server = make_server("127.0.0.1", port, create_app(folder, teaching), threaded=True, fd=listener.fileno())
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
        note("Open that address in a browser. Ctrl-C ends the page.")
        server.serve_forever()
