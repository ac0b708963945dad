import json

import pytest

import dhn_edge
from dhn_edge.model_format.model_file import BUNDLED
from dhn_training.data.layouts import read_signs
from dhn_training.evaluation.models import cascade_of
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.synthesis.drawing import plates
from dhn_training.teaching.teach import teach
from helpers import accepted_labels, command, drawn, road, write, write_class_folders

pytestmark = pytest.mark.slow

HOURGLASS = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="-50 -50 100 100">
<circle r="49" fill="#0f55aa"/><path d="M-24-28H24L-24 28H24Z" fill="none" stroke="#fff" stroke-width="9"/></svg>"""


def green_board(canvas):
    plates.rectangle(canvas, (60, 130, 20, 255), canvas.white, aspect=1.3).icon("\uf5e7", canvas.white)


def hourglass(canvas):
    plates.disc(canvas, canvas.blue)
    canvas.stroke([(-0.48, -0.56), (0.48, -0.56), (-0.48, 0.56), (0.48, 0.56), (-0.48, -0.56)], 0.18, canvas.white)


def accepted(checkpoint, pictures):
    cascade = cascade_of(checkpoint)
    return [each.label for each in cascade.read(pictures).predictions(cascade.rule) if not each.needs_review]


def test_a_new_shape_and_colour_is_accepted_in_frames_and_a_second_lesson_from_one_drawing_keeps_it(tmp_path, pipeline):
    frames = [road(green_board, "stop", ahead=ahead, seed=ahead).frame(0)[0] for ahead in (9, 12, 15)]
    assert accepted_labels(pipeline.detect(frames[0])) == ["stop"]
    write_class_folders(tmp_path / "examples", {"charging": green_board}, 5)
    done = command("dhn-train", "teach", tmp_path / "examples", "-o", tmp_path / "taught.onnx", "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "little evidence" in " ".join(json.loads(done.stdout)["notes"])

    with dhn_edge.Pipeline(tmp_path / "taught.onnx") as taught:
        assert taught.classifier.labels == (*pipeline.classifier.labels, "charging")
        assert [sorted(accepted_labels(taught.detect(frame))) for frame in frames] == [["charging", "stop"]] * 3

    write(tmp_path / "more/hourglass/official.svg", HOURGLASS)
    twice = teach(read_signs(tmp_path / "more"), Checkpoint.load(tmp_path / "taught.ckpt")).checkpoint
    assert accepted(twice, drawn(hourglass, 40, seed=5)).count("hourglass") >= 32
    assert accepted(twice, drawn(green_board, 40, seed=5)).count("charging") >= 32
    blue_discs = [crop for label in ("ahead_only", "roundabout", "minimum_speed_60") for crop in drawn(label, 30)]
    assert accepted(twice, blue_discs) == accepted(Checkpoint.load(BUNDLED / "classifier.ckpt"), blue_discs)


def test_a_twin_of_a_known_class_is_named_and_not_added(tmp_path):
    write_class_folders(tmp_path, {"forty": "speed_limit_40_mph"}, 5)
    with pytest.raises(dhn_edge.DhnError, match="forty is a twin of speed_limit_40_mph"):
        teach(read_signs(tmp_path), Checkpoint.load(BUNDLED / "classifier.ckpt"))


def test_a_lesson_that_spoils_an_old_class_is_refused(tmp_path):
    write_class_folders(tmp_path / "examples", {"speed_limit_80": "speed_limit_30"}, 30)
    done = command("dhn-train", "teach", tmp_path / "examples", "-o", tmp_path / "taught.onnx")
    assert done.returncode == 1
    assert "nothing was written" in done.stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["examples"]
