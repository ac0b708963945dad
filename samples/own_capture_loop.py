"""Feed the pipeline from your own capture loop: python own_capture_loop.py road.mp4"""

import sys

import cv2

import dhn_edge


def handle(event: dhn_edge.SignEvent) -> None:
    if event.prediction.needs_review:
        print(f"{event.time:.2f} s: not acted on: {', '.join(event.prediction.reasons)}")
    else:
        print(f"{event.time:.2f} s: {event.prediction.label}")


capture = cv2.VideoCapture(sys.argv[1])
with dhn_edge.Pipeline() as pipeline:
    while (read := capture.read())[0]:
        for event in pipeline.process(read[1], timestamp=capture.get(cv2.CAP_PROP_POS_MSEC) / 1000).events:
            handle(event)
    for event in pipeline.flush():  # signs that were still in view
        handle(event)
