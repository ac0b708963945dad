"""Whole surveys: what they find, what they keep between runs, and how they meet bad input."""

import os
import runpy
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dhn_edge.model_format.model_file import BUNDLED
from dhn_edge.results import Prediction
from dhn_edge.review.store import ReviewStore
from dhn_edge.sources.video import read_video
from dhn_edge.survey.cache import open_cache
from dhn_edge.survey.frames import video_frames
from dhn_edge.survey.inventory import Inventory
from dhn_edge.survey.records import Location, Reading, Recording, Sighting
from dhn_training.synthesis.drawing.drive import Drive, Street
from helpers import SAMPLES, ffmpeg, write
from surveys import assert_mapped, record, roadside, short_drive, survey


@pytest.mark.slow
def test_the_sample_drive_gives_each_of_its_signs_once(sample_survey):
    assert sample_survey.status == 0, sample_survey.messages
    assert_mapped(runpy.run_path(SAMPLES / "draw_drive.py")["STREET"], sample_survey.signs)
    assert sorted(sign["sightings"] for sign in sample_survey.signs) == [1, 1, 2, 2, 2, 2, 2]


def test_like_signs_fifteen_metres_apart_at_motorway_speed(tmp_path, output):
    street = Street([(70, 8)], [roadside("speed_limit_80", along) for along in (45, 60)], bearing=300)
    clip = record(tmp_path / "fast.mp4", Drive(street, 2, (31,)), fps=25)
    signs = survey(output, clip, "--fov", 60, "--country", "DE").signs
    assert_mapped(street, signs)
    assert {(sign["kind"], sign["value"], sign["unit"]) for sign in signs} == {("speed_limit", 80, "km/h")}


def test_a_camera_that_hangs_upside_down(clip, output):
    ffmpeg("-i", clip, "-vf", "hflip,vflip", "-map_metadata", 0, hanging := clip.with_suffix(".mov"))
    assert_mapped(short_drive().street, survey(output, hanging, "--rotate", 180).signs)


class BehindALorry(Drive):
    def boxes(self, time):
        return [] if 1.4 < time < 4.4 else super().boxes(time)


def test_a_sign_that_is_hidden_for_a_while_is_one_sign(tmp_path, output):
    drive = BehindALorry(Street([(30, 0)], [roadside("stop", 24)]), 5.6, (3,))
    signs = survey(output, record(tmp_path / "lorry.mp4", drive, fps=10), "--fov", 60).signs
    assert_mapped(drive.street, signs)
    assert signs[0]["sightings"] == 1


