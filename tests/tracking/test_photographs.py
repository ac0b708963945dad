import cv2
import numpy as np
import pytest

from dhn_training.synthesis.drawing.other_signs import HELD_OUT
from helpers import accepted_labels, events_of, road, save

LABELS = ["speed_limit_50", "speed_limit_30", "stop", "stop", "yield", "keep_left"]


@pytest.mark.parametrize("backdrop", ["the same", "another in each"])
def test_each_photograph_has_its_own_signs_and_file(pipeline, tmp_path, backdrop):
    labels = LABELS if backdrop == "the same" else ["stop"] * 6
    for index, label in enumerate(labels):
        picture = road(label).frame(0)[0]
        if backdrop != "the same":
            cells = np.random.default_rng(index).integers(0, 255, (12, 12, 1), np.uint8)
            picture[:, :400] = cv2.resize(cells, (400, 360))[..., None]
        save(tmp_path / f"{index}.png", picture)
    results = list(pipeline.run(tmp_path))
    assert [(result.path.name, accepted_labels(result.events)) for result in results] == [
        (f"{index}.png", [label]) for index, label in enumerate(labels)
    ]
    assert not any(event.correction for event in events_of(results))
    assert {result.speed_limit.state for result in results} == {"unknown"}


def test_a_doubtful_sign_in_a_photograph_is_flagged_as_detect_flags_it(pipeline, tmp_path):
    picture = road(HELD_OUT["ring with a logo"]).frame(0)[0]
    save(tmp_path / "logo.png", picture)
    [sign], [event] = pipeline.detect(picture), events_of(pipeline.run(tmp_path / "logo.png"))
    assert sign.prediction.needs_review
    assert (event.box, event.prediction) == (sign.box, sign.prediction)


def test_the_frames_of_a_drive_are_tracked(pipeline, tmp_path):
    for index, picture in enumerate(road("stop", ahead=16).frames(0.5)):
        save(tmp_path / f"{index}.jpg", picture)
    results = list(pipeline.run(tmp_path))
    assert accepted_labels(events_of(results)) == ["stop"]
    assert {result.path for result in results} == {None}
