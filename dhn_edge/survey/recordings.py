"""Finding the recordings among the files and folders that the user names."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from dhn_edge.imaging.images import IMAGE_SUFFIXES, natural_order
from dhn_edge.sources.bags import find_bag
from dhn_edge.survey.positions.logs import LOG_SUFFIXES
from dhn_edge.survey.records import Kind, Recording

_VIDEO_SUFFIXES = frozenset(
    ".3gp .asf .avi .flv .h264 .h265 .hevc .m2ts .m4v .mjpeg .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts .webm .wmv".split()  # noqa: SIM905
)


@dataclass
class Search:
    recordings: dict[Path, Recording] = field(default_factory=dict)  # by real path, so that each counts once
    faults: list[str] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)  # files that are neither recordings nor GPS logs
    _folders: set[Path] = field(default_factory=set)
    _logs: dict[Path, dict[str, Path]] = field(default_factory=dict)

    def add(self, path: Path) -> None:
        if bag := find_bag(path):
            self._keep(bag[0], "bag", bag[1])
        elif path.is_dir():
            self._walk(path)
        elif not path.is_file():
            self.faults.append(f"{path} does not exist; check the path")
        elif path.suffix.lower() not in LOG_SUFFIXES:  # a shell's * names the logs too
            self._keep(path, "photo" if _is_photo(path) else "video")

    def _walk(self, top: Path) -> None:
        def unreadable(error: OSError) -> None:
            self.faults.append(f"cannot list {error.filename} ({error.strerror}); check its permissions")

        for root, folders, files in os.walk(top, onerror=unreadable, followlinks=True):
            folder = Path(root)
            is_new = folder.resolve() not in self._folders
            self._folders.add(folder.resolve())
            if not is_new or find_bag(folder):
                folders.clear()
                if is_new:
                    self._keep(folder, "bag")
                continue
            folders[:] = sorted((name for name in folders if not name.startswith(".")), key=natural_order)
            paths = [folder / name for name in sorted(files, key=natural_order) if not name.startswith(".")]
            for path in paths:
                if _is_photo(path) or path.suffix.lower() in _VIDEO_SUFFIXES:
                    self._keep(path, "photo" if _is_photo(path) else "video")
                elif find_bag(path):
                    self._keep(path, "bag")
                elif path.suffix.lower() not in LOG_SUFFIXES:
                    self.others.append(path)

    def _keep(self, path: Path, kind: Kind, topic: str | None = None) -> None:
        if path.parent not in self._logs:
            self._logs[path.parent] = _logs_in(path.parent)
        logs = self._logs[path.parent]
        log = logs.get(path.stem.casefold()) or logs.get(path.name.casefold())
        recording = Recording(path.resolve(), printable(str(path)), kind, log and log.resolve(), topic)
        self.recordings.setdefault(recording.path / (topic or "").lstrip("/"), recording)


def search(inputs: Iterable[Path]) -> Search:
    found = Search()
    for path in inputs:
        found.add(path)
    return found


def printable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which no output can."""
    return text.encode(errors="backslashreplace").decode()


def _is_photo(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def _logs_in(folder: Path) -> dict[str, Path]:
    """By stem. A GPX file wins over an NMEA file."""
    logs = (path for path in folder.glob("*") if path.suffix.lower() in LOG_SUFFIXES)
    return {path.stem.casefold(): path for path in sorted(logs, reverse=True)}
