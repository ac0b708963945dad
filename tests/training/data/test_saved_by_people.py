"""Data sets as tools and people really leave them read as the clean ones do, or are refused with the cause."""

import json
import shutil
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from dhn_edge import DhnError
from dhn_edge.review.folders import export_folders
from dhn_edge.review.store import ReviewStore
from dhn_training.data.layouts import coco, read_scenes, read_signs
from dhn_training.evaluation.calibration import calibrate
from helpers import item_of, save, write

BOX = (40, 10, 60, 30)
ROW = "0.5 0.4 0.2 0.4"  # the same, in a picture of 100x50


def lay_out(folder, files):
    """A file whose content is None is a picture."""
    for name, text in files.items():
        save(folder / name, np.zeros((50, 100, 3), np.uint8)) if text is None else write(folder / name, text)
    return folder


def found(data, test=False):
    scenes = read_scenes(data, test)
    assert {box for scene in scenes for box in scene.boxes} == {BOX}
    return {scene.path.stem: " ".join(scene.labels) for scene in scenes}


def yolo(pictures, labels, stem="a", row=f"0 {ROW}"):
    return {f"{pictures}/{stem}.png": None, f"{labels}/{stem}.txt": row}


def voc(label, filename="a.png"):
    corners = "".join(
        f"<{name}>{value}</{name}>" for name, value in zip(("xmin", "ymin", "xmax", "ymax"), BOX, strict=True)
    )
    size = "<size><width>100</width><height>50</height></size>"
    sign = f"<object><name>{label}</name><bndbox>{corners}</bndbox></object>"
    return f"<annotation><filename>{filename}</filename>{size}{sign}</annotation>"


def coco_text(image=(), **mark):
    return json.dumps(
        {
            "images": [{"id": 1, "file_name": "a.png", "width": 100, "height": 50} | dict(image)],
            "categories": [{"id": 1, "name": "stop"}],
            "annotations": [{"image_id": 1, "category_id": 1, "bbox": [40, 10, 20, 20]} | mark],
        }
    )


ONE = yolo("images", "labels")
NAMES = {"data.yaml": "names: [stop, yield]"}
TWO_DAYS = yolo("images/day1", "labels/day1") | yolo("images/day2", "labels/day2", "b", f"1 {ROW}")
STOP = {"a": "stop"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            yolo("x", "x") | yolo("y", "y", "b") | {"x/classes.txt": "stop\nyield", "y/classes.txt": "yield\nstop"},
            {"a": "stop", "b": "yield"},
        ),
        (yolo(".", ".", row=f"2 {ROW}") | {"classes.txt": "yield\n\nstop\n\n"}, STOP),
        (ONE | {"data.yaml": "Names: [Stop]"}, STOP),
        (ONE | NAMES | {"data - Copy.yaml": "names:\n- stop\n- yield", "hyp.yaml": "lr0: 0.1"}, STOP),
        (NAMES | {"Images/A.PNG": None, "Labels/a.TXT": f"0 {ROW}"}, {"A": "stop"}),
        (NAMES | yolo("photos", "labels"), STOP),
        (NAMES | yolo("my_images", "my_labels"), STOP),
        (NAMES | yolo("images/raw_images", "labels/raw_images"), STOP),
        (NAMES | yolo("images", "labels", row=f"0 {ROW}\n0 {ROW}"), STOP),
        (NAMES | yolo("images", "labels", row=f"0 {ROW} 0.1 0.1 2 0.9 0.9 1"), STOP),
        (
            yolo("images", "labels", row=f"0 {ROW} 0.1 0.1 0.9 0.9") | {"a.yml": "names: [stop]\nkpt_shape: [2, 2]"},
            STOP,
        ),
        (NAMES | yolo("images", "labels", row="0 0.4 0.2 0.6 0.2 0.6 0.6 0.4 0.6"), STOP),
        (NAMES | yolo(".", ".") | {"b.png": None, "b.xml": voc("yield")}, {"a": "stop", "b": "yield"}),
        ({"a.png": None, "a.json": coco_text(), "a - Copy.json": coco_text()}, STOP),
        (
            {
                "a.png": None,
                "a.json": coco_text(
                    {"width": "100.0"}, iscrowd="0", image_id="1", category_id=1.0, bbox=["40", "10", "20", "20"]
                ),
            },
            STOP,
        ),
        (
            {"x/a.png": None, "x/a.xml": voc("Stop", "renamed.jpg"), "y/b.png": None, "y/b.XML": voc("yield", "a.png")},
            {"a": "stop", "b": "yield"},
        ),
        ({"JPEGImages/a.png": None, "Annotations/a.xml": voc("stop"), "JPEGImages/unlabelled.png": None}, STOP),
        (
            {
                "a.png": None,
                "gt.txt": "".join(f"a.png;40;10;60;30;{name}\n" for name in ("Stop", "14,0", " STOP ", "14.00")),
            },
            {"a": "stop stop stop stop"},
        ),
        ({"a.png": None, "gt.txt": "a.png;40;10;60;30;My gate\nA.png;40;10;60;30;my_Gate"}, {"a": "My gate My gate"}),
        ({"a.png": None, "gt.txt": "a.png;40;10;60;30;No Parking"}, {"a": "no_parking"}),
    ],
)
def test_they_read_as_the_clean_set_does(tmp_path, files, expected):
    assert found(lay_out(tmp_path / "images/my images/set", files)) == expected


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (yolo("x", "x") | yolo("y", "y") | {"x/classes.txt": "stop"}, "y has no classes.txt"),
        (yolo(".", ".", row=f"1 {ROW}") | {"classes.txt": "stop\n\nyield"}, "blank line"),
        (ONE | NAMES | {"data - Copy.yaml": "names: [yield, stop]"}, r"data - Copy\.yaml and .*data\.yaml"),
        (ONE | {"classes.txt": "\n"}, "is empty"),
        (ONE | {"data.yaml": ""}, "is empty"),
        (ONE | {"data.yaml": "names: [stop]\nnc: 2"}, "nc: is 2"),
        (ONE | {"data.yaml": "names: [stop]\ntrain: gone"}, "train: names gone"),
        ({"a.png": None, "a.json": coco_text(), "old.json": coco_text(bbox=[1, 1, 9, 9])}, r"a\.json and .*old\.json"),
        ({"a.png": None, "a.json": coco_text(iscrowd="maybe")}, "iscrowd"),
        ({"a.png": None, "a.xml": voc("stop")[:-9]}, "not valid XML"),
        ({"a.png": None, "a.xml": voc("stop").replace("100", "200")}, "resized"),
        ({"x/a.png": None, "x/a.json": '{"shapes": []}', "y/b.png": None}, "holds boxes"),
    ],
)
def test_or_are_refused_with_the_cause(tmp_path, files, cause):
    with pytest.raises(DhnError, match=cause):
        read_signs(lay_out(tmp_path, files))


