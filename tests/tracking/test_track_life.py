"""The rules under "The life of a track" in docs/streams.md."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sightings import Drive, sighting

FIFTY, THIRTY, UNKNOWN = map(sighting, ("speed_limit_50", "speed_limit_30", "other_sign"))
DOUBTFUL = sighting(["speed_limit_30", "speed_limit_80"])


@pytest.mark.parametrize("fps", [10, 30, 60])
@pytest.mark.parametrize("pause", [0.3, 0.7, 1.9])
@pytest.mark.parametrize(("second", "report"), [(THIRTY, "speed_limit_30"), (UNKNOWN, "unknown_sign")])
def test_another_reading_after_a_break_is_another_sign(fps, pause, second, report):
    drive = Drive(fps).show(0.5, FIFTY).show(pause).show(1.5, second).finish()
    assert drive.reports == [(1, "speed_limit_50", False), (2, report, False)]


def test_a_stall_is_a_break_though_no_frame_lies_between():
    drive = Drive().show(0.5, FIFTY)
    drive.time += 0.4
    assert drive.show(1, THIRTY).finish().reports == [(1, "speed_limit_50", False), (2, "speed_limit_30", False)]


def test_a_much_smaller_sign_in_the_same_place_is_another_sign():
    drive = Drive().show(0.5, FIFTY).show(1, sighting("speed_limit_30", side=25)).finish()
    assert drive.reports == [(1, "speed_limit_50", False), (2, "speed_limit_30", False)]


@pytest.mark.parametrize("fps", [2, 5, 30])
def test_a_better_reading_without_a_break_is_a_correction(fps):
    drive = Drive(fps).show(1, sighting("speed_limit_50", side=26)).show(2, THIRTY).finish()
    assert drive.reports == [(1, "speed_limit_50", False), (1, "speed_limit_30", True)]
    assert [sign.prediction.label for sign in drive.passed] == ["speed_limit_30"]


def test_a_sign_that_recedes_keeps_the_label_from_nearby():
    drive = Drive()
    for side in range(70, 22, -1):
        drive.frame(sighting("stop" if side > 45 else "yield", side))
    assert drive.show(1, sighting("yield", 23)).finish().reports == [(1, "stop", False)]


@pytest.mark.parametrize("half_covered", [DOUBTFUL, UNKNOWN])
def test_a_sign_that_comes_out_half_covered_is_still_one_sign(half_covered):
    drive = Drive().show(0.5, FIFTY).show(0.8).show(0.3, half_covered).show(0.5, FIFTY).finish()
    assert drive.reports == [(1, "speed_limit_50", False)]


@pytest.mark.parametrize("gap", [3.5, 60, 3600, 1e200])
def test_time_ends_a_track_though_no_frame_lies_between(gap):
    drive = Drive().show(0.2, FIFTY).frame(FIFTY, stamp=gap)
    assert [sign.track_id for sign in drive.results[-1].passed] == [1]
    assert [sign.track_id for sign in drive.results[-1].signs] == [2]


@pytest.mark.parametrize(("before", "after"), [(0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize(("fps", "frames"), [(30, 1), (30, 2), (5, 1)])
def test_a_glimpse_is_never_accepted(fps, frames, before, after):
    assert Drive(fps).show(before).show(frames / fps, FIFTY).show(after).finish().events == []


def test_a_stall_before_a_glimpse_does_not_make_the_stream_slow():
    drive = Drive().frame(stamp=-1).frame(FIFTY).show(1)
    assert drive.finish().events == []


def test_a_small_sign_must_hold_for_a_second_at_the_end_too():
    small = sighting("stop", side=18)
    assert Drive().show(0.5, small).finish().reports == [(1, "unconfirmed", False)]
    assert Drive().show(1.2, small).finish().reports == [(1, "stop", False)]


@pytest.mark.parametrize("fps", [0.5, 1, 2])
@pytest.mark.parametrize(("seen", "report"), [(FIFTY, "speed_limit_50"), (DOUBTFUL, "ambiguous")])
def test_a_slow_stream_needs_one_frame_and_still_reports_once(fps, seen, report):
    assert Drive(fps).frame().frame(seen).frame().finish().reports == [(1, report, False)]
    assert Drive(fps).show(8, seen).finish().reports == [(1, report, False)]


def test_a_stream_of_one_frame_is_read():
    assert Drive().frame(FIFTY).finish().reports == [(1, "speed_limit_50", False)]


def test_a_passed_sign_has_its_closest_whole_view():
    drive = Drive()
    for side in (30, 34, 38, 44, 41):
        drive.frame(sighting("stop", side))
    [sign] = drive.frame(sighting("stop", 50, faults=("cut_off",))).show(2.1).passed
    assert (sign.frame, sign.box, sign.source) == (3, sighting("stop", 44).box, "front")
    assert sign.time == pytest.approx(0.1)


def test_a_plate_that_shows_late_corrects_the_event():
    drive = Drive().show(0.5, sighting("speed_limit_80", 30))
    drive.show(0.4, sighting("speed_limit_80", 40, conditions=("unread_plate",)))
    drive.show(0.5, sighting("speed_limit_80", 60, conditions=("when_wet",))).finish()
    assert [(event.conditions, event.correction) for event in drive.events] == [
        ((), False),
        (("unread_plate",), True),
        (("when_wet",), True),
    ]
    assert drive.passed[0].conditions == drive.results[-2].signs[0].conditions == ("when_wet",)


@pytest.mark.parametrize(("every", "conditions"), [(2, ("when_wet",)), (12, ())])
def test_a_plate_may_be_missed_often_but_not_nearly_always(every, conditions):
    drive = Drive()
    for index in range(1, 60):
        drive.frame(sighting("speed_limit_80", conditions=() if index % every else ("when_wet",)))
    assert drive.finish().passed[0].conditions == conditions


def test_a_stuck_clock_still_ends_tracks():
    drive = Drive().show(0.2, DOUBTFUL, stamp=5)
    small = drive.results[0].image[:8, :8]
    assert [sign.track_id for sign in drive.show(240, stamp=5, image=small).passed] == [1]


SIGNS = st.lists(
    st.tuples(st.sampled_from(["speed_limit_30", "speed_limit_50", "stop"]), st.integers(4, 20), st.integers(14, 40)),
    max_size=4,
)


@given(SIGNS, st.sampled_from([15, 30]), st.lists(st.floats(-0.1, 0.1), min_size=1, max_size=9), st.floats(-1e9, 2e9))
def test_signs_in_one_place_are_reported_once_each_whatever_the_jitter(signs, fps, jitter, start):
    drive, expected = Drive(fps), []
    for label, shown, hidden in signs:
        if expected[-1:] != [label]:
            expected.append(label)
            for seen in [[sighting(label)]] * shown + [[]] * hidden:
                drive.frame(*seen, stamp=start + drive.time + jitter[len(drive.results) % len(jitter)])
            for _ in range(2 * fps * (len(expected) > 1)):  # or the next might be the last but one, come back
                drive.frame(stamp=start + drive.time)
    assert [report[1:] for report in drive.finish().reports] == [(label, False) for label in expected]


@given(st.integers(1, 16), st.sampled_from([10, 30, 60]))
def test_reordered_stamps_make_no_second_sign(between, fps):
    """B-frames in a container that stamps them in the order of decoding."""
    between = min(between, fps // 2)
    order = [0] + [first + step for first in range(1, 60, between + 1) for step in (*range(1, between + 1), 0)]
    drive = Drive()
    for index in order:
        drive.frame(FIFTY, stamp=index / fps)
    assert drive.finish().reports == [(1, "speed_limit_50", False)]


class Counting:
    def __init__(self):
        self.open, self.finished = set(), Counter()

    def observe(self, track, image):
        assert track.id not in self.finished
        self.open.add(track.id)

    def finish(self, track):
        self.open.remove(track.id)
        self.finished[track.id] += 1


ANY_SIGHTING = st.builds(
    sighting,
    st.sampled_from(["speed_limit_30", "speed_limit_50", "other_sign", "not_a_sign", ("stop", "yield")]),
    st.sampled_from([16, 30, 40]),
    st.sampled_from([(400, 150), (410, 150), (100, 100)]),
    st.sampled_from([(), (), ("when_wet",)]),
    st.sampled_from([(), (), ("blurred",)]),
    st.sampled_from([0.6, 0.9]),
)
ANY_STEP = st.sampled_from([1 / 30] * 6 + [0, -0.01, 0.2, 0.5, 1, 10, -10])


@given(st.lists(st.tuples(ANY_STEP, st.lists(ANY_SIGHTING, max_size=3), st.integers(1, 5)), min_size=5, max_size=25))
def test_every_track_lives_one_orderly_life(scenes):
    observer = Counting()
    drive, stamp = Drive(observer=observer), 0
    for step, sightings, frames in scenes:
        for _ in range(frames):
            drive.frame(*sightings, stamp=(stamp := stamp + step))
    latest, gone, shown = {}, set(), {}
    for result in drive.finish().results:
        for sign in result.signs:
            assert sign.track_id not in gone
            assert 0 <= shown.get(sign.track_id, result.time) - result.time + 3.01 < 6.02
            shown[sign.track_id] = result.time
        assert len({sign.track_id for sign in result.signs}) == len(result.signs)
        for event in result.events:
            assert event.track_id not in gone
            assert event.correction == (event.track_id in latest)
            latest[event.track_id] = event
        for sign in result.passed:
            assert sign.prediction == latest.pop(sign.track_id).prediction
            gone.add(sign.track_id)
    assert not latest
    assert not observer.open


@given(st.lists(st.lists(ANY_SIGHTING, max_size=1), min_size=2, max_size=40))
def test_at_thirty_frames_a_second_no_label_is_accepted_from_fewer_than_three(frames):
    drive = Drive()
    for sightings in frames:
        drive.frame(*sightings)
    sure = Counter(seen.prediction.label for each in frames for seen in each if not seen.prediction.needs_review)
    assert all(event.prediction.needs_review or sure[event.prediction.label] >= 3 for event in drive.finish().events)
