"""Labelled items as class folders, which `dhn-train` reads."""

import json
import re
from pathlib import Path

import cv2

from dhn_edge.errors import OutputError
from dhn_edge.files import write_csv
from dhn_edge.review.store import ReviewStore

# What some file system refuses or hides. `urllib.parse.unquote` gives the name back.
_UNSAFE = re.compile(r'[<>:"/\\|?*%]|^[._]|[. ]$')


def folder_name(label: str) -> str:
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", label)


def export_folders(store: ReviewStore, target: Path) -> int:
    """Returns how many items were written. The target must be empty, or relabelled items would be there twice."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise OutputError(f"{target} is not an empty folder; export to a new one")
    items, rows = store.labelled(), []
    if not items:
        raise OutputError(f"nothing in {store.path} is labelled; label some items with `dhn-edge review` first")
    for number, item in enumerate(items):
        folder = target / folder_name(item["label"])
        folder.mkdir(parents=True, exist_ok=True)
        for rank, crop in enumerate(store.crops(item["id"])):
            path = folder / f"{number:05}_{rank:05}.png"  # GTSRB's naming, by which training keeps a track together
            path.write_bytes(cv2.imencode(".png", crop.tight)[1].tobytes())
            reasons = " ".join(json.loads(item["reasons"]))
            rows.append(
                [
                    path.relative_to(target).as_posix(),
                    item["label"],
                    item["predicted"],
                    reasons,
                    item["source"],
                    item["id"],
                ]
            )
    write_csv(target / "labels.csv", ["file", "label", "predicted", "reasons", "source", "item"], rows)
    return len(items)
