# The checker stalls for minutes on the array arithmetic here, so it reads only the signatures.
# mypy: ignore-errors
"""Which sightings are of one sign.

Clusters that are each other's best match join, round after round, so that all work is on arrays and the order of the
recordings does not matter.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pyproj import Transformer
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from dhn_edge.arrays import Flags, Floats, Integers

# One row for each sighting that has a place. `label` and `drive` are any numbers that tell them apart.
SIGHTING = np.dtype(
    [
        ("label", "i4"),
        ("accepted", "?"),
        ("drive", "i4"),
        ("along", "f8"),  # metres travelled, on a scale on which recordings lie far apart
        ("longitude", "f8"),
        ("latitude", "f8"),
        ("heading", "f4"),  # NaN if unknown
        ("error", "f4"),  # standard errors in metres: from the camera to the sign, and of the camera's own place
        ("gps_error", "f4"),
    ]
)
_REACH = 13.0  # metres; short of the 15 at which like signs stay apart, and enough for 3 m of GPS error in each pass
_VAGUE_REACH, _FARTHEST_REACH = 2.5, 80.0  # standard errors, and metres
_WIDEST_ANGLE = math.radians(55)
_HEADING_METRES = 15.0  # the length of a heading, beside the place, in the search for neighbours
_SAME_PASS = 60.0  # metres of driving
_NEIGHBOURHOOD = 25.0
_LIKE_CANDIDATES, _CANDIDATES = 3, 8
_APART = 1e4
_SHARED_GPS_ERROR = 0.25  # the share of its variance that no number of passes averages away
_RADIUS_95 = math.sqrt(-2 * math.log(0.05))  # standard errors, in two dimensions
_TO_SPACE = Transformer.from_crs("EPSG:4979", "EPSG:4978", always_xy=True)


@dataclass(frozen=True)
class Merged:
    sign_of: Integers  # for each sighting; the others have a row for each sign
    longitudes: Floats
    latitudes: Floats
    headings: Floats
    uncertainties: Floats


def merge(sightings: NDArray[np.void]) -> Merged:
    if not len(sightings):
        return Merged(*[np.empty(0, int)] * 5)
    places = np.column_stack(
        _TO_SPACE.transform(sightings["longitude"], sightings["latitude"], np.zeros(len(sightings)))
    )
    clusters = _Clusters(sightings, places)
    clusters.join_all(same_label=True)
    clusters.join_all(same_label=False)
    sign_of = np.searchsorted(clusters.names(), clusters.of)

    def total(values: Floats) -> Floats:
        return np.bincount(sign_of, values)

    weights = _weights(sightings)
    centres = [total(weights * axis) / total(weights) for axis in places.T]
    longitudes, latitudes, _ = _TO_SPACE.transform(*centres, direction="INVERSE")
    east, north = (total(weights * axis) for axis in _directions(sightings).T)
    headings = np.where(np.hypot(east, north) > 0, np.degrees(np.arctan2(east, north)) % 360, np.nan)

    # Passes share the errors of the sign's size and of the lens, so those are not averaged away.
    error = total(weights * sightings["error"]) / total(weights)
    evenness = _share_left_by_passes(sightings, sign_of, weights)
    gps_variance = total(weights * sightings["gps_error"] ** 2) / total(weights)
    variances = error**2 + gps_variance * (_SHARED_GPS_ERROR + (1 - _SHARED_GPS_ERROR) * evenness)
    return Merged(sign_of, longitudes, latitudes, headings, _RADIUS_95 * np.sqrt(variances))


def _weights(sightings: NDArray[np.void]) -> Floats:
    # Steeper than the inverse variance: far views err alike, and many must not outvote a near one.
    return (sightings["error"].astype(float) ** 2 + sightings["gps_error"] ** 2) ** -2


def _directions(sightings: NDArray[np.void]) -> Floats:
    angles = np.radians(sightings["heading"].astype(float))
    return np.nan_to_num(np.column_stack([np.sin(angles), np.cos(angles)]))


def _share_left_by_passes(sightings: NDArray[np.void], sign_of: Integers, weights: Floats) -> Floats:
    """For each sign, the share of one drive's variance that is left in the weighted mean of its drives."""
    drives = int(sightings["drive"].max()) + 1
    pairs, pair_of = np.unique(sign_of * drives + sightings["drive"], return_inverse=True)
    shares = np.bincount(pair_of, weights) / np.bincount(sign_of, weights)[pairs // drives]
    return np.bincount(pairs // drives, shares**2)


class _Clusters:
    """A cluster goes by the index of one of its sightings, whose row holds the whole cluster's values."""

    def __init__(self, sightings: NDArray[np.void], places: Floats):
        count = len(sightings)
        self.of = np.arange(count)
        self._labels, self._accepted = sightings["label"], sightings["accepted"].copy()
        self._errors, self._weights, self._sizes = sightings["error"].copy(), _weights(sightings), np.ones(count)

        # One pass tells neighbours apart, however close they stand. GPS errs alike for both, so how a sign stands among
        # its like says which is which when another pass is metres out.
        along = sightings["along"] * (_NEIGHBOURHOOD / _SAME_PASS)
        self._rivals = _tree(np.column_stack([places, along])).query_pairs(_NEIGHBOURHOOD, output_type="ndarray")
        first, second = self._rivals[np.equal(*self._labels[self._rivals.T])].T
        offsets = np.zeros((count, 3))
        np.add.at(offsets, first, places[first] - places[second])
        np.add.at(offsets, second, places[second] - places[first])
        offsets /= 1 + np.bincount(np.concatenate([first, second]), minlength=count)[:, None]

        # Copies of one clip would tie, and then only one pair of them would join in each round.
        nudges = np.random.default_rng(0).normal(0, 1e-3, places.shape)
        self._features = np.column_stack([places + nudges, _directions(sightings) * _HEADING_METRES, offsets])

    def names(self) -> Integers:
        return np.flatnonzero(self.of == np.arange(len(self.of)))

    def join_all(self, same_label: bool) -> None:
        """Without `same_label`, a doubtful cluster may join one that was read as anything."""
        active = self.names()
        while len(active) > 1:
            best = self._best_matches(active, same_label)
            own = np.arange(len(active))
            mutual = (best > own) & (best[best] == own)
            if not mutual.any():
                return
            self._join(active[mutual], active[best[mutual]])
            wanted = best >= 0
            wanted[best[wanted]] = True
            wanted[best[mutual]] = False
            active = active[wanted]

    def _best_matches(self, active: Integers, same_label: bool) -> Integers:
        """For each active cluster, the position among them of the one that it would join, or -1."""
        features = self._features[active]
        keys = np.column_stack([features, self._labels[active] * _APART]) if same_label else features[:, :5]
        tree = _tree(keys)
        asking = tree.indices  # in the tree's own order, which the processor's cache rewards
        asking = asking if same_label else asking[~self._accepted[active[asking]]]
        # Roughly the nearest will do, since each is then judged exactly.
        count = 1 + (_LIKE_CANDIDATES if same_label else _CANDIDATES)
        gaps, found = tree.query(keys[asking], count, eps=1, distance_upper_bound=_FARTHEST_REACH)
        rows, columns = np.nonzero((found < len(active)) & (found != asking[:, None]))
        first, second, gaps = asking[rows], found[rows, columns], gaps[rows, columns]
        allowed = self._may_join(active[first], active[second], same_label)
        first, second = first[allowed], second[allowed]
        costs = gaps[allowed]
        first, second, costs = np.concatenate([first, second]), np.concatenate([second, first]), np.tile(costs, 2)
        lowest, best = np.full(len(active), np.inf), np.full(len(active), -1)
        np.minimum.at(lowest, first, costs)
        best[first[costs == lowest[first]]] = second[costs == lowest[first]]
        return best

    def _may_join(self, first: Integers, second: Integers, same_label: bool) -> Flags:
        gaps = np.linalg.norm(self._features[first, :3] - self._features[second, :3], axis=1)
        reach = _VAGUE_REACH * np.hypot(self._errors[first], self._errors[second]) if same_label else 0
        allowed = gaps < np.maximum(_REACH, reach)
        first, second = first[allowed], second[allowed]
        one, other = (self._features[each, 3] + 1j * self._features[each, 4] for each in (first, second))
        face_alike = (one * other.conj()).real >= math.cos(_WIDEST_ANGLE) * np.abs(one * other)  # as does no heading
        # One pass that saw a sign twice must not split what many passes saw once.
        seen_together = self._times_seen_together(first, second)
        allowed[allowed] = face_alike & (2 * seen_together < np.minimum(self._sizes[first], self._sizes[second]))
        return allowed

    def _times_seen_together(self, first: Integers, second: Integers) -> Floats:
        if not len(first):
            return np.zeros(0)
        one, other = self.of[self._rivals.T]
        counts = coo_array((np.ones(len(one)), (np.minimum(one, other), np.maximum(one, other))), (len(self.of),) * 2)
        return counts.tocsr()[np.minimum(first, second), np.maximum(first, second)]

    def _join(self, kept: Integers, gone: Integers) -> None:
        shares = self._weights[gone] / (self._weights[kept] + self._weights[gone])
        self._features[kept] += (self._features[gone] - self._features[kept]) * shares[:, None]
        self._weights[kept] += self._weights[gone]
        self._sizes[kept] += self._sizes[gone]
        self._errors[kept] = np.minimum(self._errors[kept], self._errors[gone])
        self._accepted[kept] |= self._accepted[gone]
        renamed = np.arange(len(self.of))
        renamed[gone] = kept
        self.of = renamed[self.of]


def _tree(points: Floats) -> KDTree:
    return KDTree(points, balanced_tree=False)  # quicker to build, and each tree is asked only once
