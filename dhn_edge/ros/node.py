"""The node's life: joining the graph, and passing each frame from the subscriber through the pipeline."""

import threading
from contextlib import ExitStack, closing

import rclpy
from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.signals import SignalHandlerOptions

from dhn_edge.errors import InputError, SourceError
from dhn_edge.imaging.frames import Mounting
from dhn_edge.pipeline import Pipeline
from dhn_edge.ros.publisher import ResultPublisher
from dhn_edge.ros.subscriber import ImageSubscriber
from dhn_edge.sinks.status import Status

_NAME = "dhn_edge"


def run_node(pipeline: Pipeline, mounting: Mounting, topic: str, arguments: list[str], stop: threading.Event) -> None:
    """Until `stop` is set. `arguments` are ROS's own, from `--ros-args` on."""
    try:
        expand_topic_name(topic, _NAME, "/")
    except InvalidTopicNameException, ValueError:
        raise InputError(f"{topic!r} is not a topic's name; take one from `ros2 topic list`") from None
    with ExitStack() as cleanup:
        try:
            # ROS's own handlers would shut the context down before the open tracks are published.
            rclpy.init(args=[_NAME, *arguments], signal_handler_options=SignalHandlerOptions.NO)
            cleanup.callback(rclpy.try_shutdown)
            node = rclpy.create_node(_NAME)
        except RuntimeError as error:
            cause = " ".join(str(error).split()).partition(", at ")[0]
            raise SourceError(f"ROS did not start ({cause}); check what follows --ros-args, and ROS's setup") from None
        cleanup.callback(node.destroy_node)
        publisher = cleanup.enter_context(closing(ResultPublisher(node, Status(pipeline), mounting)))
        subscriber = ImageSubscriber(node, topic)
        node.get_logger().info(f"Reading {subscriber.topic} on {pipeline.backend}")
        captures = cleanup.enter_context(closing(subscriber.captures(stop)))
        # The pipeline pulls one frame at a time on this thread, so the subscriber's latest header is the result's.
        for result in pipeline.run({subscriber.topic: captures}):
            publisher.write(result, subscriber.header)
