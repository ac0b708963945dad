"""Sharing recordings out: to this machine's cores, or to a Dask cluster. Dask does the scheduling for both."""

import logging
import signal
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice
from typing import Any

from dhn_edge.errors import DhnError, InputError
from dhn_edge.survey.records import Reading, Recording, Settings

_MOST_IN_FLIGHT = 2000  # recordings; the scheduler's memory then does not grow with the survey
_CONNECTING_SECONDS = 10
_LOCAL_CONFIG = {
    "distributed.worker.profile.enabled": False,  # it samples each worker a hundred times a second
    "distributed.admin.tick.interval": "500ms",
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Dask's default hands freed memory back at once, and each frame would then fault its pages in again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


def read_all(
    recordings: Sequence[Recording], settings: Settings, workers: int | None, scheduler: str | None
) -> Generator[tuple[Recording, Reading]]:
    """Each recording with its reading, as they finish."""
    if not recordings:
        return
    from dask.system import CPU_COUNT  # which, unlike Python's own count, heeds a container's quota

    count = min(workers or CPU_COUNT, len(recordings))
    if count == 1 and not scheduler:
        yield from ((recording, _read(recording, settings)) for recording in recordings)
        return
    with _client(count, scheduler) as client:
        crashed: list[Recording] = []
        yield from _submit(client, recordings, settings, _MOST_IN_FLIGHT, crashed)
        # A file that crashes its worker gets those queued behind it blamed too, so each is tried once more, alone.
        guilty: list[Recording] = []
        yield from _submit(client, crashed, settings, 1, guilty)
        for recording in guilty:
            yield recording, Reading(faults=["each worker that read it died; check that it is whole, and their memory"])


def _read(recording: Recording, settings: Settings) -> Reading:
    from dhn_edge.survey.reading import read_recording  # slow to import, and the client of a cluster never needs it

    return read_recording(recording, settings)


def _submit(
    client: Any, recordings: Sequence[Recording], settings: Settings, at_once: int, crashed: list[Recording]
) -> Iterator[tuple[Recording, Reading]]:
    from distributed import KilledWorker, as_completed

    waiting, running, finished = enumerate(recordings), {}, as_completed(loop=client.loop)

    def start(count: int) -> None:
        for index, recording in islice(waiting, count):
            future = client.submit(_read, recording, settings, pure=False, priority=-index)
            running[future] = recording
            finished.add(future)

    start(at_once)
    for future in finished:
        recording = running.pop(future)
        try:
            reading = future.result()
        except KilledWorker:
            crashed.append(recording)
        except (CancelledError, ImportError, RuntimeError) as error:
            raise DhnError(
                f"the cluster failed ({' '.join(str(error).split())[:200]}); check that its scheduler runs, and that "
                "each machine has this release with the `survey` extra. What has been read is kept"
            ) from None
        else:
            yield recording, reading
        future.release()
        start(1)


@contextmanager
def _client(workers: int, scheduler: str | None) -> Iterator[Any]:
    import dask
    from distributed import Client, LocalCluster

    # Faults come back as results and errors. Dask's own log would bury them.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    if not scheduler:
        with (
            dask.config.set(_LOCAL_CONFIG),
            # Left to itself, Dask serves a dashboard to the whole network.
            LocalCluster(
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=None,
                silence_logs=logging.CRITICAL,
            ) as cluster,
            Client(cluster) as client,
        ):
            client.run(_ignore_interrupts)
            yield client
        return
    try:
        client = Client(scheduler, timeout=_CONNECTING_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {scheduler} ({error}); give the address that `dask scheduler` printed"
        ) from None
    with client:
        if not client.nthreads():
            logging.getLogger("dhn_edge").warning("Waiting for a worker; start one with `dask worker %s`", scheduler)
        yield client


def _ignore_interrupts() -> None:
    """A terminal sends Ctrl-C to the workers too. The survey's own process stops them, without their tracebacks."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
