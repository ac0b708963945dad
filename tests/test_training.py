import json

import cv2
import numpy as np
import pytest
import torch

import dhn_edge
from dhn_edge.spec import FinderSpec
from dhn_training import fitting
from dhn_training.checkpoint import Checkpoint
from dhn_training.classifier_task import ClassifierTask
from dhn_training.datasets import SignPicture, read_signs, split_by_track, unseen_by
from dhn_training.layers import NormalizedConv
from dhn_training.networks import build_network
from dhn_training.scenes import read_scenes
from helpers import command, drawn, road, write_class_folders

HEADER = "Filename;Width;Height;Roi.X1;Roi.Y1;Roi.X2;Roi.Y2;ClassId"


def test_normalized_convolution_ignores_pixels_without_confidence():
    torch.manual_seed(0)
    layer = NormalizedConv(2, 4, kernel=3, stride=1, epsilon=1e-9)
    confidence = (torch.rand(1, 1, 8, 8) < 0.7).float()
    values = torch.where(confidence > 0, 0.25, 100 * torch.randn(1, 2, 8, 8))
    before = layer.logits.clone()
    output, support = layer(values, confidence)
    assert torch.allclose(output, torch.tensor(0.25), atol=1e-4)
    assert 0 < support.min() < support.max() <= 1 + 1e-6
    assert torch.equal(layer.logits, before)


@pytest.fixture
def gtsrb(tmp_path):
    folder = tmp_path / "Images" / "00014"
    folder.mkdir(parents=True)
    names = [f"{track:05}_{frame:05}.ppm" for track in range(10) for frame in range(3)]
    for name in names:
        cv2.imwrite(str(folder / name), np.zeros((30, 30, 3), np.uint8))
    (folder / "GT-00014.csv").write_text("\n".join([HEADER, *(f"{name};30;30;5;6;25;24;14" for name in names)]))
    return folder / "GT-00014.csv"


def test_gtsrb_is_read_and_no_track_straddles_the_split(gtsrb, tmp_path):
    training, held_out = split_by_track(read_signs(tmp_path))
    assert (len(training), len(held_out), held_out[0].label, held_out[0].tight.shape) == (27, 3, "stop", (18, 20, 3))
    assert not {sign.track for sign in training} & {sign.track for sign in held_out}


def test_a_table_that_a_spreadsheet_saved_reads_the_same(gtsrb, tmp_path):
    boxes = [sign.box for sign in read_signs(tmp_path)]
    gtsrb.write_bytes(
        b"\xef\xbb\xbf" + gtsrb.read_bytes().replace(b";", b",").replace(b"\n", b"\r\n") + b"\r\n,,,,\r\n"
    )
    assert [sign.box for sign in read_signs(tmp_path)] == boxes


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("5;6;99;24;14", "not inside"),
        ("5;6;x;24;14", "expected numbers"),
        ("5;6;25;24;77", "class 77"),
        ("5;6", "columns"),
    ],
)
def test_a_bad_row_is_named(gtsrb, tmp_path, row, cause):
    gtsrb.write_text(f"{HEADER}\n00000_00000.ppm;30;30;{row}")
    with pytest.raises(dhn_edge.DhnError, match=f"line 2.*{cause}"):
        read_signs(tmp_path)


def test_an_empty_class_and_a_broken_picture_are_named(tmp_path):
    (write_class_folders(tmp_path, ["stop"], 2) / "yield").mkdir()
    with pytest.raises(dhn_edge.DhnError, match="yield holds no pictures"):
        read_signs(tmp_path)
    (tmp_path / "yield" / "torn.jpg").write_text("torn")
    with pytest.raises(dhn_edge.DhnError, match=r"torn\.jpg"):
        read_signs(tmp_path)


def small_task(labels=("keep_left", "keep_right")):
    spec = dhn_edge.spec.ClassifierSpec(labels)
    signs = [SignPicture(crop, (0, 0, *crop.shape[1::-1]), labels[0], "") for crop in drawn(labels[0], 4)]
    return spec, ClassifierTask(spec, signs, [], [], batch_size=16)


def test_a_mirrored_picture_gets_the_mirrored_label(classifier):
    _, task = small_task()
    feeds, targets = task.batch(np.random.default_rng(0))
    assert set(targets["classes"]) == {0, 1}
    assert (classifier.network.run(feeds)[:, [39, 38]].argmax(axis=1) == targets["classes"]).mean() > 0.9


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_SECONDS_BETWEEN_SAVES", -1)
    spec, task = small_task()

    def train(name, seed=0):
        torch.manual_seed(0)
        network = build_network(spec)
        fitting.fit(network, task, fitting.RunSettings(2, 3, seed, tmp_path / name))
        return network.state_dict()

    def interrupt(run):
        raise KeyboardInterrupt

    unbroken = train("unbroken")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(task, "validate", interrupt)
        train("broken")
    assert torch.load(tmp_path / "broken")["step"] == 2
    with pytest.raises(dhn_edge.DhnError, match="other data or options"):
        train("broken", seed=1)
    assert all(torch.equal(weights, unbroken[name]) for name, weights in train("broken").items())


@pytest.mark.slow
def test_a_checkpoint_is_plain_data_that_describes_itself(tiny_checkpoint):
    spec = json.loads(torch.load(tiny_checkpoint, weights_only=True)["spec"])
    assert (spec["format_version"], spec["labels"]) == (1, ["keep_right", "stop", "yield"])
    assert spec["operators"]["recipe"] == "edge"
    assert len(unseen_by(Checkpoint.load(tiny_checkpoint).spec, read_signs(tiny_checkpoint.parent / "data"))) == 12


@pytest.mark.slow
def test_two_processes_train_on_from_the_bundled_model_with_drawings(tmp_path):
    data = write_class_folders(tmp_path / "data", {"Halt": "stop", "Vorfahrt gewähren": "yield"}, 8)
    done = command(
        "dhn-train", "fit", data, "-o", tmp_path / "m.ckpt", "--from", "bundled", "--epochs", "1", "--devices", "2"
    )
    assert done.returncode == 0, done.stderr
    assert command("dhn-export", tmp_path / "m.ckpt").returncode == 0
    mine = dhn_edge.Classifier(tmp_path / "m.onnx")
    assert [each.label for each in mine.classify_batch(drawn("stop", 5, seed=7))] == ["Halt"] * 5
    assert "not_a_sign" in mine.classify(road().frame(0)[0][150:210, 20:80]).reasons


@pytest.mark.slow
def test_a_finder_trains_exports_and_is_measured_on_scenes(tmp_path):
    rows = []
    for seed in range(12):
        picture, [box] = road("stop", ahead=8 + seed, seed=seed).frame(0)
        cv2.imwrite(str(tmp_path / f"{seed}.jpg"), picture)
        rows.append(";".join(map(str, (f"{seed}.jpg", *box, 14))))
    (tmp_path / "gt.txt").write_text("\n".join(rows))
    assert len(read_scenes(tmp_path)) == 12
    done = command("dhn-train", "finder", tmp_path, "-o", tmp_path / "finder.ckpt", "--epochs", "6")
    assert done.returncode == 0, done.stderr
    assert isinstance(Checkpoint.load(tmp_path / "finder.ckpt").spec, FinderSpec)
    assert command("dhn-export", tmp_path / "finder.ckpt").returncode == 0
    figures = json.loads(
        command("dhn-train", "evaluate", "bundled", tmp_path, "--finder", tmp_path / "finder.onnx", "--json").stdout
    )
    assert figures["found_right_accepted"] >= 0.75
