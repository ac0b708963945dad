"""What a model answered for labelled pictures, as arrays to count over."""

from dataclasses import dataclass, replace

import numpy as np

from dhn_edge.arrays import Flags, Floats, Integers

UNKNOWN = -1

type Figures = dict[str, float]


@dataclass(frozen=True)
class Outcomes:
    truth: Integers  # UNKNOWN for a class that the model lacks, which no answer gets right
    named: Flags  # whether a picture counts towards top-1
    answer: Integers
    right: Flags
    wrong: Flags  # an answer is neither if it lacks only a number, or is no speed limit for a sign with no name
    as_limit: Flags  # whether the answer is a speed limit
    confidence: Floats
    faulty: Flags  # flagged whatever the confidence
    threshold: float

    def accepted(self, threshold: float | None = None) -> Flags:
        return (self.confidence >= (self.threshold if threshold is None else threshold)) & ~self.faulty

    def only(self, chosen: Flags) -> Outcomes:
        return replace(self, **{name: values[chosen] for name, values in vars(self).items() if np.ndim(values)})

    def figures(self) -> Figures:
        accepted, count, named = self.accepted(), len(self.answer), int(self.named.sum())
        wrong = int((accepted & self.wrong).sum())
        return {
            "count": count,
            "named": named,
            "top1": int(self.right.sum()) / max(named, 1),
            "flagged": float(1 - accepted.mean()),
            "accepted_right": int((accepted & self.right).sum()) / max(named, 1),
            "accepted_wrong": wrong / count,
            "wrong_among_accepted": wrong / max(int(accepted.sum()), 1),
            "accepted_wrong_limit": int((accepted & self.wrong & self.as_limit).sum()) / count,
        }
