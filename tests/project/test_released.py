"""What users stored with release 0.1.0 opens whole, and what its manual showed still works.

`released/write_files.py` says how that release wrote the files. They must never be written again by a later one.
"""

import json
import shutil
import tarfile
import threading
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import cv2
import pytest
import typer
from PIL import Image

import dhn_edge
from dhn_edge.cli.app import app as edge_app
from dhn_edge.model_format.model_file import read_model
from dhn_edge.review.store import ReviewStore
from dhn_export.cli import app as export_app
from dhn_training.cli import app as train_app
from dhn_training.data.layouts import read_signs
from dhn_training.evaluation.models import open_classifier
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.synthesis.drawing.other_signs import HELD_OUT
from helpers import SAMPLES, command, drawn, records, road, write_class_folders, write_video


@pytest.fixture
def old(tmp_path, monkeypatch):
    """Moves into a folder with the stored files, and gives what that release read from them."""
    with tarfile.open(Path(__file__).parent / "released/files.tar.xz") as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_text())


def succeed(line):
    done = command(*line.split())
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def assert_reads_as_it_did(model, old):
    with dhn_edge.Pipeline(model, backend="cpu") as pipeline:
        assert pipeline.classifier.labels == tuple(old["labels"])
        assert pipeline.classifier.labels[49] == "no_parking"
        for name, then in old["pictures"].items():
            now = pipeline.classifier.classify(Path("pictures", name))
            assert (now.class_id, now.label) == (then["class_id"], Path(name).stem)
            assert now.needs_review == then["needs_review"]
            assert now.confidence == pytest.approx(then["confidence"], abs=0.03)
        assert pipeline.finder.path.name == model
        [sign], [then] = pipeline.detect("road.png"), old["road"]
        assert (sign.prediction.class_id, sign.box) == (49, pytest.approx(then["box"], abs=2))


def test_an_onnx_file_keeps_its_ids_its_calibration_its_expert_and_its_finder(old):
    assert_reads_as_it_did("taught.onnx", old)
    description = read_model("taught.onnx").description
    assert set(description.parts) == {"expert", "finder"}
    assert description.spec.calibration.bound.accepted_tracks > 0
    assert description.spec.learnt


def test_a_finder_of_ones_own_still_finds(old):
    picture, [box] = road("stop").frame(0)
    with dhn_edge.Pipeline("taught.onnx", "finder.onnx") as pipeline:
        [sign] = pipeline.detect(picture)
    assert (sign.prediction.label, sign.box) == ("stop", pytest.approx(box, abs=5))
    assert Checkpoint.load(Path("finder.ckpt")).spec == pipeline.finder.spec


def test_an_engines_description_is_that_of_its_onnx_file(old):
    Path("taught.engine").touch()
    engine, source = read_model("taught.engine"), read_model("taught.onnx").description
    assert (engine.built_with.split()[0], engine.built_for) == ("tensorrt_rtx", "any RTX GPU")
    assert (engine.description.spec, engine.description.parts) == (source.spec, source.parts)
    assert engine.description.precision == "fp16"
    assert engine.description.probe_inputs.keys() == source.probe_inputs.keys()
    assert (engine.description.probe_output == source.probe_output).all()


@pytest.mark.slow
def test_a_checkpoint_is_exported_again(old):
    succeed("dhn-export taught.ckpt -o again.onnx")
    again, then = read_model("again.onnx").description, read_model("taught.onnx").description
    assert (again.spec.outputs, set(again.parts)) == (then.spec.outputs, {"expert", "finder"})
    with dhn_edge.Pipeline("again.onnx") as pipeline:
        for name, then in old["pictures"].items():
            assert pipeline.classifier.classify(Path("pictures", name)).class_id == then["class_id"]
        assert [sign.prediction.label for sign in pipeline.detect("road.png")] == ["no_parking"]


@pytest.mark.slow
def test_a_taught_model_is_taught_again_and_keeps_its_own_id_for_a_bundled_name(old):
    shutil.copytree("pictures", "examples/no_parking", ignore=shutil.ignore_patterns("stop*", "keep*"))
    write_class_folders(Path("examples"), {"gate": HELD_OUT["ring with a logo"]}, 1)
    assert "New class 50: gate" in succeed("dhn-train teach examples --from taught.ckpt -o more.onnx").stdout
    with dhn_edge.Classifier("more.onnx") as classifier:
        assert classifier.labels == (*old["labels"], "gate")
        no_parking, stop = classifier.classify_batch(["pictures/no_parking.png", "pictures/stop.png"])
    assert (no_parking.class_id, stop.class_id) == (49, 14)
    assert no_parking.confidence > old["pictures"]["no_parking.png"]["confidence"]


