"""One drawn data set, written in each layout that people have, must read the same."""

import json
import shutil

import numpy as np
import pytest

import dhn_edge
from dhn_training.data import pixels
from dhn_training.data.layouts import read_scenes, read_signs
from dhn_training.data.signs import split_by_track
from helpers import road, save, write, write_class_folders, write_yolo

HEADER = "Filename;Width;Height;Roi.X1;Roi.Y1;Roi.X2;Roi.Y2;ClassId"
LABELS = ["stop", "yield"]


def write_gtsrb(folder, tracks=10):
    names = [f"{track:05}_{frame:05}.ppm" for track in range(tracks) for frame in range(3)]
    for name in names:
        save(folder / "00014" / name, np.zeros((30, 30, 3), np.uint8))
    return write(folder / "00014/GT-00014.csv", "\n".join([HEADER, *(f"{name};30;30;5;6;25;24;14" for name in names)]))


def write_kaggle(folder):
    for part, names in (
        ("Train", [f"14/00014_{track:05}_{frame:05}.png" for track in range(10) for frame in range(3)]),
        ("Test", ["00000.png"]),
    ):
        for name in names:
            save(folder / part / name, np.zeros((30, 30, 3), np.uint8))
        rows = [f"30,30,5,6,25,24,14,{part}/{name}" for name in names]
        write(folder / f"{part}.csv", "\n".join(["Width,Height,Roi.X1,Roi.Y1,Roi.X2,Roi.Y2,ClassId,Path", *rows]))


@pytest.mark.parametrize("layout", ["official", "torchvision", "both", "kaggle", "kaggle's Train"])
def test_gtsrb_is_read_in_each_layout_and_no_track_straddles_the_split(tmp_path, layout):
    if layout in ("official", "both"):
        write_gtsrb(tmp_path / "GTSRB/Final_Training/Images")
    if layout in ("torchvision", "both"):
        write_gtsrb(tmp_path / "gtsrb/GTSRB/Training")
    if "kaggle" in layout:
        write_kaggle(tmp_path)
        assert len(read_signs(tmp_path, test=True)) == 1
    training, held_out = split_by_track(read_signs(tmp_path / "Train" if "Train" in layout else tmp_path))
    assert (len(training), len(held_out), held_out[0].label, held_out[0].tight.shape) == (27, 3, "stop", (18, 20, 3))
    assert not {sign.track for sign in training} & {sign.track for sign in held_out}


def test_a_larger_held_out_share_includes_the_usual_one(tmp_path):
    write_gtsrb(tmp_path, tracks=40)
    usual, larger = ({s.track for s in split_by_track(read_signs(tmp_path), share=share)[1]} for share in (0.1, 0.15))
    assert usual < larger
    assert len(larger) == 6


