import filecmp
import json
import shutil
import subprocess
import time

import numpy as np
import pytest
import torch

import dhn_edge
from dhn_edge.model_format.model_file import BUNDLED
from dhn_edge.model_format.spec import ClassifierSpec, FinderSpec
from dhn_training.cli.training import finder, fit
from dhn_training.data.layouts import read_signs
from dhn_training.data.signs import SignPicture
from dhn_training.evaluation.leaks import unseen_by
from dhn_training.evaluation.models import open_classifier
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.nn.networks import build_network
from dhn_training.train import loop, replay
from dhn_training.train.classifier_task import ClassifierTask
from helpers import SCRIPTS, command, drawn, road, write_class_folders, write_yolo


def small_task(labels=("keep_left", "keep_right")):
    spec = ClassifierSpec(labels)
    signs = [SignPicture(crop, (0, 0, *crop.shape[1::-1]), labels[0], "") for crop in drawn(labels[0], 4)]
    return spec, ClassifierTask(spec, signs, None, [], batch_size=16)


def test_a_mirrored_picture_gets_the_mirrored_label(classifier):
    _, task = small_task()
    task.scarcity = 0
    inputs, targets = task.batch(np.random.default_rng(0))
    assert set(targets["classes"]) == {0, 1}
    assert (classifier.network.run(inputs)[:, [39, 38]].argmax(axis=1) == targets["classes"]).mean() > 0.9


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_SAVES", -1)
    spec, task = small_task()

    def train(name, seed=0):
        torch.manual_seed(0)
        network = build_network(spec)
        loop.fit(network, task, loop.RunSettings(2, 3, seed, tmp_path / name))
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


def test_reuse_fills_a_batch_with_recent_pictures_that_keep_their_labels(monkeypatch):
    monkeypatch.setattr(replay, "_BYTES_WITHOUT_A_GPU", 10 * 16)  # ten rows of two int64s
    again, repeated = replay.Replay(times=3), set()
    torch.manual_seed(0)
    for start in range(0, 40, 4):
        fresh = torch.arange(start, start + 4)
        inputs, targets = again({"picture": fresh}, {"label": -fresh})
        rows = inputs["picture"].tolist()
        assert (len(rows), rows[:4]) == (12, fresh.tolist())
        assert torch.equal(targets["label"], -inputs["picture"])
        assert set(rows) <= set(range(max(start - 6, 0), start + 4))
        repeated |= {row for row in rows if row < start}
    assert len(repeated) > 15


@pytest.mark.slow
def test_workers_draw_and_prepare_pictures_that_are_reused(tmp_path):
    data = write_class_folders(tmp_path / "data", ["stop", "yield"], 8)
    options = ["--workers", "2", "--reuse", "2", "--batch", "32", "--epochs", "3", "--drawings", "600"]
    done = command("dhn-train", "fit", data, "-o", tmp_path / "m.ckpt", *options)
    assert done.returncode == 0, done.stderr
    logits = open_classifier(tmp_path / "m.ckpt").first.look(drawn("stop", 3, seed=4) + drawn("yield", 3, seed=4))
    assert logits[:, :2].argmax(axis=1).tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.slow
def test_a_checkpoint_is_plain_data_that_describes_itself(tiny_checkpoint):
    spec = json.loads(torch.load(tiny_checkpoint, weights_only=True)["spec"])
    assert (spec["format_version"], spec["labels"]) == (2, ["keep_right", "stop", "yield"])
    assert spec["operators"]["recipe"] == "edge"
    assert len(unseen_by(Checkpoint.load(tiny_checkpoint).spec, read_signs(tiny_checkpoint.parent / "data"))) == 12