def test_a_review_store_keeps_its_items_labels_and_undo_steps(old):
    labelled = [item for item in old["items"] if item["label"]]
    assert sorted(sign.label for sign in read_signs(Path("review"))) == sorted(
        item["label"] for item in labelled for _ in item["crops"]
    )
    with closing(ReviewStore(Path("review"))) as store:
        for item in old["items"]:
            assert [list(crop.tight.shape) for crop in store.crops(item["id"])] == item["crops"]
        assert store.undo() == [item["id"] for item in labelled if item["label"] == "Parken: verboten"]
        assert [item["label"] for item in store.labelled()] == ["stop"]


@pytest.mark.slow
def test_a_review_store_is_merged_and_exported(old):
    succeed("dhn-edge review fleet --merge review")
    succeed("dhn-edge review fleet --export folders")
    assert {path.name for path in Path("folders").iterdir()} >= {"stop", "Parken%3A verboten", "labels.csv"}
    crops = [crop for item in old["items"] if item["label"] for crop in item["crops"]]
    assert sorted(list(cv2.imread(path).shape) for path in Path("folders").glob("*/*.png")) == sorted(crops)


@pytest.mark.slow
def test_a_run_of_reproduce_is_counted_and_not_repeated(old):
    [checkpoint] = Path("reproduction").glob("*.ckpt")
    weights, tables = checkpoint.read_bytes(), Path("reproduction/tables.md").read_text(encoding="utf-8")
    [row] = [line for line in tables.splitlines() if "**" in line]
    done = succeed(f"dhn-train reproduce paper-data {old['cell']}")
    assert row in done.stdout
    assert ("Run 1" in done.stderr, checkpoint.read_bytes() == weights) == (False, True)
    assert open_classifier(checkpoint).read(drawn("stop", 3)).logits.shape == (3, 2)


def test_every_command_still_has_its_options(old):
    apps = {"dhn-edge": edge_app, "dhn-export": export_app, "dhn-train": train_app}
    for name, options in old["options"].items():
        program, *words = name.split()
        found = typer.main.get_command(apps[program])
        parameters = (found.commands[words[0]] if words else found).params
        assert set(options) <= {word for each in parameters for word in each.opts + each.secondary_opts}, name


def test_json_lines_keep_their_fields_and_types(old):
    frames = [road("stop").frame(step / 30)[0] for step in range(10)]
    write_video(Path("drive.mp4"), frames + [frames[0] * 0] * 40)
    now = records(succeed("dhn-edge run drive.mp4 --model taught.onnx --jsonl -").stdout)
    then = records(Path("events.jsonl").read_text())
    assert {record["type"] for record in then} == {"sign", "health", "summary"}
    assert {record["schema"] for record in now} == {1}
    for record in then:
        same_kind = next(each for each in now if each["type"] == record["type"])
        assert {name: type(same_kind.get(name)) for name in record} == {name: type(record[name]) for name in record}
    assert now[-1]["latency_ms"].keys() >= {"p50", "p95", "p99"}


def test_the_documented_calls_of_a_classifier():
    path = SAMPLES / "signs/stop.png"
    image = cv2.imread(str(path))
    classifier = dhn_edge.Classifier(None, "cpu", 1, min_confidence=0.96)
    with Image.open(path) as opened:
        predictions = [
            classifier.classify(str(path)),
            classifier.classify(image=image[..., ::-1], color="rgb"),
            *classifier.classify_batch(images=[opened, image], color="bgr"),
            *classifier.classify_boxes(frame=image, boxes=[(0, 0, *image.shape[1::-1])], color="bgr"),
        ]
    assert {(each.class_id, each.label, each.needs_review, each.reasons) for each in predictions} == {
        (14, "stop", False, ())
    }
    assert classifier.classify_boxes(image, [(5, 5, 5, 5)])[0].reasons == ("invalid_box",)
    assert (classifier.backend, classifier.labels[3]) == ("cpu", "speed_limit_60")


def test_the_documented_calls_of_a_pipeline(tmp_path):
    frames = [(road("stop").frame(step / 30)[0], step / 30) for step in range(8)]
    options = dhn_edge.ReviewOptions(quota_mb=5, spot_check_share=0.5, keep_frames=True)
    with dhn_edge.Pipeline(None, None, "cpu", 1, tmp_path, min_confidence=0.96, review_options=options) as pipeline:
        assert [sign.prediction.label for sign in pipeline.detect(frames[0][0])] == ["stop"]
        fed = [pipeline.process(frame, timestamp=time, source="front") for frame, time in frames]
        assert pipeline.flush(source="front") == ()
        ran = list(pipeline.run({"front": frames}, stop=threading.Event()))
    for results in (fed, ran):
        [event] = [event for result in results for event in result.events]
        assert (event.prediction.label, event.correction, len(event.box)) == ("stop", False, 4)
        assert event.time == event.frame / 30
        last = results[7]
        assert (last.source, last.frame, last.time, last.health, last.dropped) == ("front", 7, 7 / 30, "ok", 0)
        assert (last.signs[0].track_id, last.image.shape) == (event.track_id, (360, 640, 3))
    assert {"health_events", "captured_at", "age"} <= {field.name for field in fields(last)}
    assert dhn_edge.Camera(0, size=(1280, 720), fps=30, format="MJPG").fps == 30
