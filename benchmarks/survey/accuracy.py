"""How near a survey puts signs on random drawn drives. Frames go straight to the pipeline, with no video between.

python benchmarks/survey/accuracy.py [DRIVES]
"""

import sys
from pathlib import Path

import numpy as np
from pyproj import Geod

from dhn_edge import Pipeline
from dhn_edge.sources.capture import Capture
from dhn_edge.survey.cache import open_cache
from dhn_edge.survey.inventory import Inventory
from dhn_edge.survey.positions.embedded import Metadata
from dhn_edge.survey.positions.fixes import Fixes
from dhn_edge.survey.reading import Reader
from dhn_edge.survey.records import Recording, Settings
from dhn_training.synthesis.drawing.drive import Drive, Roadside, Street
from dhn_training.synthesis.drawing.named import DRAWINGS

LABELS = ("speed_limit_30", "speed_limit_50", "speed_limit_70", "stop", "yield", "road_works", "keep_right")
# The noise of each fix, the error that all of a drive's fixes share, and whether the field of view is given.
CASES = {
    "Exact GPS": (0, 0, True),
    "Exact GPS, no `--fov`": (0, 0, False),
    "3 m of noise in each fix": (3, 0, True),
    "3 m of error, steady through a drive": (0, 3, True),
}


def random_drive(rng):
    speed = rng.uniform(5, 33)
    speeds = speed * rng.uniform(0.8, 1.2, 3)
    sharpest = min(np.degrees(3 / speed**2), 2)  # degrees a metre, at 3 m/s² sideways
    stretches = [(40, 40 * sharpest * rng.uniform(-1, 1) * rng.integers(2)) for _ in range(4)]
    signs = [
        Roadside(
            DRAWINGS[label], along + rng.uniform(-5, 5), rng.choice((4.5, 5, 6.5, -4.5)), size=rng.uniform(0.6, 0.95)
        )
        for label, along in zip(rng.permutation(LABELS), (45, 80, 115, 150), strict=False)
    ]
    street = Street(stretches, signs, rng.uniform(0, 360), (rng.uniform(-180, 180), rng.uniform(-65, 65)))
    fov = rng.uniform(50, 120)
    size = (1280, 720) if fov > 70 else (854, 480)
    drive = Drive(street, 160 / np.trapezoid(speeds, dx=0.5), speeds, fov=fov, size=size, mounting=rng.normal(0, 2))
    return drive, rng.choice((10, 15, 25, 30, 60)), rng.choice((1, 1, 5, 10))


def surveyed(pipeline, drive, fps, fixes, fov):
    def frames(wanted):
        times = (index / fps for index in range(round(drive.seconds * fps)))
        return (Capture(drive.frame(time), time) for time in times if wanted(time))

    recording = Recording(Path("drawn"), "drawn", "video")
    reader = Reader(recording, Settings("", fov), pipeline)
    reader.read_frames(frames, Metadata(drive.start, drive.seconds, Fixes.of(fixes).since(drive.start)))
    with open_cache(Path(":memory:")) as cache:
        cache.keep(recording, None, reader.reading)
        return [sign for sign, _ in Inventory(cache, [recording], 3, None)]


def errors(street, signs):
    """For each true sign: how far off the nearest of its label is, its uncertainty, and its error of heading."""
    for true in street.signs:
        place = street.on_earth(complex(street.place(true.along, true.aside)))
        rows = [
            (
                Geod(ellps="WGS84").inv(*place, sign.longitude, sign.latitude)[2],
                sign.uncertainty_m,
                180 if sign.heading is None else abs((sign.heading - street.facing(true) + 180) % 360 - 180),
            )
            for sign in signs
            if DRAWINGS.get(sign.label) is true.drawing and sign.longitude is not None
        ]
        if rows:
            yield min(rows)


def main(drives=25):
    print(
        "| | Found | Extra points | Within 3 m | Within their uncertainty "
        "| Error, median and 95% | Uncertainty, median | Heading, 95% |"
    )
    print(f"|---|{'--:|' * 7}")
    with Pipeline() as pipeline:
        for name, (noise, drift, knows_fov) in CASES.items():
            rows, points = [], 0
            for seed in range(drives):
                rng = np.random.default_rng(seed)
                drive, fps, rate = random_drive(rng)
                fixes = drive.fixes(rate, noise, complex(*rng.normal(0, drift, 2)), seed)
                signs = surveyed(pipeline, drive, fps, fixes, drive.fov if knows_fov else None)
                rows += errors(drive.street, signs)
                points += len(signs)
            metres, stated, degrees = np.transpose(rows)
            print(
                f"| {name} | {len(rows)} of {4 * drives} | {points - len(rows)} | {np.mean(metres <= 3):.0%} "
                f"| {np.mean(metres <= stated):.0%} | {np.median(metres):.1f} m, {np.quantile(metres, 0.95):.1f} m "
                f"| {np.median(stated):.1f} m | {np.quantile(degrees, 0.95):.0f}° |",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
