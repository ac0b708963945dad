"""A store's classes: how many items each has, which are spelt twice, and which a few letters may mean."""

import difflib
import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dhn_edge.catalogue.names import Spellings, canonical
from dhn_edge.review.items import PREDICTION
from dhn_edge.review.store import ReviewStore

_MOST_MATCHES = 50
_A_SLIP = 0.9  # difflib's ratio
_NEARLY_FULL = 0.98


class Overview:
    """Counting reads every item and the page keeps asking, so the answer is kept until the store changes."""

    def __init__(self, folder: Path):
        self._store, self._lock = ReviewStore(folder), threading.Lock()
        self._kept: dict[str, Any] = {"revision": None}

    def current(self) -> dict[str, Any]:
        with self._lock, self._store.explained():
            revision = self._store.sql.execute("PRAGMA data_version").fetchone()[0]
            if revision != self._kept["revision"]:
                self._kept = overview(self._store) | {"revision": revision}
            return self._kept

    def close(self) -> None:
        self._store.close()


def overview(store: ReviewStore) -> dict[str, Any]:
    labelled, known = store.label_counts(), store.known_names()
    query = f"SELECT {PREDICTION}, count(*) FROM items NOT INDEXED WHERE label IS NULL GROUP BY 1"
    waiting = dict(map(tuple, store.sql.execute(query)))
    checks = store.sql.execute("SELECT label, predicted FROM items WHERE label > '' AND reasons = '[]'").fetchall()
    known_keys = set(map(canonical, known))
    return {
        "waiting": sum(waiting.values()),
        "labelled": sum(labelled.values()),
        "latest": store.sql.execute("SELECT coalesce(max(rowid), 0) FROM items").fetchone()[0],
        "checked": len(checks),
        "wrong": sum(canonical(label) != canonical(predicted) for label, predicted in checks),
        "full": store.size() >= _NEARLY_FULL * store.quota(),
        "quota_mb": store.quota() / 1e6,
        "classes": [
            {
                "name": name,
                "labelled": labelled.get(name, 0),
                "waiting": waiting.get(name, 0),
                "new": key not in known_keys,
            }
            for key, name in sorted((canonical(name), name) for name in {*labelled, *waiting} if name)
        ],
        "merges": _merges(list(labelled), known),
    }


def find(names: Sequence[str], typed: str) -> dict[str, Any]:
    """The classes in which each typed word starts a word or, after those, lies inside one.

    `meant` says what Enter takes: the `first` match, a `new` class, or nothing if the person must be `asked`.
    """
    spell, key = Spellings(names), canonical(typed)
    wanted, ranks = _words(typed), {}
    for name in dict.fromkeys(map(spell, names)):
        words = _words(name)
        if canonical(name) == key or (all(part in "".join(words) for part in wanted) and (wanted or not key)):
            inside = sum(not any(word.startswith(part) for word in words) for part in wanted)
            unfinished = sum(part not in words for part in wanted)
            ranks[name] = (canonical(name) != key, inside, unfinished, len(words) if wanted else 0)
    matches = sorted(ranks, key=ranks.__getitem__)[:_MOST_MATCHES]
    if not matches:
        return {"matches": [], "exists": False, "meant": "new"}
    inexact, inside, unfinished, _ = ranks[matches[0]]
    # Whole words may be the name of a new class as well: "no parking" beside "no_parking_zone". And 12 is not 120.
    cut_number = any(part.isdigit() and part not in _words(matches[0]) for part in wanted)
    clear = not inexact or (unfinished and not inside and not cut_number)
    return {"matches": matches, "exists": not inexact, "meant": "first" if clear else "asked"}


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", canonical(name))


def _merges(labels: Sequence[str], known: Sequence[str]) -> list[dict[str, Any]]:
    """Labels that are another spelling of a name (`sure`), or a slip of the finger away from a better used one."""
    spell, merges = Spellings([*known, *labels]), []
    earlier = {canonical(name): name for name in reversed(known)}
    for label in labels:
        key = canonical(label)
        if spell(label) != label:
            merges.append({"name": label, "into": spell(label), "sure": True})
        elif key not in earlier:
            close = difflib.get_close_matches(key, earlier, cutoff=_A_SLIP)
            if slips := [other for other in close if re.findall(r"\d+", other) == re.findall(r"\d+", key)]:
                merges.append({"name": label, "into": earlier[slips[0]], "sure": False})
            earlier[key] = label
    return merges
