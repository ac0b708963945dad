"""The review store: one SQLite file, so that it survives a power cut and can be copied off a vehicle as it is."""

import json
import sqlite3
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from dhn_edge.arrays import Bytes
from dhn_edge.errors import OutputError
from dhn_edge.imaging.crops import Crop
from dhn_edge.review.items import NewItem, appearance, checked_name

FILE_NAME = "review.sqlite"
FORMAT_VERSION = 1
DEFAULT_QUOTA = 500_000_000  # bytes
_SECONDS_TO_WAIT_FOR_A_LOCK = 20

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS settings (quota INTEGER NOT NULL);
INSERT INTO settings SELECT {DEFAULT_QUOTA} WHERE NOT EXISTS (SELECT * FROM settings);
CREATE TABLE IF NOT EXISTS models (id TEXT PRIMARY KEY, labels TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS items (
    id TEXT PRIMARY KEY, captured_at REAL NOT NULL, time REAL NOT NULL, source TEXT NOT NULL, model TEXT NOT NULL,
    predicted TEXT NOT NULL, candidates TEXT NOT NULL, reasons TEXT NOT NULL, usefulness REAL NOT NULL,
    appearance BLOB NOT NULL, label TEXT, labelled_at REAL
);
CREATE INDEX IF NOT EXISTS by_use ON items (label, usefulness DESC, id);
CREATE TABLE IF NOT EXISTS crops (
    item TEXT NOT NULL REFERENCES items ON DELETE CASCADE, rank INTEGER NOT NULL, box TEXT NOT NULL, png BLOB NOT NULL,
    PRIMARY KEY (item, rank)
);
CREATE TABLE IF NOT EXISTS frames (item TEXT PRIMARY KEY REFERENCES items ON DELETE CASCADE, jpeg BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS history (
    step INTEGER NOT NULL, item TEXT NOT NULL REFERENCES items ON DELETE CASCADE, previous TEXT,
    PRIMARY KEY (item, step)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class ReviewStore:
    """One connection, for one thread at a time. Any number of them may use a store at once."""

    def __init__(self, folder: Path, create: bool = False):
        self.path = folder / FILE_NAME
        if not create and not self.path.is_file():
            raise OutputError(f"{folder} holds no review store; record one with `dhn-edge run --review-dir {folder}`")
        with self._explained():
            folder.mkdir(parents=True, exist_ok=True)
            self.sql = sqlite3.connect(
                self.path, timeout=_SECONDS_TO_WAIT_FOR_A_LOCK, isolation_level=None, check_same_thread=False
            )
            self.sql.row_factory = sqlite3.Row
            self.sql.execute("PRAGMA foreign_keys = ON")
            version = self._value("PRAGMA user_version")
            if version == 0:
                self.sql.executescript(_SCHEMA)
            elif version != FORMAT_VERSION:
                raise OutputError(
                    f"{self.path} has format version {version}, and not {FORMAT_VERSION}; upgrade dhn-edge"
                )

    def prepare(self, model: str, labels: Sequence[str], quota: int | None) -> None:
        """Note the model that is about to record. A quota stays with the store until another is given."""
        with self._transaction():
            self.sql.execute("INSERT OR REPLACE INTO models VALUES (?, ?)", (model, json.dumps(labels)))
            self.sql.execute("UPDATE settings SET quota = coalesce(?, quota)", (quota,))

    def add(self, item: NewItem) -> str:
        """Past the quota, the least useful unlabelled items go, which may be this one."""
        item_id = uuid.uuid4().hex
        crops = [
            (item_id, rank, json.dumps(crop.box), _encode(".png", crop.picture)) for rank, crop in enumerate(item.crops)
        ]
        frames = [] if item.frame is None else [(item_id, _encode(".jpg", item.frame))]
        origin = (item.captured_at, item.time, item.source.encode(errors="replace").decode(), item.model)
        reading = (item.candidates[0][0], json.dumps(item.candidates), json.dumps(item.reasons))
        row = (item_id, *origin, *reading, item.usefulness, appearance(item.crops[0].tight))
        with self._transaction():
            self.sql.execute("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)", row)
            self.sql.executemany("INSERT INTO crops VALUES (?, ?, ?, ?)", crops)
            self.sql.executemany("INSERT INTO frames VALUES (?, ?)", frames)
            least_useful = "SELECT id FROM items WHERE label IS NULL ORDER BY usefulness LIMIT 1"
            while self._bytes_used() > self._value("SELECT quota FROM settings"):
                if not self.sql.execute(f"DELETE FROM items WHERE id = ({least_useful})").rowcount:
                    break
        return item_id

    def label(self, item_ids: Sequence[str], name: str | None) -> int:
        """Label items as one step of `undo`. None confirms each one's own prediction. Returns how many there were."""
        name, chosen = None if name is None else checked_name(name), "id IN (SELECT value FROM json_each(:ids))"
        with self._transaction():
            step = self._value("SELECT coalesce(max(step), 0) + 1 FROM history")
            values = {"ids": json.dumps(item_ids), "name": name, "now": time.time(), "step": step}
            self.sql.execute(f"INSERT INTO history SELECT :step, id, label FROM items WHERE {chosen}", values)
            change = f"UPDATE items SET label = coalesce(:name, predicted), labelled_at = :now WHERE {chosen}"
            return self.sql.execute(change, values).rowcount

    def undo(self) -> list[str]:
        """Take back the last `label`. Returns the items that it changed."""
        with self._transaction():
            step = self._value("SELECT coalesce(max(step), 0) FROM history")
            rows = self.sql.execute(
                "SELECT previous, ?, item FROM history WHERE step = ?", (time.time(), step)
            ).fetchall()
            self.sql.executemany("UPDATE items SET label = ?, labelled_at = ? WHERE id = ?", map(tuple, rows))
            self.sql.execute("DELETE FROM history WHERE step = ?", (step,))
        return [row["item"] for row in rows]

    def merge(self, other: ReviewStore) -> int:
        """Take in another store's items, each once. The later decision on an item wins. Returns how many were new."""
        with self._explained():
            self.sql.execute("ATTACH ? AS other", (str(other.path),))
        with self._transaction():
            added = self.sql.execute("INSERT OR IGNORE INTO items SELECT * FROM other.items").rowcount
            for table in ("models", "crops", "frames"):
                self.sql.execute(f"INSERT OR IGNORE INTO {table} SELECT * FROM other.{table}")
            self.sql.execute(
                "UPDATE items SET label = theirs.label, labelled_at = theirs.labelled_at FROM other.items AS theirs "
                "WHERE theirs.id = items.id AND theirs.label IS NOT NULL "
                "AND theirs.labelled_at > coalesce(items.labelled_at, 0)"
            )
            # The next run must not evict what was just brought in.
            self.sql.execute("UPDATE main.settings SET quota = max(quota, ?)", (int(1.2 * self._bytes_used()),))
        self.sql.execute("DETACH other")
        return added

    def crops(self, item_id: str) -> list[Crop]:
        rows = self.sql.execute("SELECT png, box FROM crops WHERE item = ? ORDER BY rank", (item_id,)).fetchall()
        pictures = (np.asarray(cv2.imdecode(np.frombuffer(row["png"], np.uint8), cv2.IMREAD_COLOR)) for row in rows)
        return [Crop(picture, tuple(json.loads(row["box"]))) for picture, row in zip(pictures, rows, strict=True)]

    def labelled(self) -> list[sqlite3.Row]:
        return self.sql.execute("SELECT * FROM items WHERE label IS NOT NULL ORDER BY captured_at, id").fetchall()

    def close(self) -> None:
        self.sql.close()

    def _value(self, query: str) -> int:
        return self.sql.execute(query).fetchone()[0]

    def _bytes_used(self) -> int:
        pages = self._value("PRAGMA main.page_count") - self._value("PRAGMA main.freelist_count")
        return pages * self._value("PRAGMA main.page_size")

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._explained(), self.sql:
            self.sql.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cure = "check the path, its permissions and the free space"
            raise OutputError(f"cannot use the review store {self.path} ({error}); {cure}") from error


def _encode(suffix: str, picture: Bytes) -> bytes:
    return cv2.imencode(suffix, picture)[1].tobytes()
