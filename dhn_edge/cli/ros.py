"""`dhn-edge ros`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from dhn_edge.cli.options import (
    BackendOption,
    CountryOption,
    FinderOption,
    MinConfidenceOption,
    MirrorOption,
    ModelOption,
    RotateOption,
    ThreadsOption,
)
from dhn_edge.cli.shell import stop_on_signals
from dhn_edge.errors import DhnError, InputError
from dhn_edge.imaging.frames import Mounting
from dhn_edge.pipeline import Pipeline

# `ros2 launch` adds arguments of its own, which go to ROS as they are.
ROS_ARGUMENTS = {"allow_extra_args": True, "ignore_unknown_options": True}


def ros(
    context: typer.Context,
    topic: Annotated[str, typer.Option(help="A topic of sensor_msgs Image or CompressedImage.")] = "image_raw",
    rotate: RotateOption = 0,
    mirror: MirrorOption = False,
    country: CountryOption = None,
    model: ModelOption = None,
    finder: FinderOption = None,
    backend: BackendOption = "auto",
    threads: ThreadsOption = 1,
    min_confidence: MinConfidenceOption = None,
    review_dir: Annotated[Path | None, typer.Option(help="Keep flagged signs here, for `dhn-edge review`.")] = None,
) -> None:
    """Be a ROS 2 node that publishes signs, the speed limit and health. What follows --ros-args goes to ROS."""
    if context.args and context.args[0] != "--ros-args":
        raise InputError(f"{context.args[0]} is not an option; name the topic with --topic, and see --help")
    mounting = Mounting(rotate, mirror)
    try:
        from dhn_edge.ros.node import run_node
    except ImportError as error:
        raise DhnError(
            f"this needs ROS 2 for Python 3.14, and {error.name} cannot be imported; source ROS's setup.bash first, "
            "or read a bag with `dhn-edge run`"
        ) from error
    settings: dict[str, Any] = {"min_confidence": min_confidence, "country": country, **asdict(mounting)}
    with stop_on_signals() as stop, Pipeline(model, finder, backend, threads, review_dir, **settings) as pipeline:
        run_node(pipeline, mounting, topic, context.args, stop)
