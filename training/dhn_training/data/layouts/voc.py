"""Pascal VOC's layout, which labelImg writes by default: for each picture an XML file of named boxes in pixels."""

from collections import defaultdict
from itertools import compress
from pathlib import Path
from xml.etree import ElementTree

from dhn_edge.errors import InputError
from dhn_edge.imaging.images import list_files, list_images, natural_order
from dhn_training.data.layouts.annotations import Annotated, Mark, PictureIndex, once_each
from dhn_training.data.layouts.parts import wanted_part
from dhn_training.data.tables import checked_label, name_key, numbers, read_text
from dhn_training.progress import console

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def find(folder: Path, test: bool) -> list[Annotated]:
    files = list_files(folder)
    documents = {file: root for file in files if file.suffix.lower() == ".xml" and (root := parse(file)) is not None}
    if not documents:
        return []
    pictures, names = list_images(folder, recursive=True), defaultdict(list)
    for picture in pictures:
        names[name_key(picture.stem)].append(picture.name)
    index, scenes = PictureIndex(folder, pictures), []
    for file, root in documents.items():
        # labelImg pairs the two by their stem, and leaves <filename> as it was when they are renamed.
        stated, namesakes = (root.findtext("filename") or file.stem).strip(), names[name_key(file.stem)]
        name = namesakes[0] if namesakes and stated not in namesakes else stated
        scenes.append((file, annotated(index.find(name, file), file, root)))
    found = sorted(once_each(scenes), key=lambda scene: natural_order(scene.path))
    if unlabelled := len(pictures) - len(found):
        console.print(f"{unlabelled} of the {len(pictures)} pictures in {folder} have no XML file, and are left out")
    listed = _listed_parts(files)
    places = [listed.get(scene.path.stem, scene.path.parent.relative_to(folder)) for scene in found]
    return list(compress(found, wanted_part(places, test, folder)))


def parse(file: Path) -> ElementTree.Element | None:
    """None for XML of another kind."""
    try:
        root = ElementTree.parse(file).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{file} is not valid XML ({error}); correct it, or move it out of the data") from None
    return root if root.tag == "annotation" else None


def annotated(picture: Path, file: Path, root: ElementTree.Element) -> Annotated:
    width, height = numbers([root.findtext(f"size/{side}") or "0" for side in ("width", "height")], f"{file}, size")
    marks = []
    for number, entry in enumerate(root.findall("object"), 1):
        place = f"{file}, object {number}"
        corners = numbers([entry.findtext(f"bndbox/{corner}") or "" for corner in _CORNERS], f"{place}, bndbox")
        marks.append(Mark(place, tuple(corners), checked_label(entry.findtext("name"), place)))
    return Annotated(picture, marks, stated_size=(round(width), round(height)) if width and height else None)


def _listed_parts(files: list[Path]) -> dict[str, Path]:
    """The part of each picture that `ImageSets/Main` lists. A stem in two lists is in the later part."""
    lists = {
        file.stem.lower(): file
        for file in files
        if [part.lower() for part in file.parts[-3:-1]] == ["imagesets", "main"]
    }
    return {
        line.strip(): Path("train" if name == "trainval" else name)
        for name in ("trainval", "train", "val", "test")
        if name in lists
        for line in read_text(lists[name]).splitlines()
    }
