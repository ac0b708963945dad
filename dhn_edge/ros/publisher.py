"""Results as ROS messages."""

import json
import time
from dataclasses import replace
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from dhn_edge.imaging.frames import Mounting
from dhn_edge.results import FrameResult, Sign, SpeedLimit
from dhn_edge.ros.detections import detection_array
from dhn_edge.sinks.lines import SCHEMA, JsonLines, limit_fields
from dhn_edge.sinks.status import Status

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_QUEUE = 10
_EVENT_QUEUE = 100  # many tracks may end with one frame, and each event is told only once
_DIAGNOSTICS_INTERVAL = 1.0  # seconds; ROS's aggregator calls a status stale after five
_LEVELS = {"ok": DiagnosticStatus.OK, "lost": DiagnosticStatus.ERROR}
_EXPLANATIONS = {
    "ok": "ok",
    "frozen": "frozen: the picture does not change; check the camera's driver",
    "covered": "covered: the picture has no detail; check the lens",
}


class ResultPublisher:
    """`mounting` is the pipeline's, which is undone so that boxes lie in the picture that their header names."""

    def __init__(self, node: Any, status: Status, mounting: Mounting):
        self._node, self._status = node, status
        # A turn and then a mirror is a reflection, which undoes itself.
        self._unmounting = mounting if mounting.mirror else Mounting(-mounting.rotate % 360)
        self._limit = node.create_publisher(String, "~/speed_limit", _LATCHED)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", _QUEUE)
        self._diagnostics_due = 0.0
        events = node.create_publisher(String, "~/events", _EVENT_QUEUE)
        self._records = JsonLines(lambda line: events.publish(String(data=line)))
        try:
            from vision_msgs import msg as vision_messages
        except ImportError:
            self._signs = None
            node.get_logger().warning(
                f"vision_msgs is not installed, so {node.resolve_topic_name('~/signs')} (Detection2DArray) is left "
                "out; events, the speed limit and diagnostics are published. Install ros-$ROS_DISTRO-vision-msgs"
            )
        else:
            self._vision_messages = vision_messages
            self._signs = node.create_publisher(vision_messages.Detection2DArray, "~/signs", _QUEUE)
        self._publish_limit(SpeedLimit(), None)

    def write(self, result: FrameResult, header: Any) -> None:
        """`header` is that of the result's frame."""
        if self._signs and result.size is not None:
            self._signs.publish(detection_array(self._vision_messages, header, self._as_mounted(result)))
        if result.speed_limit_changed:
            self._publish_limit(result.speed_limit, result.time)
        self._records.write(result)
        self._status.write(result)
        if result.health_events or time.monotonic() >= self._diagnostics_due:
            self._diagnostics_due = time.monotonic() + _DIAGNOSTICS_INTERVAL
            self._publish_diagnostics(result)

    def close(self) -> None:
        """Subscribers keep the last limit that they heard, and from now on nobody is watching the road."""
        self._publish_limit(SpeedLimit(), None)

    def _as_mounted(self, result: FrameResult) -> list[Sign]:
        assert result.size is not None
        boxes = np.array([sign.box for sign in result.signs]).reshape(-1, 4)
        boxes = self._unmounting.upright_boxes(boxes, result.size)
        return [replace(sign, box=tuple(box)) for sign, box in zip(result.signs, boxes.tolist(), strict=True)]

    def _publish_limit(self, limit: SpeedLimit, seconds: float | None) -> None:
        self._limit.publish(String(data=json.dumps({"schema": SCHEMA, "time": seconds, **limit_fields(limit)})))

    def _publish_diagnostics(self, result: FrameResult) -> None:
        fields = self._status.fields()
        values = {
            "health": result.health,
            **{name: fields[name] for name in ("fps", "frames", "dropped", "backend")},
            **{f"latency_ms_{name}": value for name, value in fields["latency_ms"].items()},
            **{role: " ".join(model.values()) for role, model in fields["models"].items()},
        }
        status = DiagnosticStatus(
            level=_LEVELS.get(result.health, DiagnosticStatus.WARN),
            name=f"{self._node.get_name()}: camera",
            message=_EXPLANATIONS.get(result.health) or f"lost: {result.cause or 'no frame is arriving'}",
            hardware_id=result.source,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items() if value is not None],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._diagnostics.publish(message)
