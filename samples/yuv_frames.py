"""Feed the pipeline NV12 buffers, as a camera's driver or a decoder gives them: python yuv_frames.py road.mp4"""

import sys

import av

import dhn_edge

with av.open(sys.argv[1]) as video, dhn_edge.Pipeline() as pipeline:
    for frame in video.decode(video=0):
        buffer = frame.to_ndarray(format="nv12")  # uint8, (height * 3 / 2, width)
        for event in pipeline.process(buffer, timestamp=frame.time, color="nv12").events:
            if not event.prediction.needs_review:
                print(f"{event.time:.2f} s: {event.prediction.label}")
