"""Positions with their times."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dhn_edge.arrays import Floats


@dataclass(frozen=True)
class Fixes:
    """In order of time, in seconds and WGS 84 degrees."""

    times: Floats
    longitudes: Floats
    latitudes: Floats

    @staticmethod
    def of(rows: Iterable[tuple[float, float, float]]) -> Fixes:
        """From (time, longitude, latitude) in any order. Impossible ones are left out, and a time counts once."""
        table = np.array([row for row in rows if is_position(row[1], row[2])], np.float64).reshape(-1, 3)
        _, first = np.unique(table[:, 0], return_index=True)
        return Fixes(*table[first].T)

    def __len__(self) -> int:
        return len(self.times)

    def since(self, start: float) -> Fixes:
        """The same fixes, on a clock that is zero at `start`."""
        return Fixes(self.times - start, self.longitudes, self.latitudes)

    def between(self, start: float, end: float) -> Fixes:
        return self[slice(*np.searchsorted(self.times, (start, end)))]

    def __getitem__(self, chosen: slice | Floats) -> Fixes:
        return Fixes(self.times[chosen], self.longitudes[chosen], self.latitudes[chosen])


def is_position(longitude: float, latitude: float) -> bool:
    """Receivers write zeros, or NaN, until they have a fix."""
    return abs(longitude) <= 180 and abs(latitude) <= 90 and (longitude, latitude) != (0, 0)
