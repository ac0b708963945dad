"""Draws the clips in drive/ and their GPS logs, for `dhn-edge survey`. Needs the `train` and `survey` extras."""

from pathlib import Path

from dhn_training.synthesis.drawing.drive import START, Drive, Roadside, Street, write_gpx
from dhn_training.synthesis.drawing.named import DRAWINGS
from dhn_training.synthesis.drawing.other_signs import HELD_OUT

STREET = Street(
    [(45, 0), (45, 50), (30, 0), (45, -60), (25, 0)],
    [
        Roadside(DRAWINGS["speed_limit_50"], 32),
        Roadside(DRAWINGS["road_works"], 72),
        Roadside(DRAWINGS["speed_limit_30"], 108),
        Roadside(HELD_OUT["ring with another script"], 142),
        Roadside(DRAWINGS["stop"], 182),
        Roadside(DRAWINGS["speed_limit_30"], 112, aside=-5, oncoming=True),
        Roadside(DRAWINGS["yield"], 14, aside=-5, oncoming=True),
    ],
    bearing=60,
)


def main() -> None:
    folder = Path(__file__).parent / "drive"
    folder.mkdir(exist_ok=True)
    drives = {
        "out": Drive(STREET, 15, (12.5,)),
        "back": Drive(STREET, 13.5, (14,), oncoming=True, start=START + 600),
        "out-again": Drive(STREET, 16, (14, 10, 13), start=START + 86_400),
    }
    for seed, (name, drive) in enumerate(drives.items()):
        drive.write_video(folder / f"{name}.mp4", options={"preset": "slow", "crf": "25"})
        write_gpx(folder / f"{name}.gpx", drive.fixes(noise=0.3, seed=seed))


if __name__ == "__main__":
    main()
