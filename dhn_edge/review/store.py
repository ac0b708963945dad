"""The review store: one SQLite file, changed only in transactions, so that it survives a power cut."""

import errno
import json
import os
import sqlite3
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from dhn_edge.arrays import Bytes
from dhn_edge.catalogue.names import Spellings
from dhn_edge.errors import OutputError
from dhn_edge.imaging.crops import Crop
from dhn_edge.model_format.spec import NOT_A_SIGN, OTHER_SIGN
from dhn_edge.review.items import PREDICTION, NewItem, appearance, checked_name

FILE_NAME = "review.sqlite"
FORMAT_VERSION = 1
DEFAULT_QUOTA = 500_000_000  # bytes
_SECONDS_TO_WAIT_FOR_A_LOCK = 20
_SQLITE_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_CHOSEN = "id IN (SELECT value FROM json_each(?))"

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


class StoreBusyError(OutputError):
    """Another program holds the store. That passes."""


class DiskFullError(OutputError):
    """The disk takes no more. That may pass."""


@dataclass(frozen=True)
class Change:
    """What came of a decision on some items."""

    step: int  # for `undo`
    changed: list[str]
    conflicts: list[str]  # left alone, since someone else has decided on them meanwhile


type Labels = Mapping[str, str | None]  # by item


class ReviewStore:
    """One connection, for one thread at a time. Any number of them may use a store at once."""

    def __init__(self, folder: Path, create: bool = False, *, timeout: float = _SECONDS_TO_WAIT_FOR_A_LOCK):
        self.path = folder / FILE_NAME
        self.evicted = 0  # items that this connection gave up for the quota
        if not create and not self.path.is_file():
            raise OutputError(f"{folder} holds no review store; record one with `dhn-edge run --review-dir {folder}`")
        with self.explained(), ExitStack() as on_failure:
            folder.mkdir(parents=True, exist_ok=True)
            self.sql = sqlite3.connect(self.path, timeout=timeout, isolation_level=None, check_same_thread=False)
            on_failure.callback(self.close)
            self.sql.row_factory = sqlite3.Row
            self.sql.execute("PRAGMA foreign_keys = ON")
            version = self._value("PRAGMA user_version")
            if version == 0:
                self.sql.executescript(_SCHEMA)
            elif version != FORMAT_VERSION:
                raise OutputError(
                    f"{self.path} has format version {version}, and not {FORMAT_VERSION}; upgrade dhn-edge"
                )
            on_failure.pop_all()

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
            # An item whose label was taken back stays too: it carries that decision to the next merge.
            least_useful = (
                "SELECT id FROM items WHERE label IS NULL AND labelled_at IS NULL ORDER BY usefulness LIMIT 1"
            )
            evicted, quota = 0, self.quota()
            while self.size() > quota and self.sql.execute(f"DELETE FROM items WHERE id = ({least_useful})").rowcount:
                evicted += 1
        self.evicted += evicted
        return item_id

    def label(self, item_ids: Sequence[str], name: str | None, seen: Labels | None = None) -> Change:
        """Label items as one step of `undo`. None confirms the prediction of those that have one, and no label.

        `seen` holds the labels that the person was shown. An item that has another by now is left alone.
        """
        with self._transaction():
            spell = self.spellings()
            if name is not None:
                return self._decide(dict.fromkeys(item_ids, spell(checked_name(name))), seen)
            query = f"SELECT id, label, {PREDICTION} FROM items WHERE {_CHOSEN}"
            predictions = {
                item: spell(prediction)
                for item, label, prediction in self.sql.execute(query, (json.dumps(item_ids),))
                if prediction and (label if seen is None else seen[item]) is None
            }
            return self._decide(predictions, seen)

    def unlabel(self, item_ids: Sequence[str], seen: Labels | None = None) -> Change:
        with self._transaction():
            return self._decide(dict.fromkeys(item_ids), seen)

    def rename(self, old_name: str, name: str) -> Change:
        """Give a class another name. If that is the name of a class, the two become one."""
        with self._transaction():
            name = self.spellings(without=old_name)(checked_name(name))
            rows = self.sql.execute("SELECT id FROM items WHERE label = ?", (old_name,))
            return self._decide({item: name for (item,) in rows})

    def undo(self, step: int | None = None) -> list[str]:
        """Take back a step, or else the last one, for the items that no later step has changed. Returns those."""
        with self._transaction():
            step = step or self._last_step()
            later = "SELECT * FROM history WHERE item = own.item AND step > own.step"
            query = f"DELETE FROM history AS own WHERE step = ? AND NOT EXISTS ({later}) RETURNING item, previous"
            restored = dict(map(tuple, self.sql.execute(query, (step,))))
            self._set_labels(restored)
        return list(restored)

    def items_of(self, step: int) -> list[str]:
        """Those for which a step still stands."""
        return [item for (item,) in self.sql.execute("SELECT item FROM history WHERE step = ?", (step,))]

    def merge(self, other: ReviewStore) -> int:
        """Take in another store's items, each once. The later decision on an item wins. Returns how many were new.

        The other store is only read, as it is at one moment, so a run may be recording into it.
        """
        with other.explained():
            if other.sql.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise _damaged(other.path)
        with self.explained(), ExitStack() as cleanup, self.sql:
            self.sql.execute("ATTACH ? AS other", (str(other.path),))
            cleanup.callback(self.sql.execute, "DETACH other")
            self.sql.execute("BEGIN")  # IMMEDIATE would ask to write to the other store too
            added = self.sql.execute("INSERT OR IGNORE INTO items SELECT * FROM other.items").rowcount
            for table in ("models", "crops", "frames"):
                self.sql.execute(f"INSERT OR IGNORE INTO {table} SELECT * FROM other.{table}")
            later = self.sql.execute(
                "SELECT theirs.label, theirs.labelled_at, id FROM other.items AS theirs JOIN main.items USING (id) "
                "WHERE theirs.labelled_at > coalesce(main.items.labelled_at, 0)"
            ).fetchall()
            self._decide({item: label for label, _, item in later})
            self.sql.executemany("UPDATE items SET label = ?, labelled_at = ? WHERE id = ?", map(tuple, later))
            # The next run must not evict what was just brought in.
            self.sql.execute("UPDATE main.settings SET quota = max(quota, ?)", (int(1.2 * self.size()),))
        return added

    def crops(self, item_id: str, most: int = -1) -> list[Crop]:
        """The best first."""
        query = "SELECT png, box FROM crops WHERE item = ? ORDER BY rank LIMIT ?"
        rows = self.sql.execute(query, (item_id, most)).fetchall()
        pictures = (np.asarray(cv2.imdecode(np.frombuffer(row["png"], np.uint8), cv2.IMREAD_COLOR)) for row in rows)
        return [Crop(picture, tuple(json.loads(row["box"]))) for picture, row in zip(pictures, rows, strict=True)]

    def labelled(self) -> list[sqlite3.Row]:
        return self.sql.execute("SELECT * FROM items WHERE label IS NOT NULL ORDER BY captured_at, id").fetchall()

    def label_counts(self) -> dict[str, int]:
        """The most used label first."""
        query = "SELECT label, count(*) FROM items WHERE label IS NOT NULL GROUP BY label ORDER BY 2 DESC, 1"
        return dict(map(tuple, self.sql.execute(query)))

    def known_names(self) -> list[str]:
        """What the models that recorded here can name, the latest first."""
        rows = self.sql.execute("SELECT labels FROM models ORDER BY rowid DESC")
        of_models = [label for (labels,) in rows for label in json.loads(labels)]
        return list(dict.fromkeys([*of_models, OTHER_SIGN, NOT_A_SIGN]))

    def spellings(self, without: str | None = None) -> Spellings:
        """A model's spelling of a name holds, and otherwise that of the most used label, `without` one."""
        return Spellings([*self.known_names(), *(label for label in self.label_counts() if label != without)])

    def quota(self) -> int:
        return self._value("SELECT quota FROM settings")

    def size(self) -> int:
        pages = self._value("PRAGMA main.page_count") - self._value("PRAGMA main.freelist_count")
        return pages * self._value("PRAGMA main.page_size")

    def close(self) -> None:
        self.sql.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns SQLite's errors into ones that name the store and a cure."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            code, problem = getattr(error, "sqlite_errorcode", 0) & 0xFF, f"cannot use the review store {self.path}"
            if code == sqlite3.SQLITE_BUSY:
                raise StoreBusyError(f"{problem}, which another program holds; try again when it is done") from error
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise _damaged(self.path) from error
            # With no room for a new file, all that SQLite says is that it cannot open one.
            no_file = (
                code == sqlite3.SQLITE_CANTOPEN and os.access(self.path.parent, os.W_OK) and not self.path.exists()
            )
            if no_file or code in _SQLITE_NO_ROOM or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT):
                raise DiskFullError(f"{problem} ({error}); check the disk and its free space") from error
            raise OutputError(f"{problem} ({error}); check the path and its permissions") from error

    def _decide(self, wanted: Labels, seen: Labels | None = None) -> Change:
        rows = self.sql.execute(f"SELECT id, label FROM items WHERE {_CHOSEN}", (json.dumps(list(wanted)),))
        differing = {item: label for item, label in rows if label != wanted[item]}
        previous = {item: label for item, label in differing.items() if seen is None or seen[item] == label}
        # A number is not used again after an undo, so a page that remembers one never undoes another's step by it.
        step = max(self._last_step() + 1, time.time_ns() // 1000)
        self.sql.executemany("INSERT INTO history VALUES (?, ?, ?)", ((step, *each) for each in previous.items()))
        self._set_labels({item: wanted[item] for item in previous})
        return Change(step, list(previous), [item for item in differing if item not in previous])

    def _set_labels(self, labels: Labels) -> None:
        # A decision counts as later than the one that it replaces, even on a vehicle whose clock has lost the date.
        change = "UPDATE items SET label = ?, labelled_at = max(?, coalesce(labelled_at, 0) + 0.001) WHERE id = ?"
        self.sql.executemany(change, ((label, time.time(), item) for item, label in labels.items()))

    def _last_step(self) -> int:
        return self._value("SELECT coalesce(max(step), 0) FROM history")

    def _value(self, query: str) -> int:
        return self.sql.execute(query).fetchone()[0]

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self.explained(), self.sql:
            self.sql.execute("BEGIN IMMEDIATE")
            yield


def _damaged(path: Path) -> OutputError:
    return OutputError(
        f"the review store {path} is damaged, as a copy made during a run can be; "
        "take it from the original again with `dhn-edge review NEW_DIR --merge DIR`"
    )


def _encode(suffix: str, picture: Bytes) -> bytes:
    return cv2.imencode(suffix, picture)[1].tobytes()
