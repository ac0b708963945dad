"""What the ROS 2 node reports of itself while a camera publishes 720p at 30 frames a second, on loopback.

python benchmarks/ros_node.py GTSDB    # in a Python that has rclpy
"""

import itertools
import os
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
os.environ |= {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "FASTDDS_DEFAULT_PROFILES_FILE": str(ROOT / "samples" / "large_images.xml"),
}
sys.path += [str(ROOT / "tests"), str(ROOT / "tests" / "ros")]

import rclpy  # noqa: E402
from diagnostic_msgs.msg import DiagnosticStatus  # noqa: E402
from sensor_msgs.msg import CompressedImage, Image  # noqa: E402
from speed.inputs import SIZES, drive_into  # noqa: E402
from vehicle import Camera, Vehicle, dhn_edge  # noqa: E402

from dhn_edge.imaging.images import list_images, read_image  # noqa: E402

_FRAMES = 300

if __name__ == "__main__":
    scenes = map(read_image, list_images(Path(sys.argv[1]))[-4:])
    frames = itertools.cycle([frame for scene in scenes for frame in drive_into(scene, SIZES["720p"])])
    with rclpy.init():
        vehicle = Vehicle()
        for kind in (Image, CompressedImage):
            camera = Camera(vehicle, topic := f"/{kind.__name__}", kind)
            with dhn_edge("ros", "--topic", topic, "--backend", "cpu"):
                vehicle.until_status(DiagnosticStatus.OK, "ok", lambda camera=camera: camera.send(next(frames)))
                started = time.monotonic()
                for index in range(_FRAMES):
                    camera.send(next(frames))
                    rclpy.spin_once(vehicle.node, timeout_sec=0)
                    time.sleep(max(0, started + index / 30 - time.monotonic()))
                print(kind.__name__, {each.key: each.value for each in vehicle.heard["/diagnostics"][-1].values})
