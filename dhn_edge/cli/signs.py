"""`dhn-edge signs`."""

import json
import re
from dataclasses import asdict
from typing import Annotated, Any

import typer

from dhn_edge.catalogue import CATALOGUE
from dhn_edge.catalogue.countries import checked_country, label_in, meaning_in
from dhn_edge.cli.options import CountryOption, ModelOption
from dhn_edge.errors import InputError, ModelError
from dhn_edge.model_format.model_file import BUNDLED, read_model
from dhn_edge.model_format.spec import ClassifierSpec

_NO_MEANING = dict.fromkeys(("kind", "category", "value", "unit", "mapillary"))


def signs(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[WORD]...", help="Part of a label, a Mapillary name or a code.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each class.")] = False,
    model: ModelOption = None,
    country: CountryOption = None,
) -> None:
    """List what the model can name."""
    country, spec = checked_country(country), read_model(model or BUNDLED / "classifier.onnx").description.spec
    if not isinstance(spec, ClassifierSpec):
        raise ModelError(f"{model} is a finder, which names nothing; pass a classifier")
    wanted = [_searchable(word) for word in words or []]
    rows = [_row(class_id, label, country) for class_id, label in enumerate(spec.labels)]
    found = [row for row in rows if all(word in _text_of(row) for word in wanted)]
    if not found:
        raise InputError(f"no class matches {' '.join(words or [])!r}; try one short word, such as parking")
    for row in found:
        read_as = f"  (read as {row['read_as']})" if row["read_as"] != row["label"] else ""
        text = f"{row['class_id']:>4}  {row['label']:<42}{row['mapillary'] or ''}{read_as}"
        print(json.dumps(row) if as_json else text.rstrip())


def _row(class_id: int, label: str, country: str | None) -> dict[str, Any]:
    entry, meaning = CATALOGUE.get(label), meaning_in(country, label)
    return {
        "class_id": class_id,
        "label": label,
        **(asdict(meaning) if meaning else _NO_MEANING),
        "codes": entry.codes if entry else (),
        "read_as": label_in(country, entry) if entry else label,
    }


def _text_of(row: dict[str, Any]) -> str:
    return "|".join(
        _searchable(part or "") for part in (row["label"], row["category"], row["mapillary"], *row["codes"])
    )


def _searchable(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text.casefold())
