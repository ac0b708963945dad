"""Track and read the boxes of your own detector, here a plain search for red: python own_detector.py road.mp4"""

import sys

import cv2

import dhn_edge


def red_boxes(frame):
    redness = cv2.subtract(frame[..., 2], cv2.max(frame[..., 0], frame[..., 1]))
    outlines, _ = cv2.findContours((redness > 50).astype("uint8"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [
        (x, y, x + width, y + height)
        for x, y, width, height in map(cv2.boundingRect, outlines)
        if min(width, height) > 12
    ]


def show(result: dhn_edge.FrameResult) -> None:
    for sign in result.passed:
        prediction = sign.prediction
        print(f"{sign.time:.2f} s", sign.box, prediction.reasons if prediction.needs_review else prediction.label)


capture = cv2.VideoCapture(sys.argv[1])
with dhn_edge.Pipeline() as pipeline:
    while (read := capture.read())[0]:
        frame = read[1]
        show(pipeline.process(frame, timestamp=capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, boxes=red_boxes(frame)))
    show(pipeline.finish())
