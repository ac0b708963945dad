"""Teaches the bundled model one sign at a time from a single crop, and measures on that sign's other crops.

    python benchmarks/teaching.py CROPS.csv GTSRB COUNTRY:CLASS...

The table has the columns file, country and source_class. Name classes that the catalogue lacks.
"""

import csv
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from dhn_edge import DhnError
from dhn_edge.model_format.model_file import BUNDLED
from dhn_training.data.layouts import read_signs
from dhn_training.data.signs import split_by_track
from dhn_training.evaluation.models import cascade_of
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.teaching.teach import teach


def accepted(model, pictures):
    cascade = cascade_of(model)
    readings = cascade.read_lazily(pictures).predictions(cascade.rule)
    return np.array(["" if each.needs_review else each.label for each in readings])


def main(table, gtsrb, *classes):
    with Path(table).open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    names = np.array([f"{row['country']}:{row['source_class']}" for row in rows])
    crops = [cv2.imread(Path(table).parent / row["file"]) for row in rows]
    others = [crop for crop, name in zip(crops, names, strict=True) if name not in classes][::4]
    others += [sign.tight for sign in split_by_track(read_signs(Path(gtsrb)))[1][::4]]
    base = Checkpoint.load(BUNDLED / "classifier.ckpt")
    before = accepted(base, others)
    for name in classes:
        example, *rest = sorted((crops[index] for index in np.flatnonzero(names == name)), key=lambda crop: -crop.size)
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "new").mkdir()
            cv2.imwrite(Path(folder) / "new" / "example.png", example)
            try:
                taught = teach(read_signs(Path(folder)), base).checkpoint
            except DhnError as error:
                print(f"{name}: {error}")
                continue
        after = accepted(taught, others)
        lost, taken = ((before != "") & (after != before)).mean(), (after == "new").mean()
        share = (accepted(taught, rest) == "new").mean()
        print(f"{name}: {share:.0%} of {len(rest)} accepted; other crops: {lost:.2%} lost, {taken:.2%} taken for it")


if __name__ == "__main__":
    main(*sys.argv[1:])
