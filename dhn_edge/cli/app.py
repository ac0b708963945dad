"""Gathers the commands."""

import logging

import cv2

from dhn_edge.cli.bench import bench
from dhn_edge.cli.classify import classify, explain
from dhn_edge.cli.detect import detect
from dhn_edge.cli.doctor import doctor
from dhn_edge.cli.review import review
from dhn_edge.cli.ros import ROS_ARGUMENTS, ros
from dhn_edge.cli.run import run
from dhn_edge.cli.shell import new_app, run_app
from dhn_edge.cli.signs import signs
from dhn_edge.cli.survey import survey

app = new_app("Read traffic signs from a camera, a video or pictures.")
for command in (run, detect, classify, explain, signs, survey, review, bench, doctor):
    app.command()(command)
app.command(context_settings=ROS_ARGUMENTS)(ros)


def main() -> None:
    # The library leaves these alone; a command owns its process.
    cv2.setNumThreads(1)
    cv2.utils.logging.setLogLevel(0)
    logging.basicConfig(format="%(message)s")
    run_app(app)
