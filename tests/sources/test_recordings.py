"""Files and folders as sources."""

import threading
import time
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from dhn_edge import DhnError
from dhn_edge.sources import frame_count
from dhn_edge.sources.decoder import open_video
from dhn_edge.sources.video import read_video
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


@pytest.mark.parametrize("copies", [["b.avi"], ["b.avi", "copy.mp4"], ["b.mp4"], ["b.h264"]], ids=str)
def test_b_frames_get_the_times_at_which_they_are_shown(tmp_path, copies):
    paths = [tmp_path / name for name in copies]
    ffmpeg("-f", "lavfi", "-i", "testsrc=d=2:r=25:s=96x64", "-c:v", "libx264", "-b_strategy", 0, "-g", 20, paths[0])
    for path in paths[1:]:
        ffmpeg("-i", paths[0], "-c", "copy", path)
    assert [capture.time for capture in read_video(str(paths[-1]))] == pytest.approx([n / 25 for n in range(50)])


def test_a_gap_in_an_avi_with_b_frames_stays_where_it_is(tmp_path):
    kept = ["-vf", "select='not(between(n,10,19))'", "-vsync", "passthrough", "-c:v", "libx264", "-b_strategy", 0]
    ffmpeg("-f", "lavfi", "-i", "testsrc=d=2:r=25:s=96x64", *kept, tmp_path / "gap.avi")
    with av.open(tmp_path / "gap.avi") as stored:
        slots = [packet.dts / 25 for packet in stored.demux() if packet.size]
    assert max(np.diff(slots)) > 0.4
    assert [capture.time for capture in read_video(str(tmp_path / "gap.avi"))] == pytest.approx(slots)


def test_stamps_that_step_back_a_little_are_absorbed_and_a_jump_is_passed_on(frame, tmp_path):
    stamps = [5000, 5033, 5066, 5062, 5133, 5133, 5200, 2000, 2033]
    with av.open(tmp_path / "phone.mkv", "w") as container:
        stream = container.add_stream("mjpeg", 30, width=640, height=360, pix_fmt="yuvj420p")
        for index, stamp in enumerate(stamps):
            packet = av.Packet(cv2.imencode(".jpg", frame)[1].tobytes())
            packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, 1000), stamp, index
            container.mux(packet)
    with open_video(str(tmp_path / "phone.mkv"), "phone", "") as decoder:
        times = [seconds for packet in decoder.demux() for _, seconds in decoder.decode(packet)]
    assert times == pytest.approx([0, 0.033, 0.066, 0.067, 0.133, 0.134, 0.2, -3, -2.967])


FORMATS = {
    "fast.mp4": ["-movflags", "faststart"],
    "b.mkv": [],
    "camera.ts": ["-c:v", "libx264"],
    "c.avi": ["-c:v", "mjpeg"],
    "sound.mkv": ["-f", "lavfi", "-i", "sine=d=4"],
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_cut_off_video_is_read_as_far_as_it_goes_and_says_so(pipeline, clip, tmp_path, name):
    path = tmp_path / name
    ffmpeg("-i", f"file:{clip}", *FORMATS[name], "-g", 5, path)
    assert len(list(pipeline.run(path))) == 45
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])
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
