"""Routes, triangulation and merging, on simulated boxes and sightings."""

from dataclasses import replace

import numpy as np
import pytest

from dhn_edge.survey.geometry.merging import SIGHTING, merge
from dhn_edge.survey.geometry.route import Route
from dhn_edge.survey.geometry.triangulation import Lens, locate
from dhn_edge.survey.positions.fixes import Fixes
from dhn_training.synthesis.drawing.drive import START, Drive, Street
from surveys import degrees_off, metres_off, roadside

DEGREE = 111_000  # metres


def route_of(drive, *arguments, **options):
    return Route(Fixes.of(drive.fixes(*arguments, **options)).since(START))


def located(drive, route, rng, fov=True):
    """From the whole boxes that a finder could see, six times a second, each a little wrong."""
    views = [
        (time, box + rng.normal(0, 0.4 + 0.02 * (box[2] - box[0]), 4))
        for time in np.arange(0, drive.seconds, 1 / 6)
        for _, box in drive.boxes(time)
        if box[2] - box[0] > 14 and box.min() > 0 and (box[2:] < drive.size).all()
    ]
    lens = Lens.of(drive.size[0], drive.fov if fov else None)
    return locate(*map(np.array, zip(*views, strict=True)), lens, route).location


def off(drive, location):
    return metres_off(drive.street, *drive.street.signs, location.longitude, location.latitude)


def random_drive(rng):
    speed = rng.uniform(6, 30)
    sign = roadside("stop", 70, rng.choice((-4.5, 5, 7)), size=rng.uniform(0.5, 1.3))
    bends = [(40, rng.uniform(-1, 1) * min(35, 7000 / speed**2)) for _ in range(2)]
    street = Street(bends, [sign], rng.uniform(0, 360), (rng.uniform(-180, 180), rng.uniform(-75, 75)))
    return Drive(
        street, 80 / speed, (0.9 * speed, 1.1 * speed), False, rng.uniform(55, 110), (1280, 720), rng.normal(0, 2)
    )


@pytest.mark.parametrize("fov", [True, False], ids=["with the field of view", "without"])
def test_exact_gps_puts_signs_of_any_size_within_three_metres(fov):
    rng = np.random.default_rng(0)
    drives = [random_drive(rng) for _ in range(40)]
    found = [(drive, located(drive, route_of(drive, rng.choice((1, 10))), rng, fov)) for drive in drives]
    assert np.quantile([off(*each) for each in found], 0.95) < 3
    assert max(degrees_off(drive.street, *drive.street.signs, place.heading) for drive, place in found) < 25


def test_noisy_gps_leaves_signs_within_a_modest_uncertainty():
    rng, errors, stated = np.random.default_rng(1), [], []
    for seed in range(60):
        drive = random_drive(rng)
        place = located(drive, route_of(drive, rng.choice((1, 5)), noise=3, seed=seed), rng)
        row = sightings({"error": place.error, "gps_error": np.hypot(3, place.route_error)})
        errors.append(off(drive, place))
        stated.append(merge(row).uncertainties[0])
    assert np.mean(np.less(errors, stated)) >= 0.95
    assert np.median(stated) < 11


def straight(size=0.8, along=40, aside=5, origin=(11.35, 48.05), **options):
    street = Street([(50, 0)], [roadside("stop", along, aside, size=size)], 90, origin)
    return Drive(street, **{"seconds": 4, "size": (1280, 720), **options})


@pytest.mark.parametrize(
    "drive",
    [
        straight(size=1.6),
        straight(origin=(179.9997, -16.8)),
        straight(speeds=(12, 0, 0, 0, 0, 8), seconds=20, along=38),
        straight(mounting=60, fov=90, aside=9),
        straight(mounting=15),
    ],
    ids=["twice the usual size", "across the date line", "after a red light", "from a side camera", "mounted askew"],
)
def test_hard_cases_are_triangulated(drive):
    place = located(drive, route_of(drive), np.random.default_rng(0))
    assert (place.method, off(drive, place) < 1.5) == ("triangulated", True)


