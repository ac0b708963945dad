"""The readings of finished recordings, in one SQLite file. Only the survey's own process uses it, never a worker."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

from dhn_edge.errors import OutputError
from dhn_edge.survey.records import Reading, Recording, Sighting

FORMAT_VERSION = 1
_APPLICATION = int.from_bytes(b"DHNs")
# What merging needs has a table of its own, so that it is read without the crops.
_SCHEMA = f"""
BEGIN;
CREATE TABLE recordings (id INTEGER PRIMARY KEY, path BLOB UNIQUE NOT NULL, fingerprint TEXT, reading BLOB NOT NULL);
CREATE TABLE sightings (
    id INTEGER PRIMARY KEY, recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    class_id INTEGER, accepted INTEGER, confidence REAL, side INTEGER, utc REAL,
    along REAL, longitude REAL, latitude REAL, heading REAL, error REAL, route_error REAL
);
CREATE INDEX by_recording ON sightings (recording);
CREATE TABLE details (id INTEGER PRIMARY KEY REFERENCES sightings ON DELETE CASCADE, sighting BLOB NOT NULL);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_PLACE = ("along", "longitude", "latitude", "heading", "error", "route_error")
# NULL becomes NaN. `recording` is a position in the list that was asked for.
ROW = np.dtype(
    [("id", "i8"), ("recording", "i4"), ("class_id", "i4"), ("accepted", "?"), ("confidence", "f4"), ("side", "i4")]
    + [(name, "f8") for name in ("utc", *_PLACE)]
)


class Cache:
    def __init__(self, sql: sqlite3.Connection):
        self._sql = sql
        self._sighting_decoder = msgpack.Decoder(Sighting)

    def holds(self, recording: Recording, fingerprint: str) -> bool:
        query = "SELECT 1 FROM recordings WHERE path = ? AND fingerprint = ?"
        return bool(self._sql.execute(query, (_key(recording), fingerprint)).fetchone())

    def keep(self, recording: Recording, fingerprint: str | None, reading: Reading) -> None:
        """In place of any earlier reading. Without a fingerprint, the next survey reads the recording again."""
        with self._sql:
            self._sql.execute("DELETE FROM recordings WHERE path = ?", (_key(recording),))
            row = _key(recording), fingerprint, _encode(replace(reading, sightings=[]))
            owner = self._sql.execute("INSERT INTO recordings VALUES (NULL, ?, ?, ?)", row).lastrowid
            for sighting in reading.sightings:
                said = sighting.prediction
                values = (owner, said.class_id, not said.needs_review, said.confidence, sighting.side, sighting.utc)
                place = (getattr(sighting.location, name, None) for name in _PLACE)
                self._sql.execute(f"INSERT INTO sightings VALUES (NULL{', ?' * 12})", (*values, *place))
                self._sql.execute("INSERT INTO details VALUES (last_insert_rowid(), ?)", (_encode(sighting),))

    def reading(self, recording: Recording) -> Reading:
        """Without its sightings."""
        [stored] = self._sql.execute("SELECT reading FROM recordings WHERE path = ?", (_key(recording),)).fetchone()
        return msgpack.decode(stored, type=Reading)

    def rows(self, recordings: Sequence[Recording]) -> NDArray[np.void]:
        """A `ROW` for each of their sightings, in an order that does not depend on when they were read."""
        query = (
            f"SELECT sightings.id, ?, {', '.join(list(ROW.names or ())[2:])} FROM sightings "
            "JOIN recordings ON recording = recordings.id WHERE path = ? ORDER BY sightings.id"
        )
        cursors = (self._sql.execute(query, (index, _key(each))) for index, each in enumerate(recordings))
        return np.fromiter((row for cursor in cursors for row in cursor), ROW)

    def sighting(self, row_id: int) -> Sighting:
        [stored] = self._sql.execute("SELECT sighting FROM details WHERE id = ?", (row_id,)).fetchone()
        return self._sighting_decoder.decode(stored)


@contextmanager
def open_cache(path: Path) -> Iterator[Cache]:
    try:
        with closing(sqlite3.connect(path, timeout=1)) as sql:
            # Held to the end: a second survey would replace the readings that this one is about to merge.
            sql.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT; PRAGMA foreign_keys = ON")
            stamp = [sql.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")]
            if not sql.execute("SELECT 1 FROM sqlite_schema").fetchone():
                sql.executescript(_SCHEMA)
            elif stamp != [_APPLICATION, FORMAT_VERSION]:
                raise OutputError(f"{path} is not a survey's cache of format {FORMAT_VERSION}; move it away")
            # A power cut may then lose the last few recordings, but none has to wait for the disk.
            sql.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            yield Cache(sql)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise OutputError(f"another survey is using {path}; wait for it, or choose another output") from None
        cure = "check the free space, or delete it to read all recordings again"
        raise OutputError(f"cannot use the cache {path} ({error}); {cure}") from None


def _key(recording: Recording) -> bytes:
    return os.fsencode(recording.path) + b"\0" + (recording.topic or "").encode()


_encode = msgpack.Encoder(enc_hook=lambda number: number.item()).encode  # NumPy's scalars
