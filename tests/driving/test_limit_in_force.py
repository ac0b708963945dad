"""The rules in docs/driving.md."""

import numpy as np
import pytest

from dhn_edge.sources.capture import Capture
from sightings import Drive, scene, sighting


@pytest.fixture
def drive():
    """A drive under a limit of 50."""
    return Drive(15).go_past("speed_limit_50")


@pytest.mark.parametrize("fps", [3, 10, 30])
def test_a_limit_starts_as_its_sign_is_passed(fps):
    drive = Drive(fps).approach("speed_limit_50")
    assert drive.reports == [(1, "speed_limit_50", False)]
    assert {result.speed_limit.state for result in drive.results} == {"unknown"}
    [change] = [result for result in drive.show(3, moving=True).results if result.speed_limit_changed]
    assert 1.9 <= change.time <= 2.5
    assert (change.speed_limit.state, change.speed_limit.value, change.speed_limit.track_id) == ("known", 50, 1)


def test_a_sign_that_is_hidden_from_afar_waits_for_the_vehicle():
    drive = Drive()
    for ahead in np.arange(5, 3, -1 / 30):
        drive.frame(sighting("speed_limit_50", 52 / ahead))
    assert drive.show(2).limits == []
    assert drive.show(2.5).limits == [50]


def test_a_far_glimpse_waits_for_the_nearer_view_of_its_sign(drive):
    drive.show(0.5, sighting("speed_limit_30", 14)).show(2.8, moving=True)
    assert drive.go_past("speed_limit_30").reports[1] == (2, "unconfirmed", False)
    assert drive.limits == [50, 30]


def test_limits_zones_and_ends_follow_each_other(drive):
    for label in ("speed_limit_50", "speed_limit_zone_30", "end_of_all_restrictions", "speed_limit_45_mph"):
        drive.go_past(label)
    assert drive.results[-1].speed_limit.unit == "mph"
    assert drive.go_past("end_of_speed_limit_80").limits == [50, 30, "ended", 45, "ended"]


@pytest.mark.parametrize(
    "sign",
    [
        *("weight_limit_20_t", "height_limit_4_m", "truck_speed_limit_60", "minimum_speed_30", "advisory_speed_30"),
        *("speed_limit_ahead", "stop", "my own sign", "other_sign", ["stop", "yield"]),
        {"reading": "speed_limit_30", "conditions": ("for_trucks",)},
    ],
    ids=str,
)
def test_other_signs_leave_the_limit_alone(drive, sign):
    assert len(drive.go_past(sign).passed) == 2
    assert drive.limits == [50]


@pytest.mark.parametrize(
    "sign",
    [
        *("conditional_speed_limit", "built_up_area", ["speed_limit_30", "speed_limit_80"], ["speed_limit_30", "stop"]),
        {"reading": "speed_limit_30", "faults": ("too_dark",)},
        {"reading": "speed_limit_30", "conditions": ("when_wet",)},
        {"reading": "speed_limit_30", "conditions": ("unread_plate",)},
        {"reading": "speed_limit_30", "conditions": ("for_trucks", "for_cars")},
        {"reading": "end_of_all_restrictions", "conditions": ("distance",)},
    ],
    ids=str,
)
def test_what_may_change_the_limit_makes_it_uncertain(drive, sign):
    assert drive.go_past(sign).results[-1].speed_limit.value is None
    assert drive.go_past("speed_limit_80").limits == [50, "uncertain", 80]


@pytest.mark.parametrize(
    ("neighbour", "limit"),
    [
        ("speed_limit_30", 30),
        ("end_of_speed_limit_80", 30),
        ("built_up_area", 30),
        ({"reading": "speed_limit_30", "faults": ("blurred",)}, 30),
        ("speed_limit_80", "uncertain"),
        ({"reading": "speed_limit_80", "faults": ("blurred",)}, "uncertain"),
        ({"reading": "speed_limit_30", "conditions": ("when_wet",)}, "uncertain"),
    ],
    ids=str,
)
def test_signs_that_stand_together_are_weighed_together(drive, neighbour, limit):
    assert drive.go_past("speed_limit_30", neighbour).limits == [50, limit]


