"""One row for each physical sign, from the sightings of all recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dhn_edge.arrays import Integers
from dhn_edge.classification import reasons
from dhn_edge.results import Prediction
from dhn_edge.survey.cache import Cache
from dhn_edge.survey.geometry.merging import SIGHTING, merge
from dhn_edge.survey.positions.clocks import utc_text
from dhn_edge.survey.records import MappedSign, Recording, Sighting

_BETWEEN_RECORDINGS = 1e8  # metres
_SETTLING_PASSES, _SETTLING_CONFIDENCE = 3, 0.9
_UNNAMED = frozenset({reasons.UNKNOWN_SIGN, reasons.NOT_A_SIGN})
# The model makes the same of such a sign in each pass, so their agreement is no evidence.
_NEVER_SETTLED = _UNNAMED | {reasons.AMBIGUOUS, reasons.DEPENDS_ON_COUNTRY}


class Inventory:
    """It can be gone through many times, and fetches each sign's best sighting as it goes, to keep memory small."""

    def __init__(self, cache: Cache, recordings: Sequence[Recording], gps_error: float, min_confidence: float | None):
        self._cache, self._recordings = cache, recordings
        rows = cache.rows(recordings)
        placed = np.isfinite(rows["longitude"])
        drives = _drives(recordings, rows)
        self._merged = merge(_for_merging(rows[placed], drives[placed], gps_error))
        self.placed = len(self._merged.longitudes)
        sign_of = np.empty(len(rows), int)
        sign_of[placed], sign_of[~placed] = self._merged.sign_of, self.placed + np.arange((~placed).sum())

        self._counts = np.bincount(sign_of)
        self._best = rows[np.lexsort((-rows["side"], ~rows["accepted"], sign_of))[self._counts.cumsum() - self._counts]]
        self._last_seen = np.full(len(self._counts), np.nan)
        np.fmax.at(self._last_seen, sign_of, rows["utc"])
        agrees = rows["class_id"] == self._best["class_id"][sign_of]
        firm = agrees & (rows["confidence"] >= max(_SETTLING_CONFIDENCE, min_confidence or 0))
        firm_passes = np.bincount(np.unique(sign_of[firm] << 32 | drives[firm]) >> 32, minlength=len(self._counts))
        self._settled = (firm_passes >= _SETTLING_PASSES) & (np.bincount(sign_of, ~agrees) == 0)
        self._order = np.lexsort((self._best["id"], self._best["recording"]))

    def __len__(self) -> int:
        return len(self._counts)

    def __iter__(self) -> Iterator[tuple[MappedSign, Sighting]]:
        merged = self._merged
        places = np.full((len(self), 4), np.nan)
        places[: self.placed] = np.column_stack(
            [
                merged.longitudes.round(7),
                merged.latitudes.round(7),
                merged.headings.round() % 360,
                merged.uncertainties.round(1),
            ]
        )
        ids, owners = self._best["id"], self._best["recording"]
        for number, index in enumerate(self._order.tolist(), 1):
            best = self._cache.sighting(int(ids[index]))
            said = _settled(best.prediction) if self._settled[index] else best.prediction
            longitude, latitude, heading, uncertainty = (
                each if each == each else None for each in places[index].tolist()
            )
            # For a sign that the model does not know, its label is only the least bad one, and would mislead on a map.
            label, meaning = (said.label, said.meaning) if _UNNAMED.isdisjoint(said.reasons) else ("unknown", None)
            last_seen = float(self._last_seen[index])
            yield (
                MappedSign(
                    id=number,
                    label=label,
                    needs_review=said.needs_review,
                    reasons=";".join(said.reasons),
                    confidence=round(said.confidence, 4),
                    kind=meaning.kind if meaning else None,
                    category=meaning.category if meaning else None,
                    value=meaning.value if meaning else None,
                    unit=meaning.unit if meaning else None,
                    mapillary=meaning.mapillary if meaning else None,
                    conditions=";".join(best.conditions),
                    longitude=longitude,
                    latitude=latitude,
                    heading=heading,
                    uncertainty_m=uncertainty,
                    method=best.location.method if best.location else None,
                    sightings=int(self._counts[index]),
                    file=self._recordings[owners[index]].name,
                    time=round(best.time, 3),
                    utc=utc_text(best.utc) if best.utc else None,
                    last_seen=utc_text(last_seen) if last_seen == last_seen else None,
                ),
                best,
            )


def _settled(said: Prediction) -> Prediction:
    return replace(said, needs_review=False, reasons=()) if _NEVER_SETTLED.isdisjoint(said.reasons) else said


def _drives(recordings: Sequence[Recording], rows: NDArray[np.void]) -> Integers:
    """A number for each sighting's pass. The photographs that a folder holds of one hour share their GPS error."""
    numbers: dict[object, int] = {}
    owners, first = np.unique(rows["recording"], return_index=True)
    drives = np.zeros(len(recordings), int)
    for owner, hour in zip(owners.tolist(), np.nan_to_num(rows["utc"][first] // 3600).tolist(), strict=True):
        path = recordings[owner].path
        drives[owner] = numbers.setdefault(
            (path.parent, hour) if recordings[owner].kind == "photo" else path, len(numbers)
        )
    return drives[rows["recording"]]


def _for_merging(rows: NDArray[np.void], drives: Integers, gps_error: float) -> NDArray[np.void]:
    sightings = np.empty(len(rows), SIGHTING)
    for name in ("accepted", "longitude", "latitude", "heading", "error"):
        sightings[name] = rows[name]
    sightings["label"], sightings["drive"] = rows["class_id"], drives
    sightings["along"] = rows["along"] + _BETWEEN_RECORDINGS * rows["recording"]
    sightings["gps_error"] = np.hypot(gps_error, rows["route_error"])
    return sightings
