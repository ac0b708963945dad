"""What the processor has left to do when a GPU runs the networks. Their recorded outputs are played back."""

import time
from unittest import mock

import cv2
import numpy as np
from inputs import SIZES, drive_into, print_table

import dhn_edge
from dhn_edge.backends import Network
from dhn_edge.detection.networks import Networks


class Tape:
    """Runs the networks until it is rewound, and then only copies their inputs, as to pinned memory."""

    def __init__(self):
        self.outputs, self.playing, self._run = [], None, Network.run
        self._pinned = np.zeros(2**27, np.uint8)

    def run(self, network, inputs):
        if self.playing is None:
            self.outputs.append(self._run(network, inputs))
            return self.outputs[-1].copy()
        for values in inputs.values():
            self._pinned[: values.nbytes] = values.reshape(-1).view(np.uint8)
        return next(self.playing).copy()


def _measure(scenes, cameras):
    tape, seconds, runs, frames = Tape(), 0, 0, 0
    with (
        mock.patch.object(Network, "run", lambda *call: tape.run(*call)),
        mock.patch.object(Networks, "on_gpu", True),
        dhn_edge.Pipeline(backend="cpu") as pipeline,
    ):
        for start in range(0, len(scenes), cameras):
            clips = {str(each): list(drive_into(scenes[start + each], SIZES["1080p"])) for each in range(cameras)}
            tape.outputs, tape.playing = [], None
            for _ in pipeline.run(clips):
                pass
            tape.playing, started = iter(tape.outputs), time.perf_counter()
            frames += sum(result.size is not None for result in pipeline.run(clips))
            seconds, runs = seconds + time.perf_counter() - started, runs + len(tape.outputs)
    return cameras, f"{1000 * seconds / frames:.2f}", f"{runs / frames:.2f}"


def report(data):
    cv2.setNumThreads(1)
    scenes = data.scenes(SIZES["720p"])[::5]
    header = ["Cameras of moving 1080p", "Host's ms a frame", "Round trips a frame"]
    print_table(header, (_measure(scenes, cameras) for cameras in (1, 4)))
