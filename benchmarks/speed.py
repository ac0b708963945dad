"""Speed on real crops and scenes, as ratios to the paper's plain CNN in the same run, on one thread.

python benchmarks/speed.py GTSRB GTSDB
"""

import itertools
import sys
from pathlib import Path

import cv2

import dhn_edge
from dhn_edge.images import list_images, read_image
from dhn_edge.timing import median_seconds, paper_cnn_call

# YOLO26n at 640x384, in float32 on one ONNX Runtime thread, takes this many times as long as the CNN.
YOLO_IN_CNNS = 41


def main(gtsrb, gtsdb):
    cv2.setNumThreads(1)
    crops = [read_image(path) for path in list_images(gtsrb, recursive=True)[::23][:1920]]
    batches = itertools.cycle([crops[start :: len(crops) // 64][:64] for start in range(len(crops) // 64)])
    scenes = itertools.cycle([cv2.resize(read_image(path), (1280, 720)) for path in list_images(gtsdb)[-100:]])
    single, clock = itertools.cycle(crops), itertools.count()
    pipeline = dhn_edge.Pipeline(backend="cpu", threads=1)
    calls = {
        "CNN": paper_cnn_call(),
        "CNN, 64": paper_cnn_call(64),
        "classify": lambda: pipeline.classifier.classify(next(single)),
        "classify_batch, 64": lambda: pipeline.classifier.classify_batch(next(batches)),
        "process, 720p": lambda: pipeline.process(next(scenes), next(clock) / 30),
        "detect, 720p": lambda: pipeline.detect(next(scenes)),
    }
    seconds = median_seconds(calls, rounds=30)
    yolo = YOLO_IN_CNNS * seconds["CNN"]
    rivals = [seconds["CNN"], seconds["CNN, 64"], seconds["CNN"], seconds["CNN, 64"], yolo, yolo]
    for (name, time), rival in zip(seconds.items(), rivals, strict=True):
        print(f"{name:<20}{1000 * time:8.3f} ms {rival / time:5.1f}x {'YOLO26n' if rival == yolo else 'the CNN'}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
