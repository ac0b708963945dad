"""The caller's own frames and boxes, and cameras that are not mounted upright."""

import av
import cv2
import numpy as np
import pytest

import dhn_edge
from dhn_edge.results import frame_of
from helpers import accepted_labels, events_of, road

PICTURE, [BOX] = road("speed_limit_50").frame(0)


def yuv(pixel_format):
    return av.VideoFrame.from_ndarray(PICTURE, "bgr24").to_ndarray(format=pixel_format)


@pytest.mark.parametrize(
    ("color", "buffer"),
    [
        ("nv12", yuv("nv12")),
        ("nv12", np.pad(yuv("nv12"), ((0, 0), (0, 128)))[:, :640]),
        ("i420", yuv("yuv420p")),
        ("i420", yuv("yuv420p")[..., None]),
        ("yuyv", yuv("yuyv422")),
        ("yuyv", yuv("yuyv422").reshape(360, -1)),
    ],
    ids=["nv12", "padded rows", "i420", "one channel", "yuyv", "flat rows"],
)
def test_a_yuv_buffer_reads_as_its_picture(pipeline, color, buffer):
    results = [pipeline.process(buffer, index / 30, color) for index in range(5)]
    assert cv2.absdiff(results[0].image, PICTURE).mean() < 3
    assert accepted_labels(events_of(results)) == accepted_labels(pipeline.detect(buffer, color)) == ["speed_limit_50"]


def test_a_yuv_frame_becomes_bgr_only_when_its_image_is_read(pipeline):
    result = pipeline.process(yuv("nv12"), 0, "nv12")
    assert (result.size, "image" in vars(frame_of(result))) == ((640, 360), False)
    assert result.image is result.image


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"frame": PICTURE, "color": "nv12"}, r"shape \(360, 640, 3\).*height \* 3"),
        ({"frame": yuv("nv12")[:-1], "color": "nv12"}, "shape"),
        ({"frame": yuv("nv12")[:, :-1], "color": "i420"}, "even"),
        ({"frame": yuv("nv12")[:0], "color": "nv12"}, "empty"),
        ({"frame": yuv("nv12").tobytes(), "color": "nv12"}, "bytes.*frombuffer"),
        ({"frame": yuv("nv12").astype(float), "color": "nv12"}, "float64"),
        ({"frame": yuv("yuyv422")[:, :-1], "color": "yuyv"}, "even width"),
        ({"frame": PICTURE, "color": "nv21"}, "'nv12'"),
        ({"frame": PICTURE, "boxes": BOX}, "even for one box"),
        ({"frame": PICTURE, "boxes": ["sign"]}, "numbers"),
    ],
    ids=range(10),
)
def test_a_bad_buffer_or_box_is_refused_and_the_stream_goes_on(pipeline, options, words):
    results = [pipeline.process(PICTURE, index / 30) for index in range(4)]
    with pytest.raises(dhn_edge.DhnError, match=words):
        pipeline.process(timestamp=100, **options)
    results += [pipeline.process(PICTURE, index / 30) for index in range(4, 8)]
    assert (results[-1].frame, accepted_labels(events_of(results))) == (7, ["speed_limit_50"])


def test_own_boxes_give_tracks_events_and_the_limit():
    drive = road("speed_limit_50", ahead=24)
    with dhn_edge.Pipeline(country="GB") as pipeline:
        pipeline.finder.close()
        frames = [drive.frame(index / 10) for index in range(42)]
        results = [
            pipeline.process(picture, index / 10, source="roof", boxes=boxes)
            for index, (picture, boxes) in enumerate(frames)
        ]
    [event], [passed] = events_of(results), [sign for result in results for sign in result.passed]
    assert (event.source, event.prediction.label, passed.track_id) == ("roof", "speed_limit_50", event.track_id)
    assert passed.box[2] - passed.box[0] > 2 * (event.box[2] - event.box[0])
    [change] = [result for result in results if result.speed_limit_changed]
    assert change.speed_limit == dhn_edge.SpeedLimit("known", 50, "mph", event.track_id)
    assert 1.8 <= change.time <= 2.6  # the sign is level at 2 s


def test_boxes_that_hold_no_picture_are_left_out_with_one_warning(pipeline, caplog):
    boxes = [(9, 9, 1, 1), (np.nan, 0, 50, 50), (700, 0, 750, 50), (0.1, 0.2, 0.3, 0.4), BOX]
    results = [pipeline.process(PICTURE, index / 30, boxes=boxes) for index in range(4)]
    assert [sign.box for sign in results[-1].signs] == [BOX]
    assert len(caplog.messages) == 1
    assert "in pixels" in caplog.text


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_a_turned_or_mirrored_camera_is_set_upright(rotate, mirror):
    def as_mounted(picture):
        return np.rot90(picture[:, ::-1] if mirror else picture, rotate // 90)

    mask = np.zeros(PICTURE.shape[:2], np.uint8)
    mask[BOX[1] : BOX[3], BOX[0] : BOX[2]] = 1
    x, y, width, height = cv2.boundingRect(as_mounted(mask).copy())
    with dhn_edge.Pipeline(rotate=rotate, mirror=mirror) as pipeline:
        assert accepted_labels(pipeline.detect(as_mounted(PICTURE))) == ["speed_limit_50"]
        assert np.array_equal(next(pipeline.run([as_mounted(PICTURE)])).image, PICTURE)
        [sign] = pipeline.process(as_mounted(PICTURE), boxes=[(x, y, x + width, y + height)]).signs
    assert (sign.box, sign.prediction.label) == (BOX, "speed_limit_50")
