"""COCO's layout: a JSON file of images, categories and annotations, whose boxes are x, y, width and height."""

import json
from itertools import compress
from pathlib import Path
from typing import Any

from dhn_edge.errors import InputError
from dhn_edge.imaging.images import list_files, list_images, natural_order
from dhn_training.data.layouts.annotations import Annotated, Mark, PictureIndex, once_each
from dhn_training.data.layouts.parts import wanted_part
from dhn_training.data.tables import checked_label, numbers, read_text

MAX_BYTES = 256_000_000  # parsing takes up to six times as much memory
_LISTS = ("images", "annotations", "categories")
# Outlines are most of a large file, so all else is dropped as it is parsed.
_KEYS = {*_LISTS, "id", "name", "file_name", "width", "height", "image_id", "category_id", "bbox", "iscrowd"}


def find(data: Path, test: bool) -> list[Annotated]:
    """`data` is the JSON file, or a folder that holds it at most one level down."""
    if data.is_file():
        root, files = data.absolute().parent, [data.absolute()]
        root = root.parent if root.name.lower() == "annotations" else root
    else:
        root = data
        files = [f for f in list_files(data) if f.suffix.lower() == ".json" and len(f.relative_to(data).parts) <= 2]
    documents = {file: document for file in files if _has_boxes(document := _parse(file))}
    if not documents:
        return []
    pictures = PictureIndex(root, list_images(root, recursive=True))
    scenes = []
    for file in compress(documents, wanted_part([file.relative_to(root) for file in documents], test, root)):
        try:
            scenes += [(file, scene) for scene in _read(file, documents[file], pictures)]
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, OverflowError, AttributeError) as error:
            raise InputError(f"{file} is not whole COCO ({type(error).__name__}: {error}); export it again") from None
    return sorted(once_each(scenes), key=lambda scene: natural_order(scene.path))


def _parse(file: Path) -> Any:
    if (size := file.stat().st_size) > MAX_BYTES:
        raise InputError(
            f"{file} is {size / 1e6:.0f} MB, above the limit of {MAX_BYTES / 1e6:.0f} MB; "
            "export it without outlines or as YOLO, or move it out of the data"
        )
    try:
        return json.loads(read_text(file), object_pairs_hook=lambda pairs: {k: v for k, v in pairs if k in _KEYS})
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON ({error}); correct it, or move it out of the data") from None


def _has_boxes(document: Any) -> bool:
    return isinstance(document, dict) and set(_LISTS) <= set(document)


def _read(file: Path, document: dict[str, Any], pictures: PictureIndex) -> list[Annotated]:
    names = {
        key: checked_label(category["name"], str(file))
        for key, category in _by_id(document["categories"], file, "categories").items()
    }
    scenes = {}
    for key, image in _by_id(document["images"], file, "images").items():
        width, height = numbers([str(image.get(side) or 0) for side in ("width", "height")], f"{file}, image {key}")
        size = (round(width), round(height)) if width and height else None
        scenes[key] = Annotated(pictures.find(image["file_name"], file), stated_size=size)
    for index, mark in enumerate(document["annotations"]):
        place = f"{file}, annotation {mark.get('id', index)}"
        image_id, category_id = _plain(mark["image_id"]), _plain(mark["category_id"])
        if image_id not in scenes or category_id not in names:
            raise InputError(f"{place} names an image or a category that the file does not list; correct it")
        if (crowd := _plain(mark.get("iscrowd") or 0).lower()) not in ("0", "1", "false", "true"):
            raise InputError(f"{place} has an iscrowd of {crowd!r}; write 0 or 1")
        if crowd in ("0", "false"):
            if not isinstance(box := mark["bbox"], list) or len(box) != 4:
                raise InputError(f"{place} has the bbox {box!r}; write a list of x, y, width and height")
            x, y, width, height = numbers(list(map(str, box)), place)
            scenes[image_id].marks.append(Mark(place, (x, y, x + width, y + height), names[category_id]))
    return list(scenes.values())


def _by_id(entries: list[dict[str, Any]], file: Path, what: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for entry in entries:
        if found.setdefault(_plain(entry["id"]), entry) != entry:
            raise InputError(f"{file} gives the id {entry['id']} to two {what}; number them anew")
    return found


def _plain(number: object) -> str:
    """The same for 7, 7.0 and "7"."""
    return str(number).strip().removesuffix(".0")
