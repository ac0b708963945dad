"""One survey, from the user's files to its outputs."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from dhn_edge.errors import InputError
from dhn_edge.files import check_writable, refuse_to_overwrite
from dhn_edge.review.store import ReviewStore
from dhn_edge.survey.cache import Cache, open_cache
from dhn_edge.survey.fingerprints import fingerprint
from dhn_edge.survey.outputs.tables import writer_for
from dhn_edge.survey.positions.logs import read_log
from dhn_edge.survey.recordings import Search, printable, search
from dhn_edge.survey.records import MappedSign, Reading, Recording, Settings
from dhn_edge.survey.workers import read_all

type Tell = Callable[[str], None]


class Job:
    """Call `read` to its end, and then `write`. Faults and notes go to `tell` as they become known."""

    def __init__(
        self, found: Search, output: Path, settings: Settings, review_dir: Path | None, cache: Cache, tell: Tell
    ):
        self._output, self._settings, self._review_dir = output, settings, review_dir
        self._cache, self._tell = cache, tell
        self._recordings = [found.recordings[path] for path in sorted(found.recordings)]
        self._counts = Counter(bad=len(found.faults))
        self.faults: list[str] = []
        for fault in found.faults:
            self._fail(printable(fault))
        # Taken before reading, so that a file that is still being copied is read again next time.
        self._fingerprints = {recording: fingerprint(recording, settings) for recording in self._recordings}
        self.unread = []
        for recording, own in self._fingerprints.items():
            if cache.holds(recording, own):
                self._account_for(recording, cache.reading(recording))
            else:
                self.unread.append(recording)

    @staticmethod
    @contextmanager
    def open(
        inputs: Sequence[Path], output: Path, settings: Settings, review_dir: Path | None, tell: Tell
    ) -> Iterator[Job]:
        """Fails at once for any mistake that would otherwise show only after hours of reading."""
        writer_for(output)
        found, outputs = search(inputs), [output, output.with_suffix(".html"), output.with_suffix(".cache")]
        if not found.recordings:
            nothing = f"there is no video, photograph or bag in {inputs[0]}; name some, or a folder that holds them"
            raise InputError(found.faults[0] if found.faults else nothing)
        for path in outputs:
            check_writable(path)
            refuse_to_overwrite(path, [each for each in (*inputs, settings.gps) if each])
        if settings.gps:
            read_log(settings.gps)
        if review_dir:
            ReviewStore(review_dir, create=True).close()
        own = {path.resolve() for path in outputs}
        if others := [path for path in found.others if path.resolve() not in own]:
            tell(f"Passing over {_count(len(others), 'file')} of other kinds, such as {others[0]}")
        with open_cache(outputs[2]) as cache:
            yield Job(found, output, settings, review_dir, cache, tell)

    def read(self, workers: int | None, scheduler: str | None) -> Iterator[Recording]:
        """Gives each recording once its reading is safe in the cache."""
        longest_first = sorted(
            self.unread, key=_size, reverse=True
        )  # or one long one would keep all waiting at the end
        with closing(read_all(longest_first, self._settings, workers, scheduler)) as readings:
            for recording, reading in readings:
                # A fault may be a matter of permissions, or of a network disk, so the next survey tries again.
                self._cache.keep(recording, None if reading.faults else self._fingerprints[recording], reading)
                self._account_for(recording, reading)
                yield recording

    def write(self, gps_error: float) -> None:
        from dhn_edge.survey.doubts import store_doubts
        from dhn_edge.survey.inventory import Inventory
        from dhn_edge.survey.outputs.page import write_page

        counts, page = self._counts, self._output.with_suffix(".html")
        if not counts["readable"]:
            raise InputError(f"no recording could be read ({_count(counts['bad'], 'bad file')}), so nothing is written")
        if counts["without positions"]:
            self._tell(
                f"No positions for {_count(counts['without positions'], 'recording')}, whose signs are listed without "
                "a place; put a GPX or NMEA file of the same stem beside each, or pass --gps"
            )
        if counts["guessed lens"]:
            self._tell("The field of view was guessed; pass --fov for closer positions")
        inventory = Inventory(self._cache, self._recordings, gps_error, self._settings.min_confidence)

        def signs() -> Iterator[MappedSign]:
            for sign, _ in inventory:
                counts["doubtful"] += sign.needs_review
                yield sign

        writer_for(self._output)(self._output, signs())
        summary = (
            f"{_count(len(inventory), 'sign')} ({counts['doubtful']} doubtful, {len(inventory) - inventory.placed} "
            f"without a place) in {_count(len(self._recordings), 'recording')}"
        )
        routes = (line for recording in self._recordings for line in self._cache.reading(recording).route)
        write_page(page, inventory, routes, summary, self.faults)
        if self._review_dir:
            added = store_doubts(inventory, self._review_dir, self._settings)
            self._tell(f"Added {_count(added, 'doubtful sign')} to {self._review_dir}")
        cached = len(self._recordings) - len(self.unread)
        self._tell(f"{summary}: {len(self.unread)} read, {cached} unchanged, {counts['bad']} bad")
        self._tell(f"Wrote {self._output} and {page}")

    def _account_for(self, recording: Recording, reading: Reading) -> None:
        self._counts["bad"] += bool(reading.faults)
        self._counts["readable"] += bool(reading.frames)
        self._counts["without positions"] += not (reading.route or reading.faults)
        self._counts["guessed lens"] += reading.guessed_lens
        for fault in dict.fromkeys(reading.faults):
            whole_path = printable(str(recording.path))
            self._fail(
                fault.replace(whole_path, recording.name) if whole_path in fault else f"{recording.name}: {fault}"
            )
        for remark in dict.fromkeys(reading.notes):
            self._tell(f"{recording.name}: {remark}")

    def _fail(self, fault: str) -> None:
        self.faults.append(fault)
        self._tell(f"error: {fault}")


def _size(recording: Recording) -> int:
    return recording.path.stat().st_size if recording.path.is_file() else 0


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"
