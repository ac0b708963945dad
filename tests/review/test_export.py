import csv
from dataclasses import replace

import numpy as np
import pytest

import dhn_edge
from dhn_edge.review.folders import export_folders, folder_name
from dhn_training.data.layouts import read_signs
from helpers import command, item_of


def table_of(folder):
    return list(csv.DictReader((folder / "labels.csv").read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize(
    "name",
    [
        *("<b>/../=1+1", "=1+1", "..", "100%25 größe", "__x", "height 2.5m", "test", "NUL"),
        *("labels.csv", "Labels.CSV", "review.sqlite", "gt.txt", "data.yaml"),
    ],
)
def test_any_class_name_stays_text_in_paths_and_csv(store, tmp_path, name):
    item = item_of("stop")
    store.label([store.add(replace(item, crops=item.crops * 2))], name)
    export_folders(store, tmp_path / "out")
    assert {path.parent.parent for path in tmp_path.rglob("*.png")} == {tmp_path / "out"}
    for folder in (tmp_path / "out", store.path.parent):
        first, second = read_signs(folder)
        assert (first.label, first.track) == (name, second.track)
        assert np.array_equal(first.tight, item.crops[0].tight)
    rows = table_of(tmp_path / "out")
    assert rows[0]["label"].lstrip("'") == name
    assert not any(cell.startswith("=") for cell in rows[0].values())
    with pytest.raises(dhn_edge.DhnError, match="not an empty folder"):
        export_folders(store, tmp_path / "out")


def test_no_folder_has_a_name_that_windows_keeps_for_a_device():
    assert list(map(folder_name, ["con", "Aux", "COM1", "contraflow"])) == ["%63on", "%41ux", "%43OM1", "contraflow"]


def test_names_that_differ_only_in_case_are_one_folder(old_store, tmp_path):
    done = command("dhn-edge", "review", old_store.path.parent, "--export", tmp_path / "out")
    assert "6 items" in done.stdout, done.stderr
    assert "`label` in labels.csv" in done.stderr
    counts = {path.name: len(list(path.glob("*.png"))) for path in (tmp_path / "out").iterdir() if path.is_dir()}
    assert counts == {"no parking": 3, "stop": 1, "not_a_sign": 1, "labels%2Ecsv": 1}
    assert {row["label"] for row in table_of(tmp_path / "out")} == {"no parking", "stop", "not_a_sign", "labels.csv"}