def test_a_table_that_a_spreadsheet_saved_reads_the_same(tmp_path):
    table = write_gtsrb(tmp_path)
    boxes = [sign.box for sign in read_signs(tmp_path)]
    table.write_bytes(
        b"\xef\xbb\xbf" + table.read_bytes().replace(b";", b",").replace(b"\n", b"\r\n") + b"\r\n,,,,\r\n"
    )
    assert [sign.box for sign in read_signs(tmp_path)] == boxes


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("5;6;99;24;14", "not inside"),
        ("5;6;5;24;14", "no pixel"),
        ("5;6;x;24;14", "expected numbers"),
        ("5;6;25;24;77", "class 77"),
        ("5;6", "columns"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    write(write_gtsrb(tmp_path), f"{HEADER}\n00000_00000.ppm;30;30;{row}")
    with pytest.raises(dhn_edge.DhnError, match=f"line 2.*{cause}"):
        read_signs(tmp_path)


def test_an_empty_class_and_a_broken_picture_are_named(tmp_path):
    (write_class_folders(tmp_path, ["stop"], 2) / "yield").mkdir()
    with pytest.raises(dhn_edge.DhnError, match="yield holds no pictures"):
        read_signs(tmp_path)
    write(tmp_path / "yield/torn.jpg", "torn")
    with pytest.raises(dhn_edge.DhnError, match=r"torn\.jpg"):
        read_signs(tmp_path)


def test_class_folders_keep_their_own_test_part_and_a_class_may_be_called_train(tmp_path):
    write_class_folders(tmp_path / "train", {"train": "stop", "Vorfahrt gewähren": "yield"}, 3)
    write_class_folders(tmp_path / "test", {"train": "stop"}, 1)
    assert len(read_signs(tmp_path)) == len(read_signs(tmp_path / "train")) == 6
    assert [sign.label for sign in read_signs(tmp_path, test=True)] == ["train"]
    with pytest.raises(dhn_edge.DhnError, match="no test or validation part"):
        read_signs(tmp_path / "train", test=True)


def test_a_test_part_is_left_out_even_where_no_part_is_called_train(tmp_path):
    write_class_folders(tmp_path / "DATA", LABELS, 3)
    write_class_folders(tmp_path / "TEST", LABELS, 1)
    assert (len(read_signs(tmp_path)), len(read_signs(tmp_path, test=True))) == (6, 2)


@pytest.mark.parametrize(
    ("names", "cause"), [(["train", "val"], "YOLO or COCO"), (["signs/train/a", "meta"], "that folder")]
)
def test_folders_that_are_no_classes_are_refused(tmp_path, names, cause):
    for name in names:
        save(tmp_path / name / "1.png", np.zeros((20, 20, 3), np.uint8))
    with pytest.raises(dhn_edge.DhnError, match=cause):
        read_signs(tmp_path)


def test_a_subfolder_and_the_copies_of_a_picture_are_each_one_track(tmp_path):
    for name in ("corner/1.png", "corner/2.png", "a_jpg.rf.01.png", "a_jpg.rf.02.png", "b.png"):
        save(tmp_path / "stop" / name, np.zeros((20, 20, 3), np.uint8))
    assert len({sign.track for sign in read_signs(tmp_path)}) == 3


def test_pictures_past_the_memory_limit_come_back_from_disk_unchanged(tmp_path, monkeypatch):
    in_memory = read_signs(write_class_folders(tmp_path, LABELS, 4))
    monkeypatch.setattr(pixels, "MEMORY_FOR_PICTURES", 0)
    for filed, kept in zip(read_signs(tmp_path), in_memory, strict=True):
        assert isinstance(filed.pixels, pixels.FiledPixels)
        assert np.array_equal(filed.tight, kept.tight)
        assert np.array_equal(filed.pixels[3:9], kept.picture[3:9])


@pytest.fixture(scope="module")
def scenes():
    """Each scene's picture, and its boxes with their class ids. The last shows no sign."""
    frames = [road(*LABELS[: 2 - index], seed=index).frame(0) for index in range(3)]
    return [(picture, list(enumerate(boxes))) for picture, boxes in frames]


def write_gtsdb(folder, scenes):
    rows = []
    for index, (picture, marks) in enumerate(scenes):
        save(folder / f"{index}.png", picture)
        rows += [";".join(map(str, (f"{index}.png", *box, 14 - class_id))) for class_id, box in marks]
    return write(folder / "gt.txt", "\n".join(rows))


def write_coco(folder, scenes, pictures="train2017", file="annotations/instances_train2017.json"):
    images, annotations = [], []
    for index, (picture, marks) in enumerate(scenes):
        save(folder / pictures / f"{index}.png", picture)
        images.append({"id": 7 + index, "file_name": f"{index}.png", "width": 640, "height": 360})
        annotations += [
            {"image_id": 7 + index, "category_id": class_id + 1, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for class_id, (x1, y1, x2, y2) in marks
        ]
    categories = [{"id": index + 1, "name": name} for index, name in enumerate(LABELS)]
    return write(folder / file, json.dumps({"images": images, "annotations": annotations, "categories": categories}))


@pytest.mark.parametrize(
    ("layout", "places", "validation"),
    [
        (write_gtsdb, (), None),
        (write_yolo, (), ("images/val", "labels/val")),
        (write_yolo, ("train/images", "train/labels"), ("valid/images", "valid/labels")),
        (write_yolo, (".", "."), None),
        (write_coco, (), ("val2017", "annotations/instances_val2017.json")),
        (write_coco, ("train", "train/_annotations.coco.json"), ("valid", "valid/_annotations.coco.json")),
        (write_coco, ("images", "result.json"), None),
    ],
)
def test_scenes_read_the_same_in_each_layout(tmp_path, scenes, layout, places, validation):
    layout(tmp_path, scenes, *places)
    if validation:
        layout(tmp_path, scenes[1:2], *validation)
        assert [scene.labels for scene in read_scenes(tmp_path, test=True)] == [("stop",)]
    read = read_scenes(tmp_path)
    assert [scene.labels for scene in read] == [("stop", "yield"), ("stop",), ()]
    assert [list(scene.boxes) for scene in read] == [[box for _, box in marks] for _, marks in scenes]
    x1, y1, x2, y2 = read[0].boxes[1]
    assert np.array_equal(read_signs(tmp_path)[1].tight, scenes[0][0][y1:y2, x1:x2])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 0.99 0.5 0.2 0.2", "not inside"),
        ("0 320 180 40 40", "in pixels"),
        ("5 0.5 0.5 0.2 0.2", "class 5"),
        ("0 0.5 0.5", "3 numbers"),
        ("stop 0.5 0.5 0.2 0.2", "expected numbers"),
    ],
)
def test_a_bad_yolo_row_is_named(tmp_path, scenes, row, cause):
    write(write_yolo(tmp_path, scenes), row)
    with pytest.raises(dhn_edge.DhnError, match=rf"0\.txt, line 1.*{cause}"):
        read_scenes(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"width": 640', '"width": 360', "resized or turned"),
        ("1.png", "gone.png", r"gone\.png"),
        ('"category_id": 2', '"category_id": 9', "does not list"),
        ('"bbox"', '"box"', "not whole COCO"),
        ("]}", "]", "not valid JSON"),
    ],
)
def test_a_bad_coco_file_is_named(tmp_path, scenes, old, new, cause):
    file = write_coco(tmp_path, scenes)
    write(file, file.read_text().replace(old, new))
    with pytest.raises(dhn_edge.DhnError, match=cause):
        read_scenes(tmp_path)


