"""The Python interface on crops, against the paper's plain CNN."""

import cv2
import numpy as np
from inputs import SIZES, each, print_table
from PIL import Image

import dhn_edge
from dhn_edge.cli.timing import mean_seconds, paper_cnn_call
from dhn_edge.operators import OperatorSettings, network_inputs

_PAPER = OperatorSettings("paper", 48, "rgConf+LBPConf")


def report(data):
    cv2.setNumThreads(1)
    frame, boxes = data.frame_with_signs(SIZES["720p"], 30)
    pil = [Image.fromarray(crop[..., ::-1]) for crop in data.crops]
    calls = {("CNN", 1, 1): paper_cnn_call(), ("CNN", 64, 1): paper_cnn_call(64)}
    for threads in (1, 2):
        classifier = dhn_edge.Classifier(backend="cpu", threads=threads)
        for form, pictures in (("array", data.crops), ("PIL", pil), ("path", data.crop_paths)):
            calls[f"classify, {form}", 1, threads] = each(pictures, classifier.classify)
        for count in (1, 64, 10_000):
            starts = range(0, len(data.crops), count)
            batches = [[data.crops[(start + index) % len(data.crops)] for index in range(count)] for start in starts]
            calls["classify_batch", count, threads] = each(batches, classifier.classify_batch)
            sets = [np.resize(np.roll(boxes, shift, axis=0), (count, 4)) for shift in range(len(boxes))]
            calls["classify_boxes", count, threads] = each(
                sets, lambda some, c=classifier: c.classify_boxes(frame, some)
            )
    calls["the paper's rgConf and LBPConf", 1, 1] = each(data.crops, lambda crop: network_inputs([crop], _PAPER))

    seconds = mean_seconds({key: call for key, call in calls.items() if key[1] <= 64}, rounds=25)
    seconds |= mean_seconds({key: call for key, call in calls.items() if key[1] > 64}, rounds=1)
    each_crop = {key: time / key[1] for key, time in seconds.items()}
    print_table(
        ["Call", "Crops", "ms a crop", "Times the CNN's speed", "ms on two threads"],
        [
            (
                name,
                f"{count:,}",
                f"{1000 * time:.3f}",
                f"{each_crop['CNN', min(count, 64), 1] / time:.1f}",
                f"{1000 * each_crop[name, count, 2]:.3f}" if (name, count, 2) in calls else "",
            )
            for (name, count, threads), time in each_crop.items()
            if threads == 1
        ],
    )
