"""Signs as `vision_msgs/Detection2DArray`."""

from collections.abc import Iterable
from typing import Any

from dhn_edge.results import Sign

# The message has no field for a flag, and a subscriber acts on whatever class it finds. So doubt is a class.
NEEDS_REVIEW = "needs_review"


def detection_array(messages: Any, header: Any, signs: Iterable[Sign]) -> Any:
    """`messages` is the module `vision_msgs.msg`."""
    return messages.Detection2DArray(header=header, detections=[_detection(messages, header, sign) for sign in signs])


def _detection(messages: Any, header: Any, sign: Sign) -> Any:
    result, prediction = messages.ObjectHypothesisWithPose(), sign.prediction
    result.hypothesis.class_id = NEEDS_REVIEW if prediction.needs_review else prediction.label
    result.hypothesis.score = 0.0 if prediction.needs_review else float(prediction.confidence)
    detection = messages.Detection2D(header=header, results=[result], id=str(sign.track_id))
    x1, y1, x2, y2 = map(float, sign.box)
    box = detection.bbox
    box.center.position.x, box.center.position.y, box.size_x, box.size_y = (
        (x1 + x2) / 2,
        (y1 + y2) / 2,
        x2 - x1,
        y2 - y1,
    )
    return detection
