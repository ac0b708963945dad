"""A whole survey beside just decoding its clips, each on two cores. Takes about a minute; keep the machine idle.

python benchmarks/survey/speed.py [--no-b-frames]
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import av

from dhn_edge.sinks.video_file import VideoFile
from dhn_training.synthesis.drawing.drive import Drive, Street, write_gpx
from dhn_training.synthesis.drawing.named import DRAWINGS
from dhn_training.synthesis.drawing.road import Post, Road

_CORES, _FPS, _LOOP_SECONDS, _SPEED = 2, 30, 4, 12
_DECODERS = {
    "Decoding alone, with PyAV": "import av, sys\nfor clip in sys.argv[1:]:\n for _ in av.open(clip).decode(): pass",
    "Decoding to BGR, with OpenCV": (
        "import cv2, sys\nfor clip in sys.argv[1:]:\n video = cv2.VideoCapture(clip)\n while video.read()[0]: pass"
    ),
}


def write_clips(folder, count, loops, height, b_frames):
    """H.264 at a dashcam's 12 Mbit/s for 1080p. Encoding is slow, so a few seconds, with one sign, are repeated."""
    road = Road([Post([DRAWINGS["speed_limit_50"]], ahead=_SPEED * _LOOP_SECONDS)], (height * 16 // 9, height))
    options = {"preset": "superfast", "b": str(round(12e6 * (height / 1080) ** 2)), "bf": str(b_frames), "g": "30"}
    with closing(VideoFile(folder / "loop.mkv", options)) as video:
        for index, frame in enumerate(road.frames(_LOOP_SECONDS, _FPS)):
            video.add(frame, index / _FPS)
    clips = [folder / f"{index}.mp4" for index in range(count)]
    with av.open(clips[0], "w") as clip:
        clip.metadata["creation_time"] = "2026-06-01T09:30:00Z"
        for loop in range(loops):
            with av.open(folder / "loop.mkv") as source:
                stream = clip.streams.video[0] if loop else clip.add_stream_from_template(source.streams.video[0])
                packets = [packet for packet in source.demux() if packet.size]
                times = sorted(packet.pts for packet in packets)
                for packet, decoded_at in zip(packets, times, strict=True):
                    shift = round(loop * _LOOP_SECONDS / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, decoded_at + shift - round(0.1 / packet.time_base)
                    packet.stream = stream
                    clip.mux(packet)
    seconds = loops * _LOOP_SECONDS
    for index, path in enumerate(clips):
        if index:
            shutil.copy(clips[0], path)
        write_gpx(path.with_suffix(".gpx"), Drive(Street([(_SPEED * seconds, 0)], []), seconds, (_SPEED,)).fixes())
    return clips


def timed(*lines):
    """The seconds, on the clock and of CPU, that some commands take side by side."""
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    if any([process.wait() for process in [subprocess.Popen(line) for line in lines]]):  # noqa: C419 - wait for all
        sys.exit("a command failed")
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=2)
    parser.add_argument("--seconds", type=int, default=60, help="of each clip")
    parser.add_argument("--height", type=int, default=1080)
    parser.add_argument("--no-b-frames", action="store_true", help="as many dashcams record; no frame can be skipped")
    chosen = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:_CORES])
    with tempfile.TemporaryDirectory() as name:
        folder, loops = Path(name), chosen.seconds // _LOOP_SECONDS
        clips = write_clips(folder, chosen.clips, loops, chosen.height, 0 if chosen.no_b_frames else 3)
        command = Path(sys.executable).with_name("dhn-edge")
        wall, cpu = timed([command, "survey", *clips, "--fov", "58", "-o", folder / "signs.geojson"])
        print("| | Seconds | CPU seconds | The survey's time over this |\n|---|--:|--:|--:|")
        print(f"| `dhn-edge survey`, from start to exit | {wall:.1f} | {cpu:.1f} | |")
        for title, code in _DECODERS.items():
            other = timed(*([sys.executable, "-c", code, *clips[core::_CORES]] for core in range(_CORES)))
            print(f"| {title} | {other[0]:.1f} | {other[1]:.1f} | {wall / other[0]:.2f} |")
    hours = 10_000 * wall / (len(clips) * loops * _LOOP_SECONDS)
    print(f"\n10,000 hours take {hours * _CORES:,.0f} core-hours: {hours / 24:.0f} days on these two cores,", end=" ")
    print(f"or {hours * _CORES / 64:.0f} hours on 64.")


if __name__ == "__main__":
    main()
