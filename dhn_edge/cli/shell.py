"""How all three commands behave in a shell: results on standard output, and a mistake as one line."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any

import typer

from dhn_edge.errors import DhnError


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"dhn-edge {version('dhn-edge')}")
        raise typer.Exit


def _version(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Show the version and exit.", callback=_print_version, is_eager=True, expose_value=False
        ),
    ] = False,
) -> None:
    """Typer makes options only from a function's signature."""


class _App(typer.Typer):
    """Calling it runs the program, in which each command and subcommand also takes `--version`."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        program, holder = typer.main.get_command(self), typer.Typer(add_completion=False)
        holder.command()(_version)
        [option] = typer.main.get_command(holder).params
        for command in (program, *getattr(program, "commands", {}).values()):
            command.params.append(option)
        return program(*arguments, **options)


def new_app(description: str | None = None) -> typer.Typer:
    return _App(help=description, add_completion=False, rich_markup_mode=None)


def note(message: object) -> None:
    print(message, file=sys.stderr)


def drop_standard_output() -> None:
    """Once the reader of a pipe has gone, Python would complain again as it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """Ctrl-C, SIGTERM and a hang-up end the run in good order, with open tracks reported and files closed."""
    stop = threading.Event()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def progress_bar(description: str, total: int | None) -> Iterator[Callable[[], None]]:
    """A function that advances the bar. There is a bar only on a terminal, and only where the end is known."""
    if not (total and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Lines for the same terminal go above the bar; lines for a pipe must stay in the pipe.
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield partial(bar.advance, bar.add_task(description, total=total))


@contextmanager
def training_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise DhnError(f'this needs {error.name}; run `pip install ".[train]"` in the project') from error


def run_app(app: Callable[[], object]) -> None:
    try:
        app()
    except (DhnError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)
