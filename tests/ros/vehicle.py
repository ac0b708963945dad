"""The other nodes of a vehicle, around a real `dhn-edge ros`. It runs in the Python that has rclpy.

`python vehicle.py SCENARIO FOLDER` plays the frames in FOLDER, and checks what the node publishes.
"""

import json
import signal
import subprocess
import sys
import time
from array import array
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String

import vision_stand_in

START = 1_700_000_000
_COMMAND = "from dhn_edge.cli.app import main; main()"
# rclpy cannot send a type that is not installed, so those messages go out as the hex of what rosbags makes of them.
_WITH_VISION_MSGS = """
import sys, types, vision_stand_in, rclpy.node
from std_msgs.msg import String
sys.modules["vision_msgs"] = vision_stand_in
create = rclpy.node.Node.create_publisher
def create_publisher(node, kind, *arguments, **options):
    if kind is not vision_stand_in.msg.Detection2DArray:
        return create(node, kind, *arguments, **options)
    send = create(node, String, *arguments).publish
    return types.SimpleNamespace(publish=lambda each: send(String(data=vision_stand_in.serialized(each).hex())))
rclpy.node.Node.create_publisher = create_publisher
"""


class Vehicle:
    def __init__(self):
        self.node = rclpy.create_node("vehicle")
        self.heard, self._limit = defaultdict(list), None
        self.listen("/diagnostics", DiagnosticArray, lambda message: message.status[0])

    def listen(self, topic, kind=String, read=lambda message: json.loads(message.data), qos=100):
        self.heard[topic].clear()
        return self.node.create_subscription(kind, topic, lambda each: self.heard[topic].append(read(each)), qos)

    def until(self, condition, meanwhile=lambda: None):
        deadline = time.monotonic() + 40
        while not condition():
            assert time.monotonic() < deadline, f"it never happened: {dict(self.heard)}"
            meanwhile()
            pause = time.monotonic() + 0.03
            while (left := pause - time.monotonic()) > 0:
                rclpy.spin_once(self.node, timeout_sec=left)

    def until_status(self, level, words="", meanwhile=lambda: None):
        (heard := self.heard["/diagnostics"]).clear()
        self.until(lambda: heard and heard[-1].level == level and words in heard[-1].message, meanwhile)
        return {each.key: each.value for each in heard[-1].values}

    def latched_limit(self):
        """What a subscriber that joins now is told."""
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        if self._limit:
            self.node.destroy_subscription(self._limit)
        self._limit = self.listen("/dhn_edge/speed_limit", qos=latched)
        self.until(lambda: self.heard["/dhn_edge/speed_limit"])
        return self.heard["/dhn_edge/speed_limit"]


class Camera:
    def __init__(self, vehicle, topic, kind):
        self._publisher = vehicle.node.create_publisher(kind, topic, qos_profile_sensor_data)
        self._kind, self.count = kind, 0

    def send(self, picture, encoding="rgb8", times=1):
        picture = cv2.add(picture, (self.count % 2,) * 4)
        if self._kind is Image:
            height, width = picture.shape[:2]
            data = array("B", picture[..., ::-1].tobytes())
            message = Image(height=height, width=width, encoding=encoding, step=width * 3, data=data)
        else:
            message = CompressedImage(format="jpeg", data=array("B", cv2.imencode(".jpg", picture)[1].tobytes()))
        for _ in range(times):
            self.count += 1
            stamp, message.header.frame_id = message.header.stamp, str(self.count)
            stamp.sec, stamp.nanosec = divmod(START * 10**9 + self.count * 33_333_333, 10**9)
            self._publisher.publish(message)


@contextmanager
def dhn_edge(*arguments, before=""):
    with subprocess.Popen(
        [sys.executable, "-c", before + _COMMAND, *arguments], stderr=subprocess.PIPE, text=True
    ) as node:
        try:
            yield node
        finally:
            node.terminate()  # so that it frees its shared memory
            with suppress(subprocess.TimeoutExpired):
                node.wait(10)
            node.kill()
            print(node.stderr.read(), file=sys.stderr)


def log_after_interrupting(node):
    node.send_signal(signal.SIGINT)
    assert node.wait(30) == 0
    log = node.stderr.read()
    assert "Traceback" not in log
    return log