def test_a_correction_is_honoured():
    drive = Drive().approach("speed_limit_80", start=1.5, end=1.1).approach("speed_limit_30", start=1.1).show(2)
    assert drive.reports == [(1, "speed_limit_80", False), (1, "speed_limit_30", True)]
    assert drive.limits == [30]


def test_a_correction_is_honoured_after_the_limit_was_set():
    drive = Drive().show(0.5, sighting("speed_limit_80")).show(1.7).show(0.1, sighting("speed_limit_80"))
    assert drive.show(1, sighting("speed_limit_30", 55)).limits == [80, 30]


@pytest.mark.parametrize(("end", "limits"), [(1.0, [50]), (1.9, [])])
def test_only_a_near_sign_counts_as_passed_when_the_stream_ends(end, limits):
    drive = Drive().approach("speed_limit_50", start=end + 1.2, end=end).finish()
    assert drive.reports == [(1, "speed_limit_50", False)]
    assert drive.limits == limits


def test_an_old_limit_is_not_stated_for_ever(drive):
    drive.fps = 1
    assert drive.show(290).limits == [50]
    assert drive.show(15).limits == [50, "uncertain"]


def test_a_lost_source_forgets_the_limit_and_the_sign_in_view(drive):
    drive.approach("speed_limit_80").advance(Capture(None, drive.time))
    assert drive.show(3).limits == [50, "unknown"]


def test_a_covered_lens_forgets_the_limit(drive):
    assert drive.show(1.5, image=np.zeros_like(scene(0))).show(3).limits == [50, "unknown"]


@pytest.mark.parametrize("jump", [-100, 20])
def test_signs_may_have_gone_by_in_a_jump_of_the_clock(drive, jump):
    drive.time += jump
    assert drive.frame().limits == [50, "uncertain"]
    assert drive.go_past("speed_limit_30").limits[-1] == 30


def test_a_long_frozen_picture_makes_the_limit_uncertain(drive):
    assert drive.show(8, image=scene(3)).limits == [50, "uncertain"]


@pytest.mark.parametrize("seconds", [1, 3, 8])
@pytest.mark.parametrize("in_view_at_the_end", [False, True])
def test_a_disc_that_travels_with_us_is_no_limit(drive, seconds, in_view_at_the_end):
    rng = np.random.default_rng(0)
    for _ in range(seconds * drive.fps):
        drive.frame(sighting("speed_limit_80", rng.normal(30, 1), rng.normal((330, 200), 2)), moving=True)
    assert drive.show(0 if in_view_at_the_end else 3, moving=True).finish().limits == [50]
    assert seconds < 3 or drive.reports[-1] == (2, "travels_with_us", True)


def test_a_lorry_that_we_overtake_sets_no_limit(drive):
    drive.show(5, sighting("speed_limit_80", 34 / 1.4, (405, 156)), moving=True)
    assert drive.approach("speed_limit_80", start=1.4).show(3, moving=True).limits == [50]


def test_a_lorry_that_pulls_away_from_a_red_light_sets_no_limit(drive):
    drive.show(3, sighting("speed_limit_80", 50))
    for side in range(50, 20, -1):
        drive.frame(sighting("speed_limit_80", side))
    assert drive.show(5).limits == [50]


@pytest.mark.parametrize("traffic", [False, True])
def test_standing_at_a_red_light_loses_no_sign(drive, traffic):
    drive.approach("speed_limit_30", end=1)
    for index in range(20 * drive.fps):
        image = scene(0, index % 2).copy()
        if traffic:  # oncoming, on the left
            image[:, :300] = scene(2 * index % 45)[:, :300]
        drive.frame(sighting("speed_limit_30", 34, (439, 146)), image=image)
    assert drive.limits == [50]
    assert drive.approach("speed_limit_30", start=1).show(2, moving=True).limits == [50, 30]
    assert len(drive.events) == 2


def test_a_sign_that_is_hidden_while_we_stand_leaves_a_doubt(drive):
    assert drive.show(4, sighting("speed_limit_30")).show(3).limits == [50, "uncertain"]
