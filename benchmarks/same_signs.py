"""Whether a stream accepts the signs that a whole search of every frame does, and how much later.

python benchmarks/same_signs.py SCENES... [--composed GTSRB GTSDB] [--fps 30]

Each of SCENES is a folder, whose last 100 photographs are driven into, or a video. `--composed` adds the drives of
speed_limit.py, and needs the `train` extra.
"""

import argparse
import itertools
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from speed.inputs import SIZES, drive_into, print_table

import dhn_edge
from dhn_edge.imaging.images import list_images, read_image
from dhn_edge.sources.video import read_video
from dhn_edge.tracking import schedule

_LEGS = 40


def accepted(pipeline, frames, fps):
    """When each label was first accepted."""
    results = [pipeline.process(frame, index / fps) for index, frame in enumerate(frames)] + [pipeline.finish()]
    sure = [(result, event) for result in results for event in result.events if not event.prediction.needs_review]
    return {event.prediction.label: result.time for result, event in reversed(sure)}


def compare(pipeline, clips, fps):
    delays, lost, gained = [], 0, 0
    for clip in clips:
        frames = list(clip)
        ours = accepted(pipeline, frames, fps)
        with mock.patch.object(schedule, "_MOST_TURNS", 1):
            whole = accepted(pipeline, frames, fps)
        delays += [ours[label] - whole[label] for label in whole.keys() & ours.keys()]
        lost, gained = lost + len(whole.keys() - ours.keys()), gained + len(ours.keys() - whole.keys())
    late, early = np.sum(np.greater(delays, 0.101)), np.sum(np.less(delays, -0.101))
    return len(delays), lost, gained, late, early, f"{np.mean(delays):.3f}", f"{max(delays):.2f}"


def clips_of(path):
    if not path.is_dir():
        return [(capture.frame for capture in read_video(str(path)))]
    return (
        drive_into(read_image(each), SIZES["720p"], seed=seed) for seed, each in enumerate(list_images(path)[-100:])
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", type=Path, nargs="*")
    parser.add_argument("--composed", type=Path, nargs=2)
    parser.add_argument("--fps", type=int, default=30)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    sets = {path.name: clips_of(path) for path in options.scenes}
    if options.composed:
        from speed_limit import KINDS, PASSED_AT, Composer

        composer = Composer(*options.composed, seed=0, fps=options.fps)
        legs = (composer.leg(kind)[1] for kind in itertools.islice(itertools.cycle(KINDS), _LEGS))
        sets["composed"] = (
            (frame for frame, _, _ in itertools.takewhile(lambda step: step[1] < PASSED_AT, leg)) for leg in legs
        )
    with dhn_edge.Pipeline(backend="cpu") as pipeline:
        print_table(
            ["Drives", "Accepted by both", "Lost", "Gained", "Over 0.1 s later", "Earlier", "Mean delay, s", "Longest"],
            ((name, *compare(pipeline, clips, options.fps)) for name, clips in sets.items()),
        )


if __name__ == "__main__":
    main()
