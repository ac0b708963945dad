"""The survey's page: one HTML file that holds its map, its crops and its script."""

import base64
import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import jinja2

from dhn_edge.files import replacing
from dhn_edge.survey.records import MappedSign, Sighting

type Line = list[tuple[float, float]]

MOST_SIGNS = 5000  # more would make a page that is slow to open
_MOST_ROUTE_POINTS = 200_000
_EARTH_RADIUS = 6_378_137.0
_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


class _Mercator:
    """North is up everywhere, and units are metres at the first point that it is given. y runs down."""

    origin: tuple[float, float] | None = None

    def __call__(self, longitude: float, latitude: float) -> tuple[float, float]:
        self.origin = self.origin or (longitude, latitude)
        radius = _EARTH_RADIUS * math.cos(math.radians(self.origin[1]))
        east = math.radians((longitude - self.origin[0] + 180) % 360 - 180)
        north, level = (math.asinh(math.tan(math.radians(each))) for each in (latitude, self.origin[1]))
        return round(radius * east, 1), round(radius * (level - north), 1)


def write_page(
    path: Path, signs: Iterable[tuple[MappedSign, Sighting]], routes: Iterable[Line], summary: str, faults: list[str]
) -> None:
    project, kinds, shown, doubtful = _Mercator(), Counter[str](), list[dict[str, object]](), 0
    for sign, best in signs:
        if sign.needs_review:
            doubtful += 1
        else:
            kinds[sign.kind or sign.label] += 1
        if len(shown) < MOST_SIGNS:
            place = None if sign.longitude is None or sign.latitude is None else project(sign.longitude, sign.latitude)
            facing = None if sign.heading is None else _COMPASS[round(sign.heading / 45) % 8]
            crop = base64.b64encode(best.crop).decode()
            shown.append({"sign": sign, "place": place, "facing": facing, "crop": crop})
    lines, points = [], 0
    for line in routes:
        if (points := points + len(line)) > _MOST_ROUTE_POINTS:
            break
        # The closing step of no length draws a photograph's one point as a dot.
        lines.append("M" + " ".join("{},{}".format(*project(*point)) for point in line) + "h0")
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
    text = pages.get_template("page.html").render(
        title=path.stem,
        summary=summary,
        faults=faults,
        kinds=sorted(kinds.items(), key=lambda pair: (-pair[1], pair[0])),
        doubtful=doubtful,
        shown=shown,
        left_out=kinds.total() + doubtful - len(shown),
        route="".join(lines),
        route_is_cut=points > _MOST_ROUTE_POINTS,
        origin=project.origin,
    )
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")
