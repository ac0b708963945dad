"""Preparing pictures in other processes."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import cv2
from torch.utils.data import DataLoader


def in_workers(
    prepare: Callable[[Any], Any], jobs: Sequence[object], workers: int, pinned: bool = False
) -> DataLoader[Any]:
    """Each job's result, in order. With no workers, this process prepares them."""
    # Forked workers share the pictures, of which there may be gigabytes, and the drawings, which cannot be pickled.
    start = "fork" if workers and sys.platform != "win32" else None
    if workers:
        cv2.setNumThreads(0)  # its threads do not survive a fork, and a worker would wait for them
    return DataLoader(
        jobs,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=prepare,
        num_workers=workers,
        pin_memory=pinned and bool(workers),
        multiprocessing_context=start,
    )
