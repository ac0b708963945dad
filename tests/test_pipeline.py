import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dhn_edge
from dhn_edge.imaging.boxes import iou
from dhn_training.synthesis.drawing.other_signs import HELD_OUT
from helpers import accepted_labels, events_of, road


@pytest.mark.parametrize(
    ("size", "side"),
    [
        ((320, 240), 20),
        ((320, 240), 80),
        ((1280, 720), 18),
        ((1280, 720), 110),
        ((1281, 719), 240),
        ((3840, 2160), 700),
    ],
)
def test_detect_finds_signs_from_small_to_a_third_of_the_frame(pipeline, size, side):
    close_up, [(x1, y1, x2, y2)] = road("no_entry", ahead=7, size=(1920, 1080)).frame(0)
    picture = np.full((size[1], size[0], 3), close_up[y1, x1], np.uint8)
    picture[50 : 50 + side, 90 : 90 + side] = cv2.resize(
        close_up[y1:y2, x1:x2], (side, side), interpolation=cv2.INTER_AREA
    )
    [sign] = pipeline.detect(picture)
    assert (sign.prediction.label, sign.prediction.needs_review) == ("no_entry", False)
    assert iou(np.array([sign.box]), np.array([(90, 50, 90 + side, 50 + side)])) > 0.65


def test_an_empty_road_has_no_signs(pipeline):
    results = list(pipeline.run(road().frames(1)))
    assert [(result.signs, result.events, result.health) for result in results] == [((), (), "ok")] * 30


@pytest.mark.parametrize("fps", [5, 30])
def test_stacked_signs_give_one_event_each(pipeline, fps):
    frames = road("children", "speed_limit_30", ahead=30).frames(2.5, fps)
    events = events_of(pipeline.run((frame, index / fps) for index, frame in enumerate(frames)))
    assert sorted(accepted_labels(events)) == ["children", "speed_limit_30"]
    assert len(events) == len({event.track_id for event in events}) == 2


def test_a_far_reading_is_corrected_up_close(pipeline):
    far, near = road("speed_limit_80", ahead=18), road("speed_limit_30", ahead=18)
    events = events_of(pipeline.run([(far if index < 6 else near).frame(index / 30)[0] for index in range(30)]))
    assert accepted_labels(events) == ["speed_limit_80", "speed_limit_30"]
    assert [(event.track_id, event.correction) for event in events] == [(1, False), (1, True)]


def test_an_accepted_label_is_withdrawn_if_the_sign_is_unknown_up_close(pipeline):
    far, near = road("speed_limit_30", ahead=18), road(HELD_OUT["ring with a logo"], ahead=18)
    first, second = events_of(pipeline.run([(far if index < 6 else near).frame(index / 30)[0] for index in range(30)]))
    assert not first.prediction.needs_review
    assert second.correction
    assert "unknown_sign" in second.prediction.reasons


def test_one_misread_frame_is_never_accepted(pipeline):
    right, wrong = road("speed_limit_30", ahead=18), road("speed_limit_80", ahead=18)
    results = list(pipeline.run([(wrong if index in (0, 9) else right).frame(index / 30)[0] for index in range(25)]))
    assert accepted_labels(events_of(results)) == ["speed_limit_30"]
    assert set(accepted_labels(sign for result in results for sign in result.signs)) == {"speed_limit_30"}


def test_a_sign_hidden_for_a_second_is_not_reported_twice(pipeline, frame):
    hidden = road().frame(0)[0]
    assert accepted_labels(events_of(pipeline.run([frame] * 5 + [hidden] * 30 + [frame] * 5))) == ["stop"]


def test_an_unknown_sign_is_flagged_once_when_its_track_ends(pipeline):
    frames = road(HELD_OUT["ring with a logo"], ahead=16).frames(0.5)
    assert events_of(pipeline.process(frame, index / 30) for index, frame in enumerate(frames)) == []
    [event] = pipeline.flush()
    assert "unknown_sign" in event.prediction.reasons


def test_a_backward_timestamp_starts_afresh_and_a_repeated_one_does_no_harm(pipeline, frame):
    results = [pipeline.process(frame, time) for time in (10, 10.03, 10.03, 10.06, 10.1, 2, 2.03, 2.06, 2.1)]
    assert [(event.prediction.label, event.track_id) for event in events_of(results)] == [("stop", 1), ("stop", 2)]


def test_named_sources_keep_their_own_tracks(pipeline, frame):
    other = road("yield").frame(0)[0]
    pairs = [
        (pipeline.process(frame, i / 30, source="a"), pipeline.process(other, i / 30, source="b")) for i in range(6)
    ]
    assert [accepted_labels(events_of(results)) for results in zip(*pairs, strict=True)] == [["stop"], ["yield"]]


def _health_changes(pipeline, frames):
    results = list(pipeline.run((frame, index / 10) for index, frame in enumerate(frames)))
    return [(change.state, change.time) for result in results for change in result.health_events], results


def _with_sensor_noise(picture, count, sigma=2):
    rng = np.random.default_rng(0)
    return [np.clip(picture + rng.normal(0, sigma, picture.shape), 0, 255).astype(np.uint8) for _ in range(count)]


def test_a_frozen_camera_is_reported_and_recovers(pipeline, frame):
    changes, results = _health_changes(pipeline, [frame] * 25 + _with_sensor_noise(frame, 2))
    assert [state for state, _ in changes] == ["frozen", "back"]
    assert changes[0][1] <= 2
    assert results[24].health == "frozen"


@pytest.mark.parametrize(
    "cover", [np.full((180, 320, 3), 6), np.linspace(20, 120, 320)[None, :, None] * np.ones((180, 1, 3))]
)
def test_a_covered_lens_is_reported_and_recovers(pipeline, frame, cover):
    changes, _ = _health_changes(pipeline, [*_with_sensor_noise(cover, 25, sigma=6), cv2.resize(frame, (320, 180))])
    assert [state for state, _ in changes] == ["covered", "back"]
    assert changes[0][1] <= 2


@pytest.mark.parametrize("light", [1, 0.15])
def test_standing_still_by_day_or_at_dusk_is_no_fault(pipeline, light):
    assert _health_changes(pipeline, _with_sensor_noise(road(size=(320, 180)).frame(0)[0] * light, 30))[0] == []


@pytest.fixture(scope="module")
def shared_pipeline():
    return dhn_edge.Pipeline()


STOP = road("stop", ahead=8, size=(320, 180)).frame(0)[0]


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.floats() | st.integers() | st.floats(0, 1) | st.text(max_size=1), st.sampled_from([1, 17, 180])),
        max_size=8,
    )
)
def test_any_timestamps_and_sizes_give_finite_results_or_a_dhn_error(shared_pipeline, steps):
    for timestamp, height in steps:
        try:
            result = shared_pipeline.process(STOP[:height], timestamp)
        except dhn_edge.DhnError:
            continue
        assert np.isfinite([result.time, result.age, *(sign.prediction.confidence for sign in result.signs)]).all()
    shared_pipeline.flush()
    assert accepted_labels(events_of(shared_pipeline.process(STOP, index / 30) for index in range(4))) == ["stop"]
