"""Merges simulated sightings. Each pass along a street has its own GPS error, of 3 m east and north.

python benchmarks/survey/merging.py [SIGHTINGS]
"""

import sys
import time

import numpy as np

from dhn_edge.survey.geometry.merging import SIGHTING, merge

_SIGNS_PER_STREET, _METRES_PER_DEGREE = 20, 111_000


def simulate(signs, passes, rng):
    """Streets run north, near the equator. A sign stands every 15 to 80 m, with one of only five labels."""
    streets = signs // _SIGNS_PER_STREET
    street = np.arange(signs) // _SIGNS_PER_STREET
    along = np.cumsum(rng.uniform(15, 80, (streets, _SIGNS_PER_STREET)), axis=1).ravel()
    places = (street % 250) * 150 + 1j * (street // 250 * 1800 + along)
    sign = np.tile(np.arange(signs), passes)
    drive = np.repeat(np.arange(passes), signs) * streets + street[sign]
    seen = places[sign] + (rng.normal(0, 3, (passes * streets, 2))[drive] + rng.normal(0, 0.5, (len(sign), 2))) @ [
        1,
        1j,
    ]
    sightings = np.zeros(len(sign), SIGHTING)
    sightings["accepted"] = rng.random(len(sign)) > 0.1
    misread = ~sightings["accepted"] & (rng.random(len(sign)) < 0.5)
    sightings["label"] = np.where(misread, rng.integers(5, 10, len(sign)), rng.integers(5, size=signs)[sign])
    sightings["drive"], sightings["along"] = drive, along[sign] + 1e8 * drive
    sightings["longitude"], sightings["latitude"] = seen.real / _METRES_PER_DEGREE, seen.imag / _METRES_PER_DEGREE
    sightings["heading"], sightings["error"], sightings["gps_error"] = rng.normal(180, 5, len(sign)), 0.7, 3
    return sightings, sign, places


def main(count=1_000_000):
    print("| Signs | Passes | CPU seconds | Points | Sightings given to their own sign | Within their uncertainty |")
    print(f"|{'--:|' * 6}")
    for passes in (2, 10, 1000):
        sightings, sign, places = simulate(count // passes, passes, np.random.default_rng(0))
        started = time.process_time()
        merged = merge(sightings)
        seconds = time.process_time() - started
        pairs, sizes = np.unique(merged.sign_of << 32 | sign, return_counts=True)
        pairs, sizes = pairs[order := np.argsort(sizes)], sizes[order]
        own = np.empty(len(merged.longitudes), int)
        own[pairs >> 32] = pairs & 0xFFFFFFFF  # the commonest is written last
        errors = np.abs((merged.longitudes + 1j * merged.latitudes) * _METRES_PER_DEGREE - places[own])
        print(
            f"| {len(places):,} | {passes:,} | {seconds:.0f} | {len(own):,} "
            f"| {np.mean(own[merged.sign_of] == sign):.1%} | {np.mean(errors <= merged.uncertainties):.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
