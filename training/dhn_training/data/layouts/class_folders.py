"""Crops whose label is a name: that of their folder, or one given on the review page."""

from collections.abc import Iterator
from contextlib import closing
from itertools import compress
from pathlib import Path
from urllib.parse import unquote

from dhn_edge.errors import InputError
from dhn_edge.imaging.images import list_images, read_image
from dhn_edge.review.store import ReviewStore
from dhn_training.data.layouts.parts import part_of, wanted_part
from dhn_training.data.signs import SignPicture, track_of
from dhn_training.progress import progress


def read(folder: Path, test: bool) -> Iterator[SignPicture]:
    listed = {of_class: list_images(of_class, recursive=True) for of_class in _class_folders(folder, test)}
    if empty := [of_class for of_class, paths in listed.items() if not paths]:
        raise InputError(
            f"the class folder {empty[0]} holds no pictures; add JPEG, PNG, WebP, BMP, TIFF or PPM files, "
            "or remove the folder"
        )
    labels = {of_class: unquote(of_class.name) for of_class in listed}
    files = [(of_class, path) for of_class, paths in listed.items() for path in paths]
    for of_class, path in progress(files, "Reading"):
        picture, label = read_image(path), labels[of_class]
        track = track_of(label, Path(*path.parts[len(of_class.parts) :]))
        yield SignPicture.kept(picture, (0, 0, picture.shape[1], picture.shape[0]), label, track)


def read_review_store(folder: Path) -> Iterator[SignPicture]:
    with closing(ReviewStore(folder)) as store:
        items = store.labelled()
        if not items:
            raise InputError(f"nothing in {folder} is labelled; label some items with `dhn-edge review {folder}` first")
        for item in items:
            label, track = item["label"], track_of(item["label"], Path(item["id"]))
            yield from (SignPicture.kept(crop.picture, crop.box, label, track) for crop in store.crops(item["id"]))


def _class_folders(folder: Path, test: bool) -> list[Path]:
    """A class may be called "train" too, so folders count as parts only if they hold folders and no pictures."""
    if not folder.is_dir():
        raise InputError(f"{folder} holds no COCO images, annotations and categories; export it in COCO's format")
    children = _subfolders(folder)
    nested = [child for child in children if _subfolders(child) and not list_images(child)]
    named = [child.name for child in nested if part_of(Path(child.name))]
    if test or len(named) > 1 or any(name.isalnum() for name in named):  # "train crossing" alone is a class
        wanted = wanted_part([Path(part.name) for part in nested] or [Path()], test, folder)
        return [of_class for part in compress(nested, wanted) for of_class in _subfolders(part)]
    if deeper := [child for child in nested if "train" in [part_of(Path(each.name)) for each in _subfolders(child)]]:
        raise InputError(f"{deeper[0]} holds a training part, so it seems to be the data set; pass that folder")
    if len(children) > 1 and {child.name.lower() for child in children} <= {"train", "val", "valid", "test"}:
        raise InputError(
            f"{folder} holds parts with no class folders and no boxes that can be read; export as YOLO or COCO"
        )
    return children


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__")))