ENCODINGS = {
    "B-frames.mp4": ("-bf", 3),
    "B-frames.avi": ("-c:v", "libx264", "-bf", 3),
    "key frames.mp4": ("-bf", 0, "-g", 6),
    "key frames.ts": ("-c:v", "libx264", "-bf", 0, "-g", 6),
    "gradual renewal.mkv": ("-bf", 0, "-g", 6, "-intra-refresh", 1),
    "JPEG.avi": ("-c:v", "mjpeg"),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_skipping_frames_leaves_the_others_as_they_are(clip, name):
    ffmpeg("-i", clip, "-s", "160x90", *ENCODINGS[name], path := clip.with_name(name))

    def wanted(seconds):
        return round(seconds * 15) % 7 == 0

    whole = [capture for capture in read_video(str(path)) if wanted(capture.time)]
    chosen = list(video_frames(path, wanted))
    assert len(chosen) == 5
    for one, other in zip(whole, chosen, strict=True):
        assert one.time == pytest.approx(other.time)
        np.testing.assert_array_equal(one.frame.image, other.frame.image)


def test_a_second_run_reads_only_what_is_new_or_changed_or_for_another_model(clip, output, tmp_path):
    def run(*options):
        return survey(output, clip.parent, *options)

    first = run().signs
    assert "0 read, 1 unchanged" in run().messages
    assert run().signs == first
    other = record(clip.parent / "deeper" / "other.mp4", short_drive("yield"))
    assert "1 read, 1 unchanged" in run().messages
    os.utime(clip.with_suffix(".gpx"), (1, 1))
    assert "1 read, 1 unchanged" in run().messages
    other.unlink()
    assert run().signs == first
    finder = shutil.copy(BUNDLED / "finder.onnx", tmp_path)
    assert "0 read, 1 unchanged" in run("--finder", finder).messages
    with Path(finder).open("ab") as file:
        file.write(b"\x32\x01x")  # the model's doc_string
    assert "1 read, 0 unchanged, 0 bad" in run("--finder", finder).messages


def test_bad_files_are_named_counted_and_passed_over_in_each_run(clip, output):
    write(clip.with_name("empty.mp4"), "")
    write(clip.with_name("text.jpg"), "no picture")
    write(clip.with_name("junk.bag"), "no bag")
    write(clip.with_name("notes.txt"), "")
    write(clip.with_name("._drive.mp4"), "")
    ffmpeg("-i", clip, "-c", "copy", "-movflags", "faststart", cut := clip.with_name("cut.mp4"))
    cut.write_bytes(cut.read_bytes()[:-1500])
    for _ in range(2):
        done = survey(output, clip.parent, clip, clip.parent / "absent")
        assert (done.status, done.messages.count("error: ")) == (1, 5)
        named = ("empty.mp4", "text.jpg", "junk.bag", "cut.mp4 is cut off", "absent", "5 bad", "1 file of other kinds")
        assert all(word in done.messages for word in named), done.messages
        assert [(sign["label"], sign["heading"] is None) for sign in done.signs] == [("stop", True), ("stop", False)]


def test_an_earlier_map_survives_a_survey_that_reads_nothing(clip, output):
    before = survey(output, clip).signs
    clip.write_bytes(b"")
    done = survey(output, clip)
    assert (done.status, done.signs) == (1, before)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("signs.shp", (), ".geojson"),
        ("absent/signs.csv", (), "cannot write"),
        ("signs.csv", ("--fov", 200), "--fov"),
        ("signs.csv", ("--fov", "nan"), "--fov"),
        ("signs.csv", ("--gps", "absent.gpx"), "absent.gpx"),
        ("signs.csv", ("--model", "absent.onnx"), "absent.onnx"),
        ("signs.csv", ("--country", "Narnia"), "Narnia"),
    ],
)
def test_a_mistake_is_one_line(clip, name, options, cause):
    done = survey(clip.parent / name, clip, *options)
    [line] = done.messages.splitlines()
    assert (done.status, cause in line, done.output.exists()) == (1, True, False)


def test_a_cache_that_is_in_use_or_is_another_file_is_left_alone(clip, output):
    with open_cache(cache := output.with_suffix(".cache")):
        assert "another survey" in survey(output, clip).messages
    write(cache, "someone's notes")
    assert "signs.cache" in survey(output, clip).messages
    assert cache.read_text() == "someone's notes"


@pytest.mark.slow
def test_doubtful_signs_go_to_the_review_store_once(sample_survey, tmp_path):
    for _ in range(2):
        survey(sample_survey.output, SAMPLES / "drive", "--fov", 60, "--review-dir", tmp_path)
    with closing(ReviewStore(tmp_path)) as store:
        [item] = store.sql.execute("SELECT * FROM items").fetchall()
        assert "unknown_sign" in item["reasons"]
        assert 30 < len(store.crops(item["id"])[0].tight) < 96


SURE = Prediction(14, "stop", 0.99, False, ())
BLURRED = Prediction(14, "stop", 0.95, True, ("blurred",))
UNKNOWN = Prediction(13, "yield", 0.01, True, ("unknown_sign",))


@pytest.mark.parametrize(
    ("passes", "label", "needs_review"),
    [
        ([UNKNOWN, SURE, BLURRED], "stop", False),
        ([BLURRED] * 3, "stop", False),
        ([BLURRED] * 2, "stop", True),
        ([*[BLURRED] * 3, replace(BLURRED, class_id=13, label="yield")], "stop", True),
        ([replace(BLURRED, confidence=0.6)] * 9, "stop", True),
        ([UNKNOWN] * 9, "unknown", True),
    ],
)
def test_agreeing_passes_settle_a_doubt(passes, label, needs_review):
    place = Location(11, 48, 90, 0.5, 0, 0, "triangulated")
    recordings = [Recording(Path(str(index)), "", "video") for index in range(len(passes))]
    with open_cache(Path(":memory:")) as cache:
        for recording, said in zip(recordings, passes, strict=True):
            cache.keep(recording, "", Reading([Sighting(said, (), 0, None, 40, b"", (0, 0, 1, 1), place)]))
        [(sign, _)] = Inventory(cache, recordings, 3, None)
    assert (sign.label, sign.needs_review, sign.sightings) == (label, needs_review, len(passes))