def a_drive(vehicle, folder):
    frames = np.load(folder / "frames.npy")
    vehicle.listen("/dhn_edge/events")
    with dhn_edge(*json.loads((folder / "arguments.json").read_text())) as node:
        assert vehicle.latched_limit()[-1]["state"] == "unknown"
        other = vehicle.node.create_publisher(Image, "/rear", 1)
        vehicle.until_status(DiagnosticStatus.ERROR, "nothing publishes /front; pass --topic with one of /rear")
        [subscriber] = vehicle.node.get_subscriptions_info_by_topic("/front")
        assert subscriber.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
        vehicle.node.destroy_publisher(other)

        camera = Camera(vehicle, "/front", Image)
        vehicle.until_status(DiagnosticStatus.ERROR, "'hsv8' is not supported", lambda: camera.send(frames[-1], "hsv8"))
        vehicle.until_status(DiagnosticStatus.OK, "ok", lambda: camera.send(frames[-1]))
        drive, limits = iter(frames), vehicle.latched_limit()
        vehicle.until(lambda: limits[-1]["state"] == "known", lambda: camera.send(next(drive, frames[-1])))
        assert (limits[-1]["value"], limits[-1]["unit"]) == (50, "km/h")
        assert START < limits[-1]["time"] < START + camera.count
        [sign] = [each for each in vehicle.heard["/dhn_edge/events"] if each["type"] == "sign"]
        assert (sign["label"], sign["source"], sign["needs_review"]) == ("speed_limit_50", "/front", False)

        figures = vehicle.until_status(DiagnosticStatus.ERROR, "no frame is arriving")
        assert (figures["health"], figures["backend"]) == ("lost", "cpu")
        assert vehicle.latched_limit()[-1]["state"] == "unknown"
        log = log_after_interrupting(node)
    assert log.count("hsv8") == log.count("vision_msgs is not installed") == 1


def a_camera_on_its_side(vehicle, folder):
    picture, box = np.load(folder / "picture.npy"), np.load(folder / "box.npy")
    vehicle.listen("/dhn_edge/signs", read=lambda message: vision_stand_in.deserialized(bytes.fromhex(message.data)))
    camera, arrays = Camera(vehicle, "/side", CompressedImage), vehicle.heard["/dhn_edge/signs"]

    def labels():
        return [each.results[0].hypothesis.class_id for each in arrays[-1].detections] if arrays else []

    with dhn_edge("ros", "--topic", "side", "--rotate", "90", "--backend", "cpu", before=_WITH_VISION_MSGS) as node:
        vehicle.until(lambda: labels() == ["stop"], lambda: camera.send(picture))
        found = arrays[-1].detections[0].bbox
        centre, size = (found.center.position.x, found.center.position.y), (found.size_x, found.size_y)
        assert np.allclose([centre, size], [(box[:2] + box[2:]) / 2, box[2:] - box[:2]], atol=8)
        for header in (each.header for each in arrays):
            nanoseconds = (header.stamp.sec - START) * 10**9 + header.stamp.nanosec
            assert nanoseconds == int(header.frame_id) * 33_333_333

        # A burst stands for a camera that is faster than the node.
        before = len(arrays)
        camera.send(picture, times=200)
        burst = camera.count
        vehicle.until(lambda: int(arrays[-1].header.frame_id) > burst, lambda: camera.send(picture))
        assert sum(int(each.header.frame_id) <= burst for each in arrays[before:]) < 100
        assert int(vehicle.until_status(DiagnosticStatus.OK, "ok", lambda: camera.send(picture))["dropped"]) > 100
        assert "vision_msgs" not in log_after_interrupting(node)


def mistakes(vehicle, _):
    for arguments, words in {
        ("--topic", "front camera"): "not a topic's name",
        ("--ros-args", "-r"): "ROS did not start",
    }.items():
        with dhn_edge("ros", "--backend", "cpu", *arguments) as node:
            assert node.wait(30) == 1
            assert words in node.stderr.read().splitlines()[-1]
    vehicle.node.create_publisher(String, "/image_raw", 1)
    with dhn_edge("ros", "--backend", "cpu"):
        vehicle.until_status(DiagnosticStatus.ERROR, "/image_raw carries std_msgs/msg/String, not images")


if __name__ == "__main__":
    with rclpy.init():
        globals()[sys.argv[1]](Vehicle(), Path(sys.argv[2]))
