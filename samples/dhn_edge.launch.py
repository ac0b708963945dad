"""ros2 launch samples/dhn_edge.launch.py topic:=/front/image_raw country:=DE"""

import shutil

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node


def start(context):
    settings = context.launch_configurations
    country = ["--country", settings["country"]] if settings["country"] else []
    node = Node(
        executable=shutil.which("dhn-edge") or "dhn-edge",  # pip installed it, so it is in no ROS package
        arguments=["ros", *country],
        remappings=[("image_raw", settings["topic"])],
        output="screen",
        respawn=True,
        respawn_delay=2.0,
    )
    return [node]


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("topic", default_value="/image_raw", description="The camera's image topic"),
            DeclareLaunchArgument("country", default_value="", description="Where the signs are, such as DE or US"),
            OpaqueFunction(function=start),
        ]
    )
