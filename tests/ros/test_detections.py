import vision_stand_in
from dhn_edge import Prediction, Sign
from dhn_edge.ros.detections import detection_array


def test_signs_are_serialized_under_the_images_header_and_doubt_is_a_class():
    types = vision_stand_in.STORE.types
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](1_700_000_000, 123_456_789), "front")
    signs = [
        Sign((10, 20, 51, 80), Prediction(14, "stop", 0.99, False, ()), 7),
        Sign((0, 0, 8, 8), Prediction(2, "speed_limit_50", 0.6, True, ("ambiguous",)), 8),
    ]
    array = vision_stand_in.deserialized(
        vision_stand_in.serialized(detection_array(vision_stand_in.msg, header, signs))
    )
    sure, doubtful = array.detections
    assert array.header == sure.header == header
    box = sure.bbox
    assert (sure.id, box.center.position.x, box.center.position.y, box.size_x, box.size_y) == ("7", 30.5, 50, 41, 60)
    assert [(each.hypothesis.class_id, each.hypothesis.score) for each in sure.results] == [("stop", 0.99)]
    assert [(each.hypothesis.class_id, each.hypothesis.score) for each in doubtful.results] == [("needs_review", 0)]
