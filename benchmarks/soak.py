"""200,000 frames and 100 reconnects, from a real RTSP server on loopback. Needs ffmpeg and mediamtx.

python benchmarks/soak.py [FRAMES] [RECONNECTS]
"""

import itertools
import re
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import dhn_edge

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from helpers import CLIP, ffmpeg
from rtsp import RtspCamera


def in_use():
    status = Path("/proc/self/status").read_text()
    memory, threads = (int(re.search(rf"{name}:\s*(\d+)", status)[1]) for name in ("VmRSS", "Threads"))
    return f"{memory / 1024:.1f} MB, {threads} threads, {len(list(Path('/proc/self/fd').iterdir()))} descriptors"


def main(frames=200_000, reconnects=100):
    cv2.setNumThreads(1)
    folder = Path(tempfile.mkdtemp())
    # The middle of the sample clip, small and at many times its speed, so that this takes minutes and not hours.
    ffmpeg("-i", CLIP, "-vf", "crop=320:180:640:260,scale=192:108", "-g", 10, "-bf", 0, folder / "clip.mp4")
    feed = ["-readrate", 30, "-stream_loop", -1, "-i", folder / "clip.mp4", "-c", "copy"]
    camera = RtspCamera(folder)
    camera.publish(feed)
    time.sleep(1)
    times, returns, events = np.full(frames, np.nan), 0, 0
    try:
        with dhn_edge.Pipeline(backend="cpu", review_dir=folder / "review") as pipeline:
            results = pipeline.run(camera.address)
            for count in itertools.count():
                started = time.thread_time()
                while (result := next(results)).image is None:
                    started = time.thread_time()
                times[count] = time.thread_time() - started
                returns += sum(change.state == "back" for change in result.health_events)
                events += len(result.events)
                if (count + 1) % (frames // 10) == 0:
                    print(f"{count + 1} frames, {returns} reconnects, {events} events: {in_use()}", flush=True)
                if count + 1 == frames:
                    break
                if count % (frames // reconnects) == frames // reconnects // 2:
                    camera.kill()
                    camera.publish(feed)
    finally:
        camera.kill()
    median, slow = 1000 * np.percentile(times, [50, 99])
    print(f"processor time of a frame: median {median:.2f} ms, 99th percentile {slow:.2f} ms ({slow / median:.2f}x)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
