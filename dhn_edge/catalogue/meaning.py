"""What a sign says, in a form that a program can act on."""

from dataclasses import dataclass
from typing import Literal

type Category = Literal["regulatory", "warning", "information", "plate"]
type Unit = Literal["km/h", "mph", "t", "m"]

LIMITS = ("speed_limit", "speed_limit_zone")  # the kinds that set a limit for every vehicle


@dataclass(frozen=True, slots=True)
class Meaning:
    """What a sign says, whichever country's design shows it."""

    kind: str  # the label without its number or unit, such as "speed_limit"
    category: Category
    value: float | None  # None where the sign has no number, or it is not read
    unit: Unit | None  # None where neither the design nor the country tells
    mapillary: str  # Mapillary's name, without its "--g1"
