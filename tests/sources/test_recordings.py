"""Files and folders as sources."""

import threading
import time

import av
import cv2
import pytest

from dhn_edge import DhnError
from dhn_edge.sources import frame_count
from helpers import accepted_labels, events_of, ffmpeg, road, write_video


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "drive 100% größe:1.mp4", road("stop", ahead=24).frames(1.5))


def test_a_slow_consumer_loses_no_frame_of_a_file(pipeline, clip):
    results = []
    for result in pipeline.run(clip):
        results.append(result)
        time.sleep(0.01)
    assert [(result.frame, result.dropped) for result in results] == [(index, 0) for index in range(45)]
    assert accepted_labels(events_of(results)) == ["stop"]


def test_times_follow_the_stamps_of_a_variable_rate_file(pipeline, frame, tmp_path):
    times = [0, 0.02, 0.5, 0.55, 1.7, 1.75]
    path = write_video(tmp_path / "uneven.mp4", [frame] * len(times), times)
    assert [result.time for result in pipeline.run(path)] == pytest.approx(times, abs=1e-3)


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_rotation_tag_is_applied(pipeline, clip, tmp_path, turn):
    # ffmpeg's own player is the judge of which way up the tagged file is.
    ffmpeg("-i", f"file:{clip}", "-frames:v", 1, tmp_path / "plain.mp4")
    data = bytearray((tmp_path / "plain.mp4").read_bytes())
    cos, sin = {90: (0, 1), 180: (-1, 0), 270: (0, -1)}[turn]
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = b"".join(
        (value << 16).to_bytes(4, "big", signed=True) for value in (cos, sin, 0, -sin, cos)
    )
    (tmp_path / "tagged.mp4").write_bytes(data)
    ffmpeg("-i", tmp_path / "tagged.mp4", tmp_path / "upright.png")
    with av.open(str(tmp_path / "tagged.mp4")) as tagged:
        assert next(tagged.decode()).rotation != 0
    [result] = pipeline.run(tmp_path / "tagged.mp4")
    assert cv2.absdiff(result.image, cv2.imread(str(tmp_path / "upright.png"))).mean() < 3


FORMATS = {
    "fast.mp4": ["-movflags", "faststart"],
    "b.mkv": [],
    "c.avi": ["-c:v", "mjpeg"],
    "sound.mkv": ["-f", "lavfi", "-i", "sine=d=4"],
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_cut_off_video_is_read_as_far_as_it_goes_and_says_so(pipeline, clip, tmp_path, name):
    path = tmp_path / name
    ffmpeg("-i", f"file:{clip}", *FORMATS[name], "-g", 5, path)
    assert len(list(pipeline.run(path))) == 45
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    results = []
    with pytest.raises(DhnError, match=r"cut off|damaged"):
        results.extend(pipeline.run(path))
    assert 5 < len(results) < 45


@pytest.mark.parametrize(
    "options", [["-ss", 0.4, "-c", "copy"], ["-f", "mpegts"], ["-f", "h264"], ["-movflags", "frag_keyframe+empty_moov"]]
)
def test_whole_files_are_not_called_cut_off(pipeline, clip, tmp_path, options):
    seek, rest = (options[:2], options[2:]) if options[0] == "-ss" else ([], options)
    ffmpeg(*seek, "-i", f"file:{clip}", *rest, tmp_path / "whole.mp4")
    assert len(list(pipeline.run(tmp_path / "whole.mp4"))) >= 33


def test_a_folder_is_read_in_natural_order_without_its_litter(pipeline, frame, tmp_path):
    for width, name in ((300, "frame10.JPG"), (200, "frame2.png"), (100, "frame1.jpg")):
        cv2.imwrite(str(tmp_path / name), frame[:, :width])
    for litter in (".DS_Store", "._frame1.jpg", "notes.txt"):
        (tmp_path / litter).write_text("litter")
    assert [result.image.shape[1] for result in pipeline.run(tmp_path)] == [100, 200, 300]


def test_a_broken_picture_in_a_folder_is_named_after_the_rest_are_read(pipeline, frame, tmp_path):
    (tmp_path / "1.png").write_text("broken")
    cv2.imwrite(str(tmp_path / "2.png"), frame)
    results = []
    with pytest.raises(DhnError, match=r"1\.png"):
        results.extend(pipeline.run(tmp_path))
    assert accepted_labels(events_of(results)) == ["stop"]


def test_a_damaged_source_does_not_end_the_others(pipeline, clip, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    results = []
    with pytest.raises(DhnError, match=r"bad\.mp4"):
        results.extend(pipeline.run({"good": clip, "bad": tmp_path / "bad.mp4"}))
    assert [result.source for result in results] == ["good"] * 45


def test_leaving_a_run_early_ends_its_thread(pipeline, clip):
    before = threading.active_count()
    for _ in pipeline.run(clip):
        break
    assert threading.active_count() == before


def test_counting_the_frames_of_a_bad_file_is_no_error(clip, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    assert [frame_count(each) for each in (clip, tmp_path / "bad.mp4", tmp_path / "absent.mp4", 0)] == [45, *[None] * 3]
