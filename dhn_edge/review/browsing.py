"""The items that the review page lists, and the names that it offers for one."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from dhn_edge.model_format.spec import NOT_A_SIGN, OTHER_SIGN
from dhn_edge.review import lookalikes
from dhn_edge.review.items import PREDICTION
from dhn_edge.review.store import ReviewStore

PAGE = 120
SPOT_CHECK = "spot_check"
_REJECTS = (OTHER_SIGN, NOT_A_SIGN)  # they have buttons of their own
_LEAST_CHANCE = 0.03
_EXAMPLES_OF_A_CLASS = 30
_COLUMNS = f"*, {PREDICTION} AS prediction"


@dataclass(frozen=True)
class Filter:
    labelled: bool = False
    reason: str = ""
    name: str = ""  # of the class that the card shows: the label, or else the prediction
    order: Literal["useful", "newest"] = "useful"
    like: str = ""  # an item's id; only its look-alikes, the closest first
    loosely: bool = False  # signs that are only similar count as look-alikes too
    # What the page already shows. An offset would miss items, since labelling and recording shift the list.
    skip: tuple[str, ...] = ()


def page(store: ReviewStore, wanted: Filter) -> list[dict[str, Any]]:
    """Up to `PAGE` items."""
    conditions = [
        "label IS NOT NULL" if wanted.labelled else "label IS NULL",
        "id NOT IN (SELECT value FROM json_each(:skip))",
    ]
    if wanted.reason:
        conditions.append("reasons = '[]'" if wanted.reason == SPOT_CHECK else "instr(reasons, json_quote(:reason))")
    if wanted.name:
        conditions.append("label = :name" if wanted.labelled else f"{PREDICTION} = :name")
    where, values = " AND ".join(conditions), vars(wanted) | {"skip": json.dumps(wanted.skip)}
    if wanted.like:
        among = store.sql.execute(f"SELECT id, appearance FROM items NOT INDEXED WHERE {where}", values).fetchall()
        cut_off = lookalikes.SIMILAR_SIGN if wanted.loosely else lookalikes.SAME_SIGN
        return described(store, lookalikes.look_alikes(store, wanted.like, among, cut_off)[:PAGE])
    newest = "labelled_at DESC" if wanted.labelled else "items.rowid DESC"
    order = newest if wanted.order == "newest" else "label, usefulness DESC, id"
    rows = store.sql.execute(f"SELECT {_COLUMNS} FROM items WHERE {where} ORDER BY {order} LIMIT {PAGE}", values)
    in_order = wanted.labelled or wanted.order == "newest"
    return [_describe(row) for row in (rows if in_order else lookalikes.side_by_side(rows.fetchall()))]


def described(store: ReviewStore, items: Sequence[str]) -> list[dict[str, Any]]:
    """Those of the items that are still in the store."""
    return [_describe(row) for row in _rows(store, items)]


def alike_among(store: ReviewStore, item: str, items: Sequence[str]) -> list[str]:
    return lookalikes.look_alikes(store, item, _rows(store, items))


def suggestions(store: ReviewStore, item: str) -> dict[str, str]:
    """Why each of some labels is offered. The model cannot propose a class that a person has just made."""
    query = f"SELECT id, label, appearance FROM items WHERE label = ? AND id != ? LIMIT {_EXAMPLES_OF_A_CLASS}"
    names = [name for name in store.label_counts() if name not in _REJECTS]
    examples = {row["id"]: row for name in names for row in store.sql.execute(query, (name, item))}
    alike = [examples[other]["label"] for other in lookalikes.closest(store, item, list(examples.values()))]
    latest = "SELECT label FROM history CROSS JOIN items ON id = item ORDER BY history.rowid DESC LIMIT 500"
    recent = [name for name in dict.fromkeys(label for (label,) in store.sql.execute(latest)) if name in names]
    offered = dict.fromkeys(list(dict.fromkeys(alike))[:2], "alike")
    return offered | {name: "recent" for name in recent[:2] if name not in offered}


def _rows(store: ReviewStore, items: Sequence[str]) -> list[sqlite3.Row]:
    query = f"SELECT {_COLUMNS} FROM (SELECT key, value FROM json_each(?)) JOIN items ON id = value ORDER BY key"
    return store.sql.execute(query, (json.dumps(items),)).fetchall()


def _describe(row: sqlite3.Row) -> dict[str, Any]:
    plain = {name: row[name] for name in ("id", "captured_at", "time", "source", "model", "prediction", "label")}
    ranked = sorted(json.loads(row["candidates"]), key=lambda candidate: -candidate[1])
    return plain | {
        "candidates": [(name, chance) for name, chance in ranked if chance >= _LEAST_CHANCE and name not in _REJECTS],
        "reasons": json.loads(row["reasons"]) or [SPOT_CHECK],
    }
