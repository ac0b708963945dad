"""Searching a stream's frame: a share of the picture, a window on each known sign, and only the readings that are due.

docs/streams.md, under "What each frame costs", states the rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dhn_edge.classification.decision import DecisionRule
from dhn_edge.detection.detector import BoxReader, Detection, surroundings
from dhn_edge.detection.finder import merge
from dhn_edge.detection.networks import Search, Work
from dhn_edge.detection.stacks import poles
from dhn_edge.detection.tiles import pyramid, sweep, window
from dhn_edge.imaging.boxes import Box, longer_side, moved_with, overlap, rounded
from dhn_edge.imaging.frames import Frame

# Most weaker boxes are clutter that costs a classification, and a real sign scores more in a later frame.
_LOWEST_SCORE = 0.5
_SAME_PLACE = 0.5


@dataclass(frozen=True, slots=True)
class Watch:
    """A sign of the last frames, and where to expect it."""

    last: Detection
    shift: tuple[int, int]
    slack: float  # pixels by which the shift may be off
    turn: int  # counted round the sweep, the one in which it is read again
    read_from: float  # pixels; a box this large is read whatever the turn


@dataclass(frozen=True, slots=True)
class Plan:
    """By default, the whole frame is searched and every box is read."""

    turn: int = 0
    turns: int = 1
    watches: Sequence[Watch] = ()


def search_frame(frame: Frame, plan: Plan, threshold: float, rule: DecisionRule) -> Work[list[Detection]]:
    # Each box that is expected, with its watch if it is that sign's own. Signs on one pole share their neighbours.
    expected: dict[Box, tuple[Box, Watch | None, float]] = {}
    for sign in plan.watches:
        across, down = sign.shift
        for place, (x1, y1, x2, y2) in enumerate(sign.last.anchors):
            if not place or (x1, y1, x2, y2) not in expected:
                box = x1 + across, y1 + down, x2 + across, y2 + down
                expected[x1, y1, x2, y2] = box, None if place else sign, sign.slack
    tiles = sweep(frame, plan.turn, plan.turns) if plan.turns > 1 else list(pyramid(frame, still=False))
    tiles += [tile for box, _, slack in expected.values() for tile in window(frame, box, slack)]
    scores = {rounded(each.box): each.score for each in merge((yield Search(tiles, max(threshold, _LOWEST_SCORE))))}
    known = _known(list(scores), [(box, watch) for box, watch, _ in expected.values()])

    signs: list[Detection] = []
    due: dict[Box, list[Box]] = {}
    for pole in poles(list(scores)):
        watched = {box: watch for box in pole if (watch := known.get(box))}
        if (
            not watched
            or any(box not in known or not _is_inside(box, frame) for box in pole)
            or any(longer_side(box) >= watch.read_from for box, watch in watched.items())
            or min(watch.turn for watch in watched.values()) % plan.turns == plan.turn
        ):
            due |= dict.fromkeys(pole, pole)
        else:
            signs += [_carried(watch.last, _own_first(box, pole), scores[box], frame) for box, watch in watched.items()]
    if due:
        foreseen = [
            each for box in due if (watch := known.get(box)) for each in surroundings(box, watch.last.prediction)
        ]
        reader = BoxReader(frame, rule, still=False)
        for seen in (yield from reader.signs_in({box: scores[box] for box in due}, foreseen)):
            own = seen.box if seen.box in due else max(due, key=lambda box: overlap(box, seen.box))
            signs.append(replace(seen, anchors=_own_first(own, due[own])))
    return signs


def _known(boxes: list[Box], expected: list[tuple[Box, Watch | None]]) -> dict[Box, Watch | None]:
    known: dict[Box, Watch | None] = {}
    for place, watch in expected if boxes else ():
        shared, box = max((overlap(place, box), box) for box in boxes)
        if shared > _SAME_PLACE and not known.get(box):
            known[box] = watch
    return known


def _is_inside(box: Box, frame: Frame) -> bool:
    """At the edge a sign may become cut off in any frame."""
    return min(box[0], box[1], frame.size[0] - box[2], frame.size[1] - box[3]) > 0


def _own_first(own: Box, pole: list[Box]) -> tuple[Box, ...]:
    return own, *(box for box in pole if box != own)


def _carried(last: Detection, anchors: tuple[Box, ...], score: float, frame: Frame) -> Detection:
    x1, y1, x2, y2 = moved_with(last.box, last.anchors[0], anchors[0])
    box = max(x1, 0), max(y1, 0), min(x2, frame.size[0]), min(y2, frame.size[1])
    reading = last.logits, last.probabilities, last.quality, last.prediction, last.conditions
    return Detection(box, score, *reading, anchors, carried=True)
