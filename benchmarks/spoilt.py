"""How often real signs are still accepted once they are taped out, upside down or mirrored.

python benchmarks/spoilt.py GTSRB [CROPS.csv]
"""

import sys
from pathlib import Path

import numpy as np

import dhn_edge
from dhn_training.data.layouts import read_signs
from dhn_training.data.signs import split_by_track
from dhn_training.synthesis.sprites import taped_out


def report(source, crops):
    classifier, rng = dhn_edge.Classifier(), np.random.default_rng(0)
    crops = [crop for crop in crops if min(crop.shape[:2]) >= 20]
    read = [
        (crop, each.meaning)
        for crop, each in zip(crops, classifier.classify_batch(crops), strict=True)
        if not each.needs_review
    ]
    limits = [crop for crop, meaning in read if meaning.kind == "speed_limit"]
    warnings = [crop for crop, meaning in read if meaning.category == "warning"]
    cases = {
        "limits, taped out": [taped_out(crop, rng, True, min(1, crop.max() / 200)) for crop in limits],
        "limits, upside down": [crop[::-1, ::-1] for crop in limits],
        "limits, mirrored": [crop[:, ::-1] for crop in limits],
        "warnings, upside down": [crop[::-1, ::-1] for crop in warnings],
    }
    for name, pictures in cases.items():
        share = np.mean([not each.needs_review for each in classifier.classify_batch(pictures)])
        print(f"{source}: {name}: {share:.1%} of {len(pictures)} accepted")


if __name__ == "__main__":
    report("GTSRB", [sign.tight for sign in split_by_track(read_signs(Path(sys.argv[1])))[1]])
    for table in sys.argv[2:]:
        report(table, [sign.tight for sign in read_signs(Path(table), meanings=True)])
