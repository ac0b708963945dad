"""Name the boxes of your own detector, here a plain search for red: python own_detector.py road.mp4"""

import sys

import cv2

import dhn_edge

_, frame = cv2.VideoCapture(sys.argv[1]).read()
redness = cv2.subtract(frame[..., 2], frame[..., :2].max(axis=2))
outlines, _ = cv2.findContours((redness > 50).astype("uint8"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
boxes = [(x, y, x + width, y + height) for x, y, width, height in map(cv2.boundingRect, outlines)]

for box, prediction in zip(boxes, dhn_edge.Classifier().classify_boxes(frame, boxes), strict=True):
    print(box, prediction.reasons if prediction.needs_review else prediction.label)
