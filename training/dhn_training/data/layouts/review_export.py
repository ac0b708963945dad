"""The `labels.csv` that `dhn-edge review --export` writes beside its class folders. Edits to it are read back."""

import re
from pathlib import Path
from urllib.parse import unquote

from dhn_edge.catalogue.names import canonical
from dhn_edge.errors import InputError
from dhn_training.data.tables import checked_label, read_records, stated_path
from dhn_training.progress import console

TABLE = "labels.csv"
_EXPORTED_NAME = re.compile(r"\d{5,}_\d{5}\.png")


def is_an_export(folder: Path) -> bool:
    """Other data sets have a labels.csv too."""
    table = folder / TABLE
    start = table.read_bytes()[:2000].replace(b"\0", b"").decode("ascii", "ignore").lower() if table.is_file() else ""
    words = set(re.findall(r"\w+", start))
    return {"file", "predicted", "reasons"} <= words or ("file" in words and bool(_EXPORTED_NAME.search(start)))


def edited(folder: Path, labels: dict[Path, str]) -> dict[Path, str]:
    """The folders' labels of the pictures, as the table changes them. A row that is gone or blank drops its picture."""
    table = folder / TABLE
    rows = {stated_path(record["file"]): (place, record) for place, record in read_records(table, ("file", "label"))[1]}
    moved = {path.name: path for path in rows if folder / path not in labels}
    result = {}
    for picture, label in labels.items():
        path = picture.relative_to(folder)
        path = path if path in rows else moved.get(path.name, path)
        if path not in rows:
            if not _EXPORTED_NAME.fullmatch(picture.name):  # it was added by hand
                result[picture] = label
            continue
        place, record = rows[path]
        if not record["label"]:
            continue
        written, exported = checked_label(record["label"], place), canonical(unquote(path.parts[0]))
        if canonical(written) in (exported, canonical(label)):
            result[picture] = label
        elif canonical(label) == exported:
            result[picture] = written
        else:
            raise InputError(f"{place} calls {picture} {written!r}, and its folder {label!r}; make the two agree")
    changed, dropped = sum(labels[path] != label for path, label in result.items()), len(labels) - len(result)
    if changed or dropped:
        console.print(f"{table} gives {changed} pictures another label than their folder's, and leaves {dropped} out")
    return result
