"""Which plates hang under a sign, by the vote of its frames."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from dhn_edge.detection.detector import UNREAD_PLATE

_HALF_LIFE = 1.0  # seconds
# A plate is smaller than its sign and is often missed, while a false one comes and goes. So a minority will do.
_SHARE_OF_FRAMES = 0.25
_SHARE_FOR_A_NAME = 0.3  # of the frames that show a plate
_SHARE_FOR_UNREAD = 0.7
_FEWEST_FRAMES = 2


class ConditionVote:
    """Near frames count for more than far ones, and recent ones for more than old."""

    def __init__(self) -> None:
        self.conditions: tuple[str, ...] = ()
        self._frames = self._frames_with_plate = 0
        self._all = self._with_plate = 0.0
        self._weights: defaultdict[str, float] = defaultdict(float)
        self._counts: Counter[str] = Counter()

    def add(self, conditions: Sequence[str], side: float, seconds_since_last: float) -> None:
        kept = 0.5 ** (seconds_since_last / _HALF_LIFE)
        self._frames += 1
        self._all = self._all * kept + side**2
        if not (conditions or self._weights):
            return
        self._frames_with_plate += bool(conditions)
        self._with_plate = self._with_plate * kept + side**2 * bool(conditions)
        for name in self._weights:
            self._weights[name] *= kept
        for name in dict.fromkeys(conditions):
            self._weights[name] += side**2
            self._counts[name] += 1
        self.conditions = self._winners()

    def _winners(self) -> tuple[str, ...]:
        fewest = min(_FEWEST_FRAMES, self._frames)
        # Once found, a plate is given up less readily, or a share near the limit would flicker.
        share = _SHARE_OF_FRAMES / 2 if self.conditions else _SHARE_OF_FRAMES
        if self._frames_with_plate < fewest or self._with_plate < share * self._all:
            return ()
        names = tuple(
            name
            for name, weight in self._weights.items()
            if name != UNREAD_PLATE and self._counts[name] >= fewest and weight >= _SHARE_FOR_A_NAME * self._with_plate
        )
        another = self._weights.get(UNREAD_PLATE, 0) >= _SHARE_FOR_UNREAD * self._with_plate
        return (*names, UNREAD_PLATE) if another or not names else names