@pytest.mark.slow
def test_two_processes_train_on_from_the_bundled_model_with_drawings(tmp_path):
    data = write_class_folders(tmp_path / "data", {"Halt": "stop", "Vorfahrt gewähren": "yield"}, 8)
    done = command(
        "dhn-train",
        "fit",
        data,
        "-o",
        tmp_path / "m.ckpt",
        "--from",
        "bundled",
        "--epochs",
        "1",
        "--devices",
        "2",
        "--batch",
        "32",
    )
    assert done.returncode == 0, done.stderr
    assert command("dhn-export", tmp_path / "m.ckpt").returncode == 0
    mine = dhn_edge.Classifier(tmp_path / "m.onnx")
    assert [each.label for each in mine.classify_batch(drawn("stop", 5, seed=7))] == ["Halt"] * 5
    assert "not_a_sign" in mine.classify(road().frame(0)[0][150:210, 20:80]).reasons


@pytest.mark.slow
def test_a_killed_command_resumes(tmp_path):
    data = write_class_folders(tmp_path / "data", ["stop", "yield"], 5)
    arguments = ["fit", data, "-o", tmp_path / "m.ckpt", "--epochs", "3", "--batch", "8", "--no-drawn"]
    saving_often = (
        "import dhn_training.cli as c, dhn_training.train.loop as t; t._SECONDS_BETWEEN_SAVES = 0.1; c.main()"
    )
    with subprocess.Popen([SCRIPTS / "python", "-c", saving_often, *arguments]) as process:
        while process.poll() is None and not (tmp_path / "m.ckpt.resume").exists():
            time.sleep(0.01)
        process.kill()
    done = command("dhn-train", *arguments)
    assert "Resuming at step" in done.stderr
    assert [path.name for path in tmp_path.glob("m.*")] == ["m.ckpt"]


@pytest.mark.slow
def test_an_expert_is_trained_beside_the_classifier_and_saved_in_its_file(tmp_path):
    data = write_class_folders(tmp_path / "data", ["stop", "yield"], 5)
    fit(data, tmp_path / "m.ckpt", epochs=1, drawn=False, expert=True, batch=16)
    cascade = open_classifier(tmp_path / "m.ckpt")
    for stage in (cascade.first, cascade.expert):
        assert stage.look(drawn("stop", 3, seed=4) + drawn("yield", 3, seed=4)).argmax(axis=1).tolist() == [
            0,
            0,
            0,
            1,
            1,
            1,
        ]


@pytest.mark.slow
def test_a_finder_trains_from_scratch_in_two_rounds_exports_and_is_measured_on_scenes(tmp_path):
    for name, seeds in (("data", range(12)), ("unseen", range(20, 24))):
        frames = [road("stop", ahead=8 + seed % 10, seed=seed).frame(0) for seed in seeds]
        write_yolo(tmp_path / name, [(picture, [(0, box)]) for picture, [box] in frames])
    finder(tmp_path / "data", tmp_path / "finder.ckpt", epochs=6)
    assert isinstance(Checkpoint.load(tmp_path / "finder.ckpt").spec, FinderSpec)
    assert [path.name for path in tmp_path.glob("finder.*")] == ["finder.ckpt"]
    assert command("dhn-export", tmp_path / "finder.ckpt").returncode == 0
    done = command("dhn-train", "evaluate", "bundled", "unseen", "--finder", "finder.onnx", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["found_right_accepted"] >= 0.75, done.stderr


@pytest.mark.slow
def test_a_model_of_ones_own_names_flags_other_limits_and_keeps_the_model_that_it_started_from(tmp_path):
    data = write_class_folders(tmp_path / "data", {"halt": "stop", "fifty": "speed_limit_50"}, 12)
    start = shutil.copy(BUNDLED / "classifier.ckpt", tmp_path / "model.ckpt")
    fit(data, start, shots=8, epochs=8, start=start)
    assert filecmp.cmp(tmp_path / "model.old-1.ckpt", BUNDLED / "classifier.ckpt", shallow=False)
    mine = open_classifier(start)

    def accepted(*labels):
        readings = mine.read([crop for label in labels for crop in drawn(label, 20, seed=9)]).predictions(mine.rule)
        return [each.label for each in readings if not each.needs_review]

    assert accepted("speed_limit_50").count("fifty") >= 15
    assert len(accepted(*(f"speed_limit_{limit}" for limit in (20, 30, 60, 80, 100)))) <= 1
