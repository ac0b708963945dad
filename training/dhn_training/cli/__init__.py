"""The `dhn-train` command. Each subcommand imports torch only when it runs, so that help and errors are quick."""

import ctypes
import logging
import platform

import cv2

from dhn_edge.cli.shell import new_app, run_app, training_extra
from dhn_training.cli import download, measuring, reproduce, training

_MALLOC_LIMITS = {-1: 256 << 20, -3: 32 << 20}  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD

app = new_app("Train, measure and calibrate DHN Edge's models.")
for command in (
    training.fit,
    training.finder,
    training.teach,
    measuring.evaluate,
    measuring.calibrate,
    reproduce.reproduce,
    download.download,
):
    app.command()(command)


def main() -> None:
    cv2.setNumThreads(1)  # crops are too small to share out, and torch has the cores
    logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)
    _keep_freed_memory()
    run_app(_run)


def _keep_freed_memory() -> None:
    """glibc returns each update's buffers to the system, and faulting them in again can take half of the time."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in _MALLOC_LIMITS.items():
            ctypes.CDLL(None).mallopt(option, size)


def _run() -> None:
    with training_extra():
        app()
