"""Hold eight GTSRB classes out of a base model, teach them from five crops each, and measure on real crops.

    python benchmarks/teaching.py GTSRB WORK [--test] [--agreement]

The classes are taught under meaningless names, so that no drawing of them helps.
"""

import argparse
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from dhn_training.data.labels import GTSRB_LABELS
from dhn_training.data.layouts import read_signs
from dhn_training.data.signs import split_by_track, take_shots
from dhn_training.evaluation.models import cascade_of, open_classifier
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.teaching.assessment import answers
from dhn_training.teaching.classifier_task import RATE
from dhn_training.teaching.teach import TeachOptions, teach_classifier

HELD_OUT = {GTSRB_LABELS[index]: f"new_{index}" for index in (3, 9, 14, 18, 25, 28, 35, 40)}


def base_model(gtsrb, work):
    if not (work / "base.ckpt").exists():
        (work / "old").mkdir(parents=True, exist_ok=True)
        for table in gtsrb.rglob("GT-0*.csv"):
            folder = work / "old" / table.parent.name
            if GTSRB_LABELS[int(folder.name)] not in HELD_OUT and not folder.exists():
                folder.mkdir()
                for path in table.parent.iterdir():
                    (folder / path.name).symlink_to(path.absolute())
        budget = ["--epochs", "8", "--drawings", "40000"]
        subprocess.run(["dhn-train", "fit", work / "old", "-o", work / "base.ckpt", *budget], check=True)
    return work / "base.ckpt"


def top1(model, signs):
    labels, accepted = answers(model, signs)
    right = np.array([sign.label for sign in signs]) == labels
    return right.mean(), (right & accepted).mean(), (~right & accepted).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gtsrb", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--test", action="store_true", help="measure on the test set, and not on held-out tracks")
    parser.add_argument("--agreement", action="store_true", help="also teach too hard, and compare the verdicts")
    options = parser.parse_args()

    base = base_model(options.gtsrb, options.work)
    training, measured = split_by_track(read_signs(options.gtsrb))
    measured = read_signs(options.gtsrb, test=True) if options.test else measured
    old = [sign for sign in measured if sign.label not in HELD_OUT]
    new = [replace(sign, label=HELD_OUT[sign.label]) for sign in measured if sign.label in HELD_OUT]
    shots = take_shots([replace(s, label=HELD_OUT[s.label]) for s in training if s.label in HELD_OUT], 5, seed=0)
    for index, sign in enumerate(shots):
        (options.work / "shots" / sign.label).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(options.work / "shots" / sign.label / f"{index}.png"), sign.tight)

    before = top1(open_classifier(base), old)[0]
    started = time.monotonic()
    subprocess.run(
        ["dhn-train", "teach", options.work / "shots", "--from", base, "-o", options.work / "taught"], check=True
    )
    print(f"teach took {time.monotonic() - started:.0f} s")
    taught = open_classifier(options.work / "taught.onnx")
    print("new classes: {:.2%} top-1, {:.2%} accepted and right, {:.2%} accepted and wrong".format(*top1(taught, new)))
    print(f"old classes: {before:.2%} before, {top1(taught, old)[0]:.2%} after")

    for factor in (1, 10, 50, 200) if options.agreement else ():
        result = teach_classifier(shots, Checkpoint.load(base), TeachOptions(120, rate=RATE * factor), lambda _: None)
        real_loss = before - top1(cascade_of(result.checkpoint), old)[0]
        verdict = "refused" if result.regressions else "passed"
        print(f"rate x{factor}: lost {result.on_drawings[0].loss:.2%} drawn ({verdict}), {real_loss:.2%} real")


if __name__ == "__main__":
    main()
