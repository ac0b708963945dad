"""Labelled items as class folders, which `dhn-train` reads."""

import json
import re
import tempfile
from pathlib import Path

import cv2

from dhn_edge.errors import OutputError
from dhn_edge.files import write_csv
from dhn_edge.review.store import ReviewStore

READ_BACK = (
    "To change a label there, move the picture to another class's folder, or edit its `label` in labels.csv; an empty "
    "label leaves it out. `dhn-train` reads these edits, but no other column, and the store never does."
)
# `urllib.parse.unquote` gives the name back.
_UNSAFE = re.compile(
    r"""[<>:"/\\|?*%] | ^[._] | [. ]$              # what some file system refuses or hides
    | ^(?=(con|prn|aux|nul|com\d|lpt\d)\ *(\.|$)). # Windows' devices
    | \.(?=[a-z][\w-]*$)                           # what would pass for a file, such as labels.csv
    | ^(?=(train|val|valid|test)$).                # or for a part of a data set""",
    re.IGNORECASE | re.VERBOSE,
)


def folder_name(label: str) -> str:
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", label)


def export_folders(store: ReviewStore, target: Path) -> int:
    """Returns how many items were written. The target must be empty, or relabelled items would be there twice."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise OutputError(f"{target} is not an empty folder; export to a new one")
    if not store.label_counts():
        raise OutputError(f"nothing in {store.path} is labelled; label some items with `dhn-edge review` first")
    target.mkdir(parents=True, exist_ok=True)
    # An export that fails half way must not pass for a data set.
    with tempfile.TemporaryDirectory(prefix=".", dir=target) as scratch:
        count = _write(store, Path(scratch))
        for path in list(Path(scratch).iterdir()):
            path.move_into(target)
    return count


def _write(store: ReviewStore, target: Path) -> int:
    # Two spellings of a name would be one folder on Windows and macOS, and two elsewhere.
    items, spell, rows = store.labelled(), store.spellings(), []
    for number, item in enumerate(items):
        label, reasons = spell(item["label"]), " ".join(json.loads(item["reasons"]))
        (target / folder_name(label)).mkdir(exist_ok=True)
        for rank, crop in enumerate(store.crops(item["id"])):
            # GTSRB's naming, by which training keeps a track together
            file = f"{folder_name(label)}/{number:05}_{rank:05}.png"
            (target / file).write_bytes(cv2.imencode(".png", crop.tight)[1].tobytes())
            rows.append([file, label, item["predicted"], reasons, item["source"], item["id"]])
    write_csv(target / "labels.csv", ["file", "label", "predicted", "reasons", "source", "item"], rows)
    return len(items)