def test_a_rear_camera_sees_the_signs_of_the_other_direction():
    street = Street([(50, 0)], [roadside("stop", 0, -5, oncoming=True)], 200)
    drive = Drive(street, 4, size=(1280, 720), mounting=180)
    place = located(drive, route_of(drive), np.random.default_rng(0))
    assert off(drive, place) < 1.5
    assert degrees_off(street, *street.signs, place.heading) < 10


def test_a_short_baseline_falls_back_on_the_usual_size_and_says_how_poor_that_is():
    drive = straight(size=0.6, along=20, speeds=(1.5,), seconds=1)
    place = located(drive, route_of(drive, 10), np.random.default_rng(0))
    assert place.method == "size"
    assert 2 < off(drive, place) < 2.45 * place.error < 20


def test_noise_is_not_taken_for_a_course():
    poses = route_of(straight(speeds=(0,), seconds=30), noise=3).at(np.arange(30))
    assert np.isnan(poses.course).all()


def test_a_wild_fix_is_dropped_and_a_gap_is_not_bridged():
    drive = straight(seconds=20)
    fixes = drive.fixes() + replace(drive, start=START + 200).fixes()
    fixes[5] = (START + 5, 11.36, 48.06)
    places = Route(Fixes.of(fixes).since(START)).at(np.array([5, 100, 205, 230])).place
    np.testing.assert_allclose(places, [60, np.nan, 60, np.nan], atol=0.1)


def sightings(*rows):
    """Each is of one label, in its own pass, unless it says otherwise. `north` is in metres."""
    table = np.zeros(len(rows), SIGHTING)
    for index, row in enumerate(rows):
        values = {"accepted": True, "drive": index, "heading": 180, "error": 0.5, "gps_error": 3, "north": 0} | row
        values |= {"latitude": values["north"] / DEGREE, "along": 1e8 * values["drive"] + values.pop("north")}
        for name, value in values.items():
            table[name][index] = value
    return table


MERGES = {
    "two passes": ([{}, {"north": 9}], 1),
    "like signs 15 m apart": ([{}, {"north": 15}], 2),
    "opposite faces": ([{}, {"heading": 0}], 2),
    "two arms of a junction": ([{}, {"heading": 90}], 2),
    "headings either side of north": ([{"heading": 355}, {"heading": 5}], 1),
    "unlike signs": ([{}, {"label": 1}], 2),
    "neighbours in one pass": ([{}, {"north": 4, "drive": 0}], 2),
    "a doubt that was read as another sign": ([{}, {"label": 1, "accepted": False}], 1),
    "a doubtful sign on the same pole": ([{}, {"label": 1, "accepted": False, "drive": 0}], 2),
    "a far glimpse as a clip ends": ([{}, {"north": 20, "error": 10}], 1),
    "copies of one clip": ([{}] * 200, 1),
}


@pytest.mark.parametrize("case", MERGES)
def test_merging(case):
    rows, signs = MERGES[case]
    assert len(merge(sightings(*rows)).longitudes) == signs


def test_a_pair_of_like_signs_stays_a_pair_when_one_pass_is_ten_metres_out():
    rows = [{"north": north + 10 * drive, "drive": drive} for drive in (0, 1) for north in (0, 15)]
    first, second, third, fourth = merge(sightings(*rows)).sign_of
    assert first == third != second == fourth


def test_passes_narrow_the_uncertainty_but_not_without_end():
    one, four, many = (merge(sightings(*[{}] * count)).uncertainties[0] for count in (1, 4, 400))
    assert one > 1.4 * four > 1.4 * many > 0.7 * one


def test_a_near_view_outweighs_many_far_ones():
    merged = merge(sightings({}, *[{"north": 12, "error": 10}] * 10))
    assert merged.latitudes * DEGREE == pytest.approx([0], abs=1)
