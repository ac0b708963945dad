"""What a passed sign says about the speed limit of a car, and what several signs say together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dhn_edge.catalogue.meaning import LIMITS, Meaning
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.detection.detector import UNREAD_PLATE
from dhn_edge.driving.approach import Approach
from dhn_edge.results import SpeedLimit
from dhn_edge.tracking.track import Track

type Effect = Literal["limit", "end", "doubt", "another road"]

_EFFECTS: dict[str, Effect] = {
    **dict.fromkeys(LIMITS, "limit"),
    **dict.fromkeys(("end_of_speed_limit", "end_of_speed_limit_zone", "end_of_all_restrictions"), "end"),
    **dict.fromkeys(("conditional_speed_limit", "two_speed_limits"), "doubt"),
}
# The law gives each of these a limit of its own, which no sign states.
_ROADS = ("built_up_area", "expressway", "living_street", "motorway")
_ROAD_CHANGES = {*_ROADS, *(f"end_of_{road}" for road in _ROADS)}
_OTHER_VEHICLES = {
    *(f"for_{kind}" for kind in ("trucks", "heavy_vehicles", "buses", "trailers", "caravans", "tractors")),
    *("for_motorcycles", "for_bicycles", "over_weight", "except_cars"),
}
# A flagged sign may well be a limit from this probability. The lower one will do if no other name fits it better and it
# was seen close up, as a defaced limit is; from afar, any red ring gets that much.
_MAY_WELL, _MAY_IF_BEST = 0.2, 0.02
_CLOSE_UP = 0.045  # of the frame's longer side


@dataclass(frozen=True, slots=True)
class Notice:
    effect: Effect
    track_id: int
    meaning: Meaning | None = None  # for a doubt, the best guess; None if the sign has conditions


class NoticeReader:
    def __init__(self, rule: DecisionRule):
        about_limits = [meaning is not None and meaning.kind in _EFFECTS for meaning in rule.meanings]
        self._about_limits = np.array(about_limits + [False] * len(rule.spec.rejects), np.float32)

    def may_be_about_limits(self, track: Track, close_up: bool = True) -> bool:
        best = track.reported or track.last.prediction
        probability = track.probabilities @ self._about_limits
        return bool(probability >= (_MAY_IF_BEST if close_up and self._about_limits[best.class_id] else _MAY_WELL))

    def read(self, approach: Approach, in_view_at_the_end: bool = False) -> Notice | None:
        track, standing = approach.track, approach.standing(in_view_at_the_end)
        prediction, conditions = track.reported, set(track.conditions)
        if prediction is None or standing == "carried":
            return None
        if conditions & _OTHER_VEHICLES and not conditions & {"for_cars", UNREAD_PLATE}:
            return None
        meaning = prediction.meaning
        if prediction.needs_review:
            guess = None if conditions else meaning
            matters = self.may_be_about_limits(track, approach.largest >= _CLOSE_UP)
            return Notice("doubt", track.id, guess) if matters else None
        if meaning is None:
            return None
        if meaning.kind in _ROAD_CHANGES:
            return Notice("another road", track.id)
        if (effect := _EFFECTS.get(meaning.kind)) is None:
            return None
        if conditions or effect == "doubt" or (effect == "limit" and meaning.value is None):
            return Notice("doubt", track.id)
        return Notice("doubt" if standing == "doubtful" else effect, track.id, meaning)


def limit_after(before: SpeedLimit, together: Sequence[Notice]) -> SpeedLimit:
    """The state once the vehicle has passed signs that stand side by side, or on one pole."""
    limits = [notice for notice in together if notice.effect == "limit"]
    stated = limits or [notice for notice in together if notice.effect == "end"]
    # A doubtful twin across the road does no harm if it seems to say the same.
    meanings = [notice.meaning for notice in stated]
    doubts = [notice for notice in together if notice.effect == "doubt" and notice.meaning not in meanings]
    numbers = {(notice.meaning.value, notice.meaning.unit) for notice in limits if notice.meaning}
    if doubts or len(numbers) > 1:
        return SpeedLimit("uncertain", track_id=(doubts or limits)[0].track_id)
    if limits:
        return SpeedLimit("known", *numbers.pop(), limits[0].track_id)
    if stated:
        return SpeedLimit("ended", track_id=stated[0].track_id)
    return before if before.state == "unknown" else SpeedLimit("uncertain", track_id=together[0].track_id)
