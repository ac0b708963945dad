"""YOLO's layout: for each picture a text file of `class x y width height` rows, in shares of its sides."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path

from dhn_edge.errors import InputError
from dhn_edge.imaging.images import list_files, list_images
from dhn_training.data.layouts import voc
from dhn_training.data.layouts.annotations import Annotated, Mark
from dhn_training.data.layouts.parts import part_of, wanted_part
from dhn_training.data.layouts.yolo_settings import find_settings, is_a_part, settings_above
from dhn_training.data.tables import name_key, numbers, read_text, stated_path

type Names = dict[int, str]


class _Folders:
    """Finds files whatever their case, as on the Windows and macOS machines where they were labelled."""

    def __init__(self) -> None:
        self._listed: dict[Path, dict[str, Path]] = {}

    def find(self, path: Path) -> Path | None:
        return self.contents(path.parent).get(name_key(path.name)) if path.name else path

    def contents(self, folder: Path) -> dict[str, Path]:
        if folder not in self._listed:
            real = folder if folder.is_dir() else self.find(folder)
            try:
                self._listed[folder] = {name_key(path.name): path for path in sorted(real.iterdir())} if real else {}
            except OSError:
                self._listed[folder] = {}
        return self._listed[folder]


def find(data: Path, test: bool) -> list[Annotated]:
    """`data` is a folder, or the data set's YAML file."""
    data = data.absolute()
    folder, folders = data.parent if data.is_file() else data, _Folders()
    files = list_files(folder)
    may_be_yolo = data.is_file() or any(file.suffix.lower() == ".txt" for file in files)
    own = find_settings(data, files) if may_be_yolo else None
    pictures = own.pictures(test) if own and own.parts else list_images(folder, recursive=True)
    label_files = {picture: _label_file(picture, folders) for picture in pictures}
    if not any(label_files.values()):
        if own and own.parts and any(file.parent.name.lower() == "labels" for file in files):
            raise InputError(f"{pictures[0]} and the others of its part have no .txt files; check {own.file}")
        return []
    if not (own and own.parts):
        pictures = _wanted(folder, files, label_files, test)
    settings = own or settings_above(folder)
    lists = _NameLists(folder, files, {file.parent for file in label_files.values() if file}, folders)
    scenes = []
    for picture in pictures:
        if file := label_files[picture]:
            names = (settings and settings.names) or lists.for_file(file)
            marks = dict.fromkeys(_marks(file, names, settings.keypoint_values if settings else 0))
            scenes.append(Annotated(picture, list(marks), relative=True))
        elif (xml := folders.find(picture.with_suffix(".xml"))) and (root := voc.parse(xml)) is not None:
            scenes.append(voc.annotated(picture, xml, root))  # one click in labelImg changes the format
        else:
            scenes.append(Annotated(picture))  # it shows no sign, as YOLO has it
    return scenes


def _wanted(folder: Path, files: list[Path], label_files: dict[Path, Path | None], test: bool) -> list[Path]:
    """Without a YAML file that says, a part is a folder, or a list of paths such as `val.txt`."""
    places = {picture: picture.parent.relative_to(folder) for picture in label_files}
    labelled = {part_of(place) for picture, place in places.items() if label_files[picture]}
    places = {picture: place for picture, place in places.items() if part_of(place) in labelled}
    lists = [file for file in files if file.parent == folder and file.suffix == ".txt" and part_of(Path(file.stem))]
    listed = {
        stated_path(line).name: Path(file.stem)
        for file in lists
        if file not in label_files.values()
        for line in read_text(file).splitlines()
    }
    parts = [place if part_of(place) else listed.get(picture.name, place) for picture, place in places.items()]
    return list(compress(places, wanted_part(parts, test, folder)))


