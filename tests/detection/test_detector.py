import numpy as np
import pytest

from dhn_edge.detection.stacks import stack_under
from dhn_edge.imaging.boxes import iou
from dhn_training.synthesis.drawing.writing import worded
from helpers import road


def board(*words, aspect=1.8, field=None):
    return lambda canvas: worded(
        canvas, field or canvas.white, canvas.white if field else canvas.black, aspect, *((word, 1) for word in words)
    )


@pytest.mark.parametrize("label", ["speed_limit_35_mph", "parking", "no_parking", "speed_limit_zone_30"])
def test_signs_of_every_shape_are_found_in_their_true_proportions(pipeline, label):
    frame, [box] = road(label, ahead=9, seed=1).frame(0)
    [sign] = pipeline.detect(frame)
    assert (sign.prediction.label, sign.prediction.needs_review) == (label, False)
    assert iou(np.array([sign.box]), np.array([box])) > 0.75


@pytest.mark.parametrize(
    ("plate", "conditions"),
    [(board("7,5 t"), ("over_weight",)), (board("Werkzeit", "Anlage"), ("unread_plate",))],
)
def test_a_plate_is_a_condition_of_the_sign_above_it(pipeline, plate, conditions):
    [sign] = pipeline.detect(road("speed_limit_30", plate, ahead=8).frame(0)[0])
    assert (sign.prediction.label, sign.conditions) == ("speed_limit_30", conditions)


@pytest.mark.parametrize("field", [None, (60, 120, 20, 255), (170, 85, 15, 255)])
def test_a_street_name_or_a_direction_board_raises_no_flag(pipeline, field):
    assert pipeline.detect(road(board("Lindenweg", "Altstadt", field=field), ahead=8).frame(0)[0]) == []


def test_only_boxes_that_hang_under_a_sign_are_stacked():
    beside, first, second, far_below = (60, 52, 100, 70), (10, 52, 50, 70), (12, 72, 48, 90), (10, 140, 50, 160)
    assert stack_under((10, 10, 50, 50), [second, beside, far_below, first]) == [3, 0]
