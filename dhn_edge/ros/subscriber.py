"""An image topic as a live source."""

import threading
import time
from collections.abc import Generator
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image

from dhn_edge.errors import InputError
from dhn_edge.imaging.frames import Frame
from dhn_edge.sources.capture import Capture
from dhn_edge.sources.feeds import LOST_AFTER, REMINDER_INTERVAL
from dhn_edge.sources.ros_images import IMAGE_TYPES, HeaderClock, message_to_bgr

_CLASSES = dict(zip(IMAGE_TYPES, (Image, CompressedImage), strict=True))
# With a depth of one the middleware keeps only the newest frame, and the others are never even deserialized.
_NEWEST_ONLY = QoSProfile(
    depth=1, reliability=qos_profile_sensor_data.reliability, durability=qos_profile_sensor_data.durability
)
_WAKE_UP = 0.1  # seconds
_DISCOVERY = 2.0  # seconds that nodes may need to find each other


class ImageSubscriber:
    """Spins the node while it waits for a frame. `header` is that of the latest frame that `captures` gave."""

    def __init__(self, node: Any, topic: str):
        self.topic: str = node.resolve_topic_name(topic)
        self.header: Any = None
        self._node, self._name = node, topic
        self._type = IMAGE_TYPES[self.topic.endswith("/compressed")]
        self._subscription = self._subscribe()
        self._message: Any = None
        self._sequence: int | None = None
        self._dropped = 0
        self._fault: str | None = None  # of the latest message
        self._warned = ""

    def captures(self, stop: threading.Event) -> Generator[Capture]:
        executor, clock = SingleThreadedExecutor(), HeaderClock()
        executor.add_node(self._node)
        seconds, arrived = 0.0, time.monotonic()
        lost_at = arrived + _DISCOVERY
        try:
            while not stop.is_set():
                executor.spin_once(_WAKE_UP)
                message, self._message, now = self._message, None, time.monotonic()
                if message is not None and (image := self._decode(message)) is not None:
                    self.header, seconds, arrived = message.header, clock.time_of(message, now), now
                    lost_at = now + LOST_AFTER
                    yield Capture(Frame(image), seconds, arrived, self._dropped)
                elif now >= lost_at:
                    lost_at = now + REMINDER_INTERVAL
                    self._warn(cause := self._look_into_silence())
                    yield Capture(None, seconds + now - arrived, dropped=self._dropped, cause=cause)
        finally:
            executor.shutdown()

    def _subscribe(self) -> Any:
        return self._node.create_subscription(_CLASSES[self._type], self._name, self._receive, _NEWEST_ONLY)

    def _receive(self, message: Any, info: dict[str, Any]) -> None:
        sequence = info.get("publication_sequence_number")  # None where the middleware does not count
        if sequence and self._sequence:
            self._dropped += max(sequence - self._sequence - 1, 0)
        self._message, self._sequence = message, sequence

    def _decode(self, message: Any) -> Any:
        try:
            image = message_to_bgr(message)
        except InputError as error:
            self._dropped += 1
            self._fault = f"a message on {self.topic} cannot be read: {error}"
            self._warn(self._fault)
            return None
        self._fault = None
        return image

    def _look_into_silence(self) -> str:
        """Why no frame comes. If the topic has the other type of image, this subscribes to that."""
        types = {each.topic_type for each in self._node.get_publishers_info_by_topic(self.topic)}
        if self._type in types:
            return self._fault or (
                f"no frame is arriving on {self.topic}; check the camera's driver, and that the middleware is set up "
                "for large images (docs/ros.md)"
            )
        self._fault = None
        if usable := types & set(IMAGE_TYPES):
            self._node.destroy_subscription(self._subscription)
            self._type = usable.pop()
            self._subscription = self._subscribe()
            return f"{self.topic} carries {self._type}; subscribing to that"
        others = [
            name
            for name, kinds in self._node.get_topic_names_and_types()
            if name != self.topic and set(kinds) & set(IMAGE_TYPES)
        ]
        cure = f"pass --topic with one of {', '.join(others)}" if others else "start the camera's driver"
        if types:
            return f"{self.topic} carries {', '.join(sorted(types))}, not images; {cure}"
        return f"nothing publishes {self.topic}; {cure}"

    def _warn(self, cause: str) -> None:
        if cause != self._warned:
            self._node.get_logger().warning(cause)
        self._warned = cause