@pytest.mark.parametrize(
    "parts",
    [
        "train: images/day1\nval: images/day2",
        "train: ../images/day1\nval: [../images/day2]\ntest: ../test/images",
        "path: /content/drive/signs\ntrain: images/day1\nvalidation: images/day2\ntest:",
        "train: C:\\signs\\images\\day1\nval: second.txt",
    ],
)
def test_a_yolo_file_says_where_the_parts_are(tmp_path, parts):
    data = lay_out(
        tmp_path / "set",
        TWO_DAYS | {"data.yaml": f"names: [stop, yield]\n{parts}", "second.txt": "./images/day2/b.png\n"},
    )
    assert (found(data), found(data / "data.yaml", test=True)) == (STOP, {"b": "yield"})


def test_voc_lists_its_parts_in_image_sets(tmp_path):
    files = {f"JPEGImages/{stem}.png": None for stem in "ab"} | {
        f"Annotations/{stem}.xml": voc("stop") for stem in "ab"
    }
    lay_out(tmp_path, files | {"ImageSets/Main/trainval.txt": "a\n", "ImageSets/Main/test.txt": "b\n"})
    assert (found(tmp_path), found(tmp_path, test=True)) == (STOP, {"b": "stop"})


def test_coco_names_an_ignored_exif_rotation_and_its_size_limit(tmp_path, monkeypatch):
    (exif := Image.Exif())[274] = 6
    Image.new("RGB", (100, 50)).save(tmp_path / "a.png", exif=exif)
    write(tmp_path / "a.json", coco_text())
    with pytest.raises(DhnError, match="ignored its EXIF rotation"):
        read_scenes(tmp_path)
    monkeypatch.setattr(coco, "MAX_BYTES", 100)
    with pytest.raises(DhnError, match="above the limit"):
        read_scenes(tmp_path)


def test_gtsdbs_official_test_scenes_are_a_test_part(tmp_path):
    stems = ["00000", "00599", "00600", "00899"]
    table = "".join(f"{stem}.ppm;40;10;60;30;14\n" for stem in stems)
    lay_out(tmp_path / "FullIJCNN2013", {f"{stem}.ppm": None for stem in stems} | {"gt.txt": table})
    assert (list(found(tmp_path)), list(found(tmp_path, test=True))) == (stems[:2], stems[2:])