def test_a_yolo_part_may_be_a_list_or_be_passed_by_itself(tmp_path, scenes):
    write_yolo(tmp_path / "listed", scenes, "images", "labels")
    write(tmp_path / "listed/val.txt", "./images/1.png\n")
    assert [len(read_scenes(tmp_path / "listed", test)) for test in (False, True)] == [2, 1]
    write_yolo(tmp_path / "parts", scenes, "images/val", "labels/val")
    assert read_scenes(tmp_path / "parts/images/val")[0].labels == ("stop", "yield")


def test_frames_of_one_drive_are_one_track_and_other_photographs_are_not(tmp_path):
    drive = road("stop")
    frames = [drive.frame(index / 30) for index in range(4)]
    frames += [
        (np.random.default_rng(seed).integers(256, size=(360, 640, 3), dtype=np.uint8), frames[0][1]) for seed in (1, 2)
    ]
    write_gtsdb(tmp_path, [(picture, list(enumerate(boxes))) for picture, boxes in frames])
    tracks = [sign.track for sign in read_signs(tmp_path)]
    assert (len(set(tracks[:4])), len(set(tracks))) == (1, 3)
    shutil.move(tmp_path / "gt.txt", tmp_path / "gone")
    with pytest.raises(dhn_edge.DhnError, match="holds no boxes"):
        read_scenes(tmp_path)
