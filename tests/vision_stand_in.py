"""`vision_msgs.msg`, which has no wheel, made by `rosbags` from the fields of its version 4."""

from types import SimpleNamespace

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

_FIELDS = {
    "Point2D": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id",
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
}
ARRAY = "vision_msgs/msg/Detection2DArray"
STORE = get_typestore(Stores.LATEST)
for _name, _fields in _FIELDS.items():
    STORE.register(get_types_from_msg(_fields.replace("; ", "\n"), f"vision_msgs/msg/{_name}"))


def _constructor(name):
    """As in rclpy, a field that is left out has a default, and one that does not exist cannot be set."""
    names = [field for field, _ in STORE.fielddefs[name][1]]

    class Message:
        __slots__ = names

        def __init__(self, **given):
            for field, value in ({field: _default(*kind) for field, kind in STORE.fielddefs[name][1]} | given).items():
                setattr(self, field, value)

    return Message


def _default(kind, detail):
    match kind:
        case Nodetype.NAME:
            return _constructor(detail)()
        case Nodetype.ARRAY:
            return np.zeros(detail[1])
        case Nodetype.SEQUENCE:
            return []
    return "" if detail[0] == "string" else 0


msg = SimpleNamespace(**{name: _constructor(f"vision_msgs/msg/{name}") for name in _FIELDS})


def serialized(array):
    return bytes(STORE.serialize_cdr(array, ARRAY))


def deserialized(data):
    return STORE.deserialize_cdr(data, ARRAY)