@pytest.mark.parametrize(
    ("numbers", "last_class", "track"),
    [
        ("50;100;10;40;30;60", 1, 0),
        ("100;50;10;40;30;60", 1, 0),
        ("100;50;40;10;60;30", 61, 0),
        ("100;50;40;10;60;30", 1, 1153),
    ],
    ids=["all swapped", "boxes swapped", "more classes", "other tracks"],
)
def test_another_set_in_gtsrbs_layout_keeps_its_own_classes(tmp_path, numbers, last_class, track):
    header, name = "Filename;Width;Height;Roi.X1;Roi.Y1;Roi.X2;Roi.Y2;ClassId", f"{track:05}_00000.ppm"
    for part, class_id in (("Training", 0), ("Training", last_class), ("Testing", last_class)):
        table = f"{header}\n{name};{numbers};{class_id}"
        lay_out(tmp_path / part / f"{class_id:05}", {name: None, f"GT-{class_id:05}.csv": table})
    signs = read_signs(tmp_path) + read_signs(tmp_path, test=True)
    assert [(sign.label, sign.box) for sign in signs] == [("00000", BOX), *[(f"{last_class:05}", BOX)] * 2]
    save(tmp_path / "Training/00000" / name, np.zeros((90, 100, 3), np.uint8))
    with pytest.raises(DhnError, match="is 100x90"):
        read_signs(tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,country\na.png,DE", "no column `label`"),
        ("file,label,x,y,w,h\na.png,stop,1,1,9,9", "part of a box"),
        ("file,meaning\na.png,regulatory--(stop", "line 2.*no regular expression"),
        ("file,meaning\na.png,limit-\\d{1,3}", "line 2.*more cells"),
        ("file,label,country\na.png,stop,XY", "line 2.*no country 'XY'"),
        ("file,label\na.png,", "line 2 has no label"),
        ("file,label\nb.png,stop", r"line 2.*b\.png does not exist"),
    ],
)
def test_a_bad_table_is_named(tmp_path, text, cause):
    with pytest.raises(DhnError, match=cause):
        read_signs(lay_out(tmp_path, {"a.png": None, "t.csv": text}) / "t.csv", meanings=True)


def test_a_table_from_a_spreadsheet_gives_labels_countries_and_tracks(tmp_path):
    rows = ["x\\a.png;Stop;de;7", ";;;", "x/b.png;stop ;DE;7", "x/c.png;stop;DE;"]
    text = "\r\n".join(["\ufeffMy signs", "File;Label;Country;Track", *rows])
    signs = read_signs(lay_out(tmp_path, {f"x/{stem}.png": None for stem in "abc"} | {"t.csv": text}) / "t.csv")
    assert {(sign.label, sign.country) for sign in signs} == {("stop", "DE")}
    assert signs[0].track == signs[1].track != signs[2].track


@pytest.fixture
def exported(tmp_path):
    with closing(ReviewStore(tmp_path / "store", create=True)) as store:
        store.prepare("model", ["stop"], None)
        store.label([store.add(item_of("stop", seed)) for seed in range(5)], "stop")
        export_folders(store, tmp_path / "folders")
    return tmp_path / "folders"


def test_edits_to_an_exports_table_are_read_back(exported):
    header, *rows = (exported / "labels.csv").read_text("utf-8-sig").splitlines()
    rows[0], rows[1] = rows[0].replace(",stop,", ",Yield,", 1), rows[1].replace(",stop,", ",,", 1)
    del rows[2]
    write(exported / "labels.csv", "\n".join([header, *rows]))
    (exported / "no_entry").mkdir()
    shutil.move(exported / rows[2].split(",")[0], exported / "no_entry")
    assert sorted(sign.label for sign in read_signs(exported)) == ["no_entry", "stop", "yield"]
    write(exported / "labels.csv", "\n".join([header, *(row.replace(",stop,", ",yield,", 1) for row in rows)]))
    with pytest.raises(DhnError, match=r"labels\.csv, line 4.*make the two agree"):
        read_signs(exported)


@pytest.mark.parametrize("name", ["store", "folders", "folders/labels.csv"])
def test_reviewed_signs_are_no_fair_sample_to_calibrate_on(exported, name, classifier):
    signs = read_signs(exported.parent / name)
    with pytest.raises(DhnError, match="mostly flagged"):
        calibrate(classifier.cascade, signs, 0.9)
    assert calibrate(classifier.cascade, signs, None).bound is None
