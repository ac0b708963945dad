"""The questions that the review page asks of a store."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Any

import numpy as np

from dhn_edge.arrays import Floats
from dhn_edge.review.items import APPEARANCE_SIZE
from dhn_edge.review.store import ReviewStore

PAGE = 120
SPOT_CHECK = "spot_check"
_ALIKE = 0.8


@dataclass(frozen=True)
class Filter:
    labelled: bool = False
    reason: str | None = None
    name: str | None = None  # of the class: the label if there is one, and the prediction otherwise
    like: str | None = None  # an item's id; its look-alikes in the whole store, nearest first
    offset: int = 0


def page(store: ReviewStore, wanted: Filter) -> list[dict[str, Any]]:
    """The most useful items, and among them each one followed by its look-alikes."""
    conditions = ["label IS NOT NULL" if wanted.labelled else "label IS NULL"]
    if wanted.reason:
        conditions.append("reasons = '[]'" if wanted.reason == SPOT_CHECK else "instr(reasons, json_quote(:reason))")
    if wanted.name:
        conditions.append("coalesce(label, predicted) = :name")
    where, values = " AND ".join(conditions), vars(wanted)
    if wanted.like:
        rows = _nearest(store, where, wanted)
    else:
        order = "label, usefulness DESC, id"
        rows = store.sql.execute(
            f"SELECT * FROM items WHERE {where} ORDER BY {order} LIMIT {PAGE} OFFSET :offset", values
        ).fetchall()
    directions, placed, items = _directions(rows), np.zeros(len(rows), bool), []
    for leader in range(len(rows)):
        if not placed[leader]:
            likeness = directions @ directions[leader]
            likeness[leader] = 2
            group = [index for index in np.argsort(-likeness) if likeness[index] >= _ALIKE and not placed[index]]
            placed[group] = True
            items += [describe(rows[index]) | {"group": rows[leader]["id"]} for index in group]
    return items


def describe(row: sqlite3.Row) -> dict[str, Any]:
    plain = {name: row[name] for name in ("id", "captured_at", "time", "source", "model", "predicted", "label")}
    return plain | {"candidates": json.loads(row["candidates"]), "reasons": json.loads(row["reasons"]) or [SPOT_CHECK]}


def overview(store: ReviewStore) -> dict[str, Any]:
    counts = dict(map(tuple, store.sql.execute("SELECT label, count(*) FROM items GROUP BY label")))
    waiting = counts.pop(None, 0)
    of_models = [label for row in store.sql.execute("SELECT labels FROM models") for label in json.loads(row[0])]
    checked, wrong = store.sql.execute(
        "SELECT count(*), coalesce(sum(label != predicted), 0) FROM items WHERE label > '' AND reasons = '[]'"
    ).fetchone()
    classes = list(dict.fromkeys([*counts, *of_models]))
    return {
        "waiting": waiting,
        "labelled": sum(counts.values()),
        "classes": classes,
        "checked": checked,
        "wrong": wrong,
    }


def _nearest(store: ReviewStore, where: str, wanted: Filter) -> list[sqlite3.Row]:
    model = _directions(store.sql.execute("SELECT appearance FROM items WHERE id = ?", (wanted.like,)).fetchall())
    everything = store.sql.execute(f"SELECT id, appearance FROM items WHERE {where}", vars(wanted)).fetchall()
    nearest = np.argsort(-_directions(everything) @ model.sum(axis=0))[wanted.offset : wanted.offset + PAGE]
    found = (
        store.sql.execute("SELECT * FROM items WHERE id = ?", (everything[index]["id"],)).fetchone()
        for index in nearest
    )
    return [row for row in found if row]


def _directions(rows: list[sqlite3.Row]) -> Floats:
    vectors = np.frombuffer(b"".join(row["appearance"] for row in rows), np.int8).reshape(-1, APPEARANCE_SIZE)
    floats = vectors.astype(np.float32)
    return floats / (np.linalg.norm(floats, axis=1, keepdims=True) + 1e-6)
