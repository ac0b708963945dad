"""Trains from scratch on a few pictures of each GTSRB class, with no drawings, and measures on the test set.

python benchmarks/few_shots.py GTSRB WORK
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from dhn_training.data.layouts import read_signs
from dhn_training.evaluation.models import open_classifier
from dhn_training.evaluation.truth import truth_of


def main(gtsrb, work):
    work.mkdir(parents=True, exist_ok=True)
    test = read_signs(gtsrb, test=True)
    for shots in (5, 10, 50):
        runs = []
        for seed in range(3):
            checkpoint, started = work / f"{shots}-{seed}.ckpt", time.monotonic()
            options = ["--shots", str(shots), "--no-drawn", "--seed", str(seed), "-o", checkpoint]
            subprocess.run(["dhn-train", "fit", gtsrb, *options], check=True)
            seconds, model = time.monotonic() - started, open_classifier(checkpoint)
            evidence = model.read_lazily(sign.tight for sign in test)
            runs.append((100 * truth_of(model.rule, test).outcomes(evidence).right.mean(), seconds))
        top1, seconds = np.transpose(runs)
        print(
            f"{shots} shots: {top1.mean():.2f} ± {top1.std(ddof=1):.2f}% top-1, {seconds.mean():.0f} s a run",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
