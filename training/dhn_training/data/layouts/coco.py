"""COCO's layout: a JSON file of images, categories and annotations, whose boxes are x, y, width and height."""

import json
from collections import defaultdict
from itertools import compress
from pathlib import Path
from typing import Any

from dhn_edge.errors import InputError
from dhn_edge.imaging.images import list_images, natural_order
from dhn_training.data.layouts.annotations import Annotated, Mark
from dhn_training.data.layouts.parts import part_of, wanted_part
from dhn_training.data.tables import checked_label, numbers, read_text


def find(data: Path, test: bool) -> list[Annotated]:
    """`data` is the JSON file, or a folder that holds it at most one level down."""
    if data.is_file():
        root, files = data.absolute().parent, [data.absolute()]
        root = root.parent if root.name.lower() == "annotations" else root
    else:
        root, files = data, sorted([*data.glob("[!.]*.json"), *data.glob("[!.]*/[!.]*.json")])
    documents = {file: document for file in files if _has_boxes(document := _parse(file))}
    if not documents:
        return []
    by_name = defaultdict(list)
    for picture in list_images(root, recursive=True):
        by_name[picture.name].append(picture)
    scenes = []
    for file in compress(documents, wanted_part([file.relative_to(root) for file in documents], test, root)):
        try:
            scenes += _read(file, documents[file], by_name, root)
        except (KeyError, TypeError, ValueError, OverflowError, AttributeError) as error:
            raise InputError(f"{file} is not whole COCO ({type(error).__name__}: {error}); export it again") from None
    return sorted(scenes, key=lambda scene: natural_order(scene.path))


def _parse(file: Path) -> Any:
    try:
        return json.loads(read_text(file))
    except json.JSONDecodeError as error:
        raise InputError(f"{file} is not valid JSON ({error}); correct it, or move it out of the data") from None


def _has_boxes(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "annotations", "categories"} <= set(document)


def _read(file: Path, document: dict[str, Any], by_name: dict[str, list[Path]], root: Path) -> list[Annotated]:
    names = {str(category["id"]): checked_label(category["name"], str(file)) for category in document["categories"]}
    scenes = {}
    for image in document["images"]:
        size = (int(image["width"]), int(image["height"])) if image.get("width") and image.get("height") else None
        scenes[str(image["id"])] = Annotated(_picture(image["file_name"], file, by_name, root), stated_size=size)
    for index, mark in enumerate(document["annotations"]):
        place = f"{file}, annotation {mark.get('id', index)}"
        image_id, category_id = str(mark["image_id"]), str(mark["category_id"])
        if image_id not in scenes or category_id not in names:
            raise InputError(f"{place} names an image or a category that the file does not list; correct it")
        if not mark.get("iscrowd"):
            x, y, width, height = numbers(list(map(str, mark["bbox"])), place)
            scenes[image_id].marks.append(Mark(place, (x, y, x + width, y + height), names[category_id]))
    return list(scenes.values())


def _picture(stated: str, file: Path, by_name: dict[str, list[Path]], root: Path) -> Path:
    """Tools state paths from folders of their own, so the name decides, and the path only between namesakes."""
    name = Path(stated.replace("\\", "/"))
    found = by_name.get(name.name, [])
    for fitting in (
        [picture for picture in found if picture.parts[-len(name.parts) :] == name.parts],
        [picture for picture in found if picture.is_relative_to(file.parent)],
        [picture for picture in found if part_of(picture.parent.relative_to(root)) == part_of(file.relative_to(root))],
    ):
        found = [picture for picture in found if picture in fitting] or found
    if len(found) != 1:
        cause = f"{len(found)} pictures have that name" if found else f"it is not in {root}"
        raise InputError(f"{file} names {stated}, and {cause}; correct the name, or move the picture")
    return found[0]
