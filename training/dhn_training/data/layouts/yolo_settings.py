"""A YOLO data set's YAML file: its class names, and where its parts are. The keys are those that Ultralytics reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from dhn_edge.errors import InputError
from dhn_edge.imaging.images import list_files, list_images
from dhn_training.data.layouts.parts import part_of
from dhn_training.data.tables import read_text, stated_path

SUFFIXES = (".yaml", ".yml")
_NULLS = ("", "~", "null", "Null", "NULL", "None")


@dataclass(frozen=True)
class Settings:
    file: Path
    names: dict[int, str]
    parts: dict[str, list[str]]
    base: str
    keypoint_values: int  # that follow the box in a pose row

    def pictures(self, test: bool) -> list[Path]:
        # Roboflow names a test part even where it exported none.
        has_test = "test" in self.parts and ("val" not in self.parts or any(map(self._locate, self.parts["test"])))
        if (part := ("test" if has_test else "val") if test else "train") not in self.parts:
            missing = (
                "test or validation part; leave --test out" if test else "train: key; add one, or pass a part's folder"
            )
            raise InputError(f"{self.file} has no {missing}")
        pictures = []
        for entry in self.parts[part]:
            place = self._require(entry, f"{self.file}, {part}:")
            if place.is_dir():
                pictures += list_images(place, recursive=True)
            else:
                lines = filter(None, map(str.strip, read_text(place).splitlines()))
                pictures += [self._require(line, str(place), place.parent) for line in lines]
        if not pictures:
            raise InputError(f"{self.file}, {part}: leads to no picture; correct that path")
        return list(dict.fromkeys(pictures))

    def covers(self, folder: Path) -> bool:
        places = filter(None, (self._locate(entry) for entries in self.parts.values() for entry in entries))
        return any(place.resolve().is_relative_to(folder.resolve()) for place in places)

    def _require(self, entry: str, place: str, *starts: Path) -> Path:
        if found := self._locate(entry, *starts):
            return found
        raise InputError(f"{place} names {entry}, which does not exist; correct that path")

    def _locate(self, entry: str, *starts: Path) -> Path | None:
        """Paths often come from another machine, so failing all else, their ends are looked for beside the file."""
        here, path, base = self.file.parent, stated_path(entry), stated_path(self.base)
        ends = [
            here.joinpath(*whole.parts[cut:]) for whole in (path, base / path) for cut in range(1, len(whole.parts))
        ]
        # An end of one name, such as `images`, would be another part's too.
        ends = [end for end in ends if len(end.relative_to(here).parts) > 1 or end.name != "images"]
        exact = [start / path for start in (*starts, here / base, here, *[base] * bool(self.base))]
        return next((place for place in (*exact, *ends) if place.exists()), None)


def find_settings(data: Path, files: list[Path]) -> Settings | None:
    """The one file in the folder, or failing that in its subfolders."""
    if data.is_file():
        if settings := _read(data):
            return settings
        raise InputError(f"{data} has no names: key; pass a YOLO data set's own file")
    candidates = [file for file in files if file.suffix.lower() in SUFFIXES]
    on_top = [file for file in candidates if file.parent == data]
    return _only(on_top, data) or _only([file for file in candidates if file not in on_top], data)


def settings_above(folder: Path) -> Settings | None:
    """The folder may be one part, such as `valid` or `images/val`, of a data set whose names lie above it."""
    for place in folder.absolute().parents[:2]:
        for file in sorted(place.glob("[!.]*.y*ml", case_sensitive=False)):
            try:
                settings = _read(file)
            except InputError:
                if is_a_part(folder):
                    raise
                continue  # it may have nothing to do with this folder
            if settings and (is_a_part(folder) or settings.covers(folder)):
                return _only([each for each in list_files(place, False) if each.suffix.lower() in SUFFIXES], place)
    return None


def is_a_part(folder: Path) -> bool:
    name = folder.absolute().name
    return bool(part_of(Path(name))) or name.lower() == "images"


def _only(files: list[Path], folder: Path) -> Settings | None:
    found = list(filter(None, map(_read, files)))
    found = [each for each in found if each.file.stem == folder.absolute().name] or found
    for other in found[1:]:
        if vars(other) | {"file": other.file.parent} != vars(found[0]) | {"file": found[0].file.parent}:
            raise InputError(
                f"{found[0].file} and {other.file} both describe a data set; pass one of them in place of the folder"
            )
    return found[0] if found else None


def _read(file: Path) -> Settings | None:
    try:
        # Every value stays text, or a class called "no" or "020" would become False or 16.
        loaded = yaml.load(read_text(file), yaml.BaseLoader)
        if loaded is None and file.stem.lower() in ("data", "dataset"):
            raise ValueError("it is empty")
        fields = (
            {key.lower(): value for key, value in loaded.items() if value not in _NULLS}
            if isinstance(loaded, dict)
            else {}
        )
        if not ({"names", "nc"} & set(fields) or {"train", "val"} <= set(fields)):
            return None
        if "validation" in fields:
            fields.setdefault("val", fields["validation"])
        parts = {part: _texts(fields[part]) for part in ("train", "val", "test") if fields.get(part)}
        count, size = map(int, fields.get("kpt_shape", (0, 0)))
        return Settings(file, _names(fields), parts, _texts(fields.get("path", ""))[0], count * size)
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{file} cannot be read ({' '.join(str(error).split())}); correct it") from None


def _names(fields: dict[str, Any]) -> dict[int, str]:
    if isinstance(names := fields.get("names", []), str):
        raise ValueError("names: must be a list, or map ids to names")
    ids = map(int, names) if isinstance(names, dict) else range(len(names))
    by_id = dict(zip(ids, _texts(list(names.values()) if isinstance(names, dict) else names), strict=True))
    if by_id and float(fields.get("nc", len(by_id))) != len(by_id):
        raise ValueError(f"nc: is {fields['nc']}, and there are {len(by_id)} names")
    return by_id


def _texts(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in values):
        raise ValueError(f"expected text and found {value}")
    return values
