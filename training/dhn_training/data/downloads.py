"""Fetching GTSRB and GTSDB from their makers' archive."""

import shutil
import zipfile
import zlib
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pooch
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

from dhn_edge.errors import InputError
from dhn_edge.sources.addresses import without_secrets
from dhn_training.progress import console, progress

_GTSRB = "https://sid.erda.dk/public/archives/daaeac0d7ce1152aea9b61d9f1e19370"
_GTSDB = "https://sid.erda.dk/public/archives/ff17dc924eba88d5d01a807357d6614c"
_TIMEOUT = 30  # seconds of silence
_BLOCK = 1 << 16


@dataclass(frozen=True)
class Archive:
    base: str
    name: str
    md5: str | None = None  # where none is published, the zip file's own checksums must do


DATA_SETS = {
    "gtsrb": (
        Archive(_GTSRB, "GTSRB_Final_Training_Images.zip"),
        Archive(_GTSRB, "GTSRB_Final_Test_Images.zip", "c7e4e6327067d32654124b0fe9e82185"),
        Archive(_GTSRB, "GTSRB_Final_Test_GT.zip", "fe31e9c9270bbcd7b84b7f21a9d9d9e5"),
    ),
    "gtsdb": (Archive(_GTSDB, "FullIJCNN2013.zip"),),
}


def fetch(archive: Archive, folder: Path, mirror: str | None) -> None:
    """An archive that is already in the folder is used as it is. Files that exist there are never replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    file, partial = folder / archive.name, folder / f"{archive.name}.part"
    if not file.exists():
        _download(f"{(mirror or archive.base).rstrip('/')}/{archive.name}", partial)
        if fault := _fault_of(partial, archive):
            partial.unlink()
            raise InputError(f"the download of {archive.name} {fault}, so it was discarded; try again, or try --mirror")
        partial.replace(file)
    elif fault := _fault_of(file, archive):
        raise InputError(f"{file} {fault}; delete it, and repeat the command")
    _unpack(file, folder)
    console.print(f"{archive.name}: {'its MD5 and ' * bool(archive.md5)}its files' checksums are right; unpacked")


def _download(address: str, file: Path) -> None:
    """Pooch's `retrieve` discards what it has on a break, so its downloader is given a file that it appends to."""
    columns = (*Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    try:
        if address.startswith("file:"):
            shutil.copyfile(Path.from_uri(address), file)
            return
        with file.open("ab") as output, bar:
            task = bar.add_task(file.stem, total=None)

            def begin(response: Any, **_: object) -> None:
                if response.status_code == HTTPStatus.OK:  # a server may send the whole file regardless
                    output.truncate(output.seek(0))
                length = response.headers.get("Content-Length")
                bar.update(task, completed=output.tell(), total=length and output.tell() + int(length))

            shown = SimpleNamespace(write=lambda block: bar.advance(task, output.write(block)), flush=output.flush)
            headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if (have := output.tell()) else {})
            downloader = pooch.HTTPDownloader(
                chunk_size=_BLOCK, timeout=_TIMEOUT, headers=headers, hooks={"response": begin}
            )
            downloader(address, shown, None)
    except (OSError, ValueError) as error:
        if getattr(getattr(error, "response", None), "status_code", None) == HTTPStatus.RANGE_NOT_SATISFIABLE:
            return  # all of it is here already
        if file.exists() and not file.stat().st_size:
            file.unlink()
        raise InputError(
            without_secrets(
                f"cannot fetch {address} ({error}); repeat the command to resume, or put the file in {file.parent}"
            )
        ) from None


def _fault_of(file: Path, archive: Archive) -> str | None:
    if archive.md5 and (md5 := pooch.file_hash(str(file), "md5")) != archive.md5:
        return f"has the MD5 {md5} and not {archive.md5}"
    try:
        with zipfile.ZipFile(file) as zipped:
            if any(name.startswith("/") or ".." in Path(name).parts for name in zipped.namelist()):
                return "holds paths that lead out of the folder"
            return f"holds a damaged {name}" if (name := zipped.testzip()) else None
    except zipfile.BadZipFile, zlib.error, EOFError:
        return "is not a whole zip file"


def _unpack(file: Path, folder: Path) -> None:
    # Each file gets its name only once it is whole, so that an interrupted run leaves none that is cut short.
    scratch = folder / ".unpacking"
    with zipfile.ZipFile(file) as zipped:
        for member in progress(zipped.infolist(), "Unpacking"):
            unpacked = Path(zipped.extract(member, scratch))
            if not (member.is_dir() or (target := folder / unpacked.relative_to(scratch)).exists()):
                target.parent.mkdir(parents=True, exist_ok=True)
                unpacked.replace(target)
    shutil.rmtree(scratch, ignore_errors=True)