def _label_file(picture: Path, folders: _Folders) -> Path | None:
    name, parts = f"{picture.stem}.txt", picture.parent.parts
    inner = max((index for index, part in enumerate(parts) if part.lower() == "images"), default=None)
    swapped = [] if inner is None else [Path(*parts[:inner], "labels", *parts[inner + 1 :])]
    swapped += [Path("labels/".join(f"{picture.parent.as_posix()}/".rsplit("images/", 1)))]  # such as train_images
    # A folder called `images` that is further up than a part's may have nothing to do with the data set.
    near = inner is not None and len(parts) - inner <= 2
    places = [*swapped[:near], picture.parent, picture.parent / "labels", picture.parent.parent / "labels", *swapped]
    return next(filter(None, (folders.find(place / name) for place in places)), None)


class _NameLists:
    """labelImg writes a `classes.txt` into each folder that it labels, and their orders differ."""

    def __init__(self, root: Path, files: list[Path], labelled: set[Path], folders: _Folders):
        self._root, self._labelled, self._folders = root, labelled, folders
        self._inside = list(filter(_is_a_list, files))
        self._by_folder: dict[Path, Names] = {}

    def for_file(self, file: Path) -> Names:
        if file.parent not in self._by_folder:
            lists = self._nearest(file.parent)
            if other := next((each for each in lists if _read_names(each) != _read_names(lists[0])), None):
                raise InputError(
                    f"{lists[0]} and {other} differ, and either may name the classes of {file.parent}; "
                    "keep the right one in that folder, as its only list"
                )
            self._by_folder[file.parent] = _read_names(lists[0]) if lists else {}
        return self._by_folder[file.parent]

    def _nearest(self, folder: Path) -> list[Path]:
        above = self._root.parents[:2] if is_a_part(self._root) else ()
        for place in (folder, *folder.parents):
            within_reach = place == folder or place.is_relative_to(self._root) or place in above
            if within_reach and (lists := list(filter(_is_a_list, self._folders.contents(place).values()))):
                return lists
        # A list among another folder's labels is that folder's own, unless the two are parts of one set.
        shared = [
            file
            for file in self._inside
            if file.parent not in self._labelled or part_of(file.parent.relative_to(self._root))
        ]
        if self._inside and not shared:
            raise InputError(f"{folder} has no classes.txt, and {self._inside[0]} is another folder's; add its own")
        return shared


def _is_a_list(file: Path) -> bool:
    return file.name.lower() == "classes.txt" or (file.suffix.lower() == ".names" and file.name[0] != ".")


def _read_names(file: Path) -> Names:
    """A class's id is its line, as labelImg reads the file: blank lines count, except at its ends."""
    if not (lines := read_text(file).strip().splitlines()):
        raise InputError(f"{file} is empty; write a class's name on each line")
    return dict(enumerate(map(str.strip, lines)))


def _marks(file: Path, names: Names, keypoint_values: int) -> Iterator[Mark]:
    for number, line in enumerate(read_text(file).splitlines(), 1):
        place = f"{file}, line {number}"
        if not (row := numbers(line.split(), place)):
            continue
        class_id, *values = row
        if len(values) in (4, 5, 4 + keypoint_values) or _is_a_pose(values):  # a fifth is a detector's score
            x, y, width, height = values[:4]
            corners = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        elif len(values) > 5 and len(values) % 2 == 0 and not keypoint_values:  # an outline
            corners = (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
        else:
            raise InputError(f"{place} has {len(row)} numbers; write class, x, y, width and height")
        if max(corners) > 2:
            raise InputError(f"{place} seems to be in pixels; divide by the picture's width and height")
        if class_id < 0 or class_id % 1 or (names and int(class_id) not in names):
            raise InputError(f"{place}: class {class_id:g} is not in the list of names; correct the row or the list")
        if names.get(int(class_id)) == "":
            raise InputError(f"{place}: class {class_id:g} is a blank line in the list of names; fill or remove it")
        yield Mark(place, corners, names.get(int(class_id), str(int(class_id))))


def _is_a_pose(values: list[float]) -> bool:
    """Keypoints with a visibility of 0, 1 or 2 each. Those without one look like an outline, and need `kpt_shape`."""
    return len(values) > 6 and len(values) % 3 == 1 and set(values[6::3]) <= {0, 1, 2}
