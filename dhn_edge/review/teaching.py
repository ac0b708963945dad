"""Running `dhn-train teach` for the review page. It is another process, since the runtime does not import training."""

import importlib.util
import json
import os
import shlex
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, Literal

from dhn_edge.errors import InputError

# `dhn-train` of this very environment, whether or not that is on the PATH. -P keeps the current folder's files out.
_PROGRAM = (sys.executable, "-P", "-c", "from dhn_training.cli import main; main()")
_LINES_KEPT = 200


class Teaching:
    """One run at a time, whose progress and result any tab can read."""

    def __init__(self, folder: Path, start: Path | None = None):
        self._start, self._model = start, folder.absolute() / "taught.onnx"
        self._arguments = ["teach", str(folder.absolute()), "-o", str(self._model)]
        self._arguments += ["--from", str(start.absolute())] if start else []
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[str], threading.Thread] | None = None
        self._state: Literal["idle", "running", "done", "failed", "stopped"] = "idle"
        self._lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self._result: object = None

    def status(self) -> dict[str, Any]:
        return {
            "available": _has_train_extra(),
            "command": command_line(["dhn-train", *self._arguments]),
            "run": command_line(["dhn-edge", "run", "--camera", "0", "--model", str(self._model)]),
            "start": self._start and self._start.name,
            "state": self._state,
            "lines": list(self._lines.copy()),
            "result": self._result,
        }

    def start(self) -> None:
        if not _has_train_extra():
            raise InputError('teaching needs the `train` extra; run `pip install ".[train]"` in the project')
        with self._lock:
            if self._state == "running":
                return
            output = tempfile.TemporaryFile()  # noqa: SIM115 (the thread closes it)
            process = subprocess.Popen(
                [*_PROGRAM, *self._arguments, "--json"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            )
            self._lines.clear()
            self._state, self._result = "running", None
            self._running = process, threading.Thread(target=self._follow, args=(process, output), daemon=True)
            self._running[1].start()

    def stop(self) -> None:
        with self._lock:
            if self._running and self._state == "running":
                process, thread = self._running
                process.terminate()
                thread.join()
                self._state = "done" if self._result else "stopped"

    def _follow(self, process: subprocess.Popen[str], output: IO[bytes]) -> None:
        with output:
            with process:
                for line in filter(None, map(str.rstrip, process.stderr or ())):
                    self._lines.append(line)
            output.seek(0)
            try:
                self._result = json.load(output) if process.returncode == 0 else None
            except ValueError as error:
                self._lines.append(f"error: the result cannot be read ({error}); run the command in a terminal")
        if process.returncode and not (self._lines and self._lines[-1].startswith("error:")):
            self._lines.append(f"dhn-train ended with status {process.returncode}")
        self._state = "done" if self._result else "failed"


def _has_train_extra() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "lightning"))


def command_line(words: Sequence[str]) -> str:
    """As a person would type it here."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
