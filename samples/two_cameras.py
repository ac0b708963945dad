"""Two sources share one set of models: python two_cameras.py 0 rtsp://camera.example/rear"""

import sys

import dhn_edge

with dhn_edge.Pipeline() as pipeline:
    for result in pipeline.run({"front": sys.argv[1], "rear": sys.argv[2]}):
        for change in result.health_events:
            print(f"{result.source} is {change.state}")
        for event in result.events:
            if not event.prediction.needs_review:
                print(f"{result.source}: {event.prediction.label}")
