import pytest

import dhn_edge
from dhn_training.data.labels import CATALOGUE_LABELS
from dhn_training.synthesis.drawing import plates
from helpers import accepted_labels, command, drawn, road, write_class_folders

pytestmark = pytest.mark.slow


def green_board(canvas):
    view = plates.rectangle(canvas, (60, 130, 20, 255), canvas.white, aspect=1.3)
    view.icon("\uf5e7", canvas.white)


def test_a_new_shape_and_colour_is_found_in_frames_and_old_ids_stay(tmp_path, pipeline):
    frames = [road(green_board, "stop", ahead=ahead, seed=ahead).frame(0)[0] for ahead in (9, 12, 15)]
    assert not any(
        sign.prediction.label != "stop" and not sign.prediction.needs_review for sign in pipeline.detect(frames[0])
    )
    write_class_folders(tmp_path / "examples", {"charging": green_board}, 5)
    done = command("dhn-train", "teach", tmp_path / "examples", "-o", tmp_path / "taught.onnx")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "little evidence" in done.stdout

    taught = dhn_edge.Pipeline(tmp_path / "taught.onnx")
    assert taught.classifier.labels == (*CATALOGUE_LABELS, "charging")
    assert taught.finder.path == tmp_path / "taught.onnx"
    seen = [taught.detect(frame) for frame in frames]
    assert [sorted(sign.prediction.label for sign in signs) for signs in seen] == [["charging", "stop"]] * 3
    # Five examples do not make every view sure.
    assert accepted_labels(sign for signs in seen for sign in signs).count("charging") >= 2
    assert [each.class_id for each in taught.classifier.classify_batch(drawn("speed_limit_60", 5))] == [3] * 5


def test_a_lesson_that_spoils_an_old_class_is_refused(tmp_path):
    write_class_folders(tmp_path / "examples", {"halt": "stop", "speed_limit_80": "speed_limit_30"}, 30)
    done = command("dhn-train", "teach", tmp_path / "examples", "-o", tmp_path / "taught.onnx", "--steps", "120")
    assert done.returncode == 1
    assert "old classes got worse" in done.stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["examples"]
