"""ROS bags as sources."""

import sys

import cv2
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2

from bags import KINDS, START, compressed, image, write_bag
from dhn_edge import DhnError
from dhn_edge.sources import expand, frame_count
from dhn_edge.sources.bags import open_bag, read_bag
from helpers import accepted_labels, events_of

# Smooth, and different in each channel, so that a swap of colours or a shift of rows shows.
PICTURE = cv2.resize(np.random.default_rng(0).integers(30, 226, (3, 4, 3), np.uint8), (96, 64))
RGB, GREY = PICTURE[..., ::-1], cv2.cvtColor(PICTURE, cv2.COLOR_BGR2GRAY)


def mosaic(pattern):
    raw = np.empty(PICTURE.shape[:2], np.uint8)
    for index, color in enumerate(pattern):
        raw[index // 2 :: 2, index % 2 :: 2] = PICTURE[index // 2 :: 2, index % 2 :: 2, "bgr".index(color)]
    return raw


def wide(pixels, order="<"):
    return (pixels.astype(np.uint16) << 8 | 0x55).astype(f"{order}u2")


def semi_planar(order):
    planes = cv2.cvtColor(PICTURE, cv2.COLOR_BGR2YUV_I420)
    return np.vstack([planes[:64], planes[64:].reshape(2, -1)[::order].T.reshape(32, 96)])


ENCODINGS = {
    "bgr8": image(PICTURE),
    "padded rgb8": image(RGB, "rgb8", padding=7),
    "rgba8": image(cv2.cvtColor(PICTURE, cv2.COLOR_BGR2RGBA), "rgba8"),
    "bgra8": image(cv2.cvtColor(PICTURE, cv2.COLOR_BGR2BGRA), "bgra8"),
    "8UC3 without a step": image(PICTURE, "8UC3", step=0),
    "rgb16": image(wide(RGB), "rgb16", padding=3),
    "big-endian bgr16": image(wide(PICTURE, ">"), "bgr16"),
    **{name: image(mosaic(name), f"bayer_{name}8", padding=5) for name in ("rggb", "bggr", "gbrg", "grbg")},
    "grbg16": image(wide(mosaic("grbg")), "bayer_grbg16"),
    "yuv422": image(cv2.cvtColor(PICTURE, cv2.COLOR_BGR2YUV_UYVY), "yuv422", padding=4),
    "yuv422_yuy2": image(cv2.cvtColor(PICTURE, cv2.COLOR_BGR2YUV_YUYV), "yuv422_yuy2"),
    "nv12": image(semi_planar(1), "nv12", padding=32, height=64),
    "nv21 whose step counts both planes": image(semi_planar(-1), "nv21", height=64, step=144),
    "jpeg": compressed(PICTURE),
    "jpeg from rgb8": compressed(PICTURE, "rgb8; jpeg compressed bgr8"),
    "png stored as rgb8": compressed(RGB, "rgb8; png compressed rgb8", ".png"),
    "png of a mosaic": compressed(mosaic("gbrg"), "bayer_gbrg8; png compressed ", ".png"),
    "mono8": image(GREY, "mono8", padding=2),
    "mono16": image(wide(GREY), "mono16"),
    "mono16 png": compressed(wide(GREY), "mono16; png compressed ", ".png"),
}


def frames_on(topic, picture, count=3):
    return [(topic, START + index / 30, picture) for index in range(count)]


def test_every_usual_encoding_gives_the_picture(tmp_path):
    bag = write_bag(tmp_path / "all", "mcap", [(f"/t{n}", START, each) for n, each in enumerate(ENCODINGS.values())])
    for number, name in enumerate(ENCODINGS):
        [capture] = read_bag(bag, f"/t{number}")
        expected = np.dstack([GREY] * 3) if "mono" in name else PICTURE
        assert cv2.absdiff(capture.frame.image, expected).mean() < 2.5, name
        assert capture.frame.image.flags.writeable, name


@pytest.mark.parametrize("kind", KINDS)
def test_a_bag_is_a_source_timed_by_its_header_stamps(pipeline, frame, tmp_path, kind):
    stamps = [START + offset for offset in (0, 0.03, 0.08, 0.1, 0.25)]
    bag = write_bag(tmp_path / "drive", kind, [("/camera", stamp, image(frame)) for stamp in stamps])
    results = list(pipeline.run(bag))
    assert [result.time for result in results] == pytest.approx(stamps, abs=1e-5, rel=0)
    assert accepted_labels(events_of(results)) == ["stop"]
    assert (expand(bag), frame_count(bag)) == ({str(bag): bag}, 5)


@pytest.mark.parametrize("stamp", [0, START])
def test_stamps_that_never_change_give_way_to_the_pace_of_recording(tmp_path, stamp):
    bag = write_bag(tmp_path / "drive", "mcap", [("/camera", stamp, image(PICTURE))] * 3)
    assert np.diff([capture.time for capture in read_bag(bag, None)]) == pytest.approx([0.1, 0.1], abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_each_camera_is_a_source_unless_one_is_named(pipeline, tmp_path, caplog, kind):
    depth = image(np.ones((8, 8), np.float32), "32FC1")
    messages = frames_on("/front", image(PICTURE)) + frames_on("/rear/jpeg", compressed(PICTURE), 2)
    bag = write_bag(tmp_path / "drive", kind, messages + frames_on("/depth", depth))
    sources = expand(bag)
    assert {name: frame_count(each) for name, each in sources.items()} == {f"{bag}:/front": 3, f"{bag}:/rear/jpeg": 2}
    assert "/depth" in caplog.text
    assert (
        sorted(result.source for result in pipeline.run(sources)) == [f"{bag}:/front"] * 3 + [f"{bag}:/rear/jpeg"] * 2
    )
    assert [result.source for result in pipeline.run(f"{bag}:rear/jpeg")] == [f"{bag}:rear/jpeg"] * 2
    with pytest.raises(DhnError, match=r"no pictures on /side; name one of /depth, /front, /rear/jpeg"):
        list(pipeline.run(f"{bag}:/side"))
    with pytest.raises(DhnError, match="distances"):
        list(pipeline.run(f"{bag}:/depth"))


@pytest.mark.parametrize(
    ("kind", "compression"),
    [
        ("ros1", [rosbag1.Writer.CompressionFormat.LZ4]),
        ("mcap", [rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD]),
        ("sqlite", [rosbag2.CompressionMode.FILE, rosbag2.CompressionFormat.ZSTD]),
    ],
)
def test_compressed_bags_are_read(tmp_path, kind, compression):
    bag = write_bag(tmp_path / "drive", kind, frames_on("/camera", image(PICTURE)), compression)
    assert [np.array_equal(capture.frame.image, PICTURE) for capture in read_bag(bag, None)] == [True] * 3


@pytest.mark.parametrize("kind", ["mcap", "sqlite"])
def test_a_ros2_bag_is_read_by_any_of_its_names_and_without_its_metadata(pipeline, tmp_path, kind):
    written = write_bag(tmp_path / "drive_0", kind, frames_on("/camera", image(PICTURE)))
    bag = written.rename(tmp_path / "größe #1: 100%25?")
    [part] = bag.glob("drive_0.*")
    for name in (f"{bag}/", part, bag / "metadata.yaml", f"{bag}/:/camera"):
        assert len(list(pipeline.run(name))) == 3
    (bag / "metadata.yaml").unlink()
    part.copy(part.with_stem("drive_1"))
    assert len(list(pipeline.run(bag))) == frame_count(bag) == 6


@pytest.mark.parametrize("zeros", [0, 4096])
def test_an_mcap_file_that_a_power_cut_ended_is_read_as_far_as_it_goes(pipeline, frame, tmp_path, zeros):
    [path] = write_bag(tmp_path / "drive", "mcap", frames_on("/camera", image(frame), 12)).glob("*.mcap")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 5] + bytes(zeros))
    for name in (path, path.parent):
        results = []
        with pytest.raises(DhnError, match="is cut off: 6 messages"):
            results.extend(pipeline.run(name))
        assert accepted_labels(events_of(results)) == ["stop"]


def test_messages_that_damage_has_wiped_out_are_missed(tmp_path):
    [path] = write_bag(tmp_path / "drive", "mcap", frames_on("/camera", image(PICTURE))).glob("*.mcap")
    data = bytearray(path.read_bytes())
    start = data.rindex(PICTURE.tobytes())
    data[start - 40 : start] = b"\xff" * 40
    path.write_bytes(data)
    with pytest.raises(DhnError, match="is damaged: 2 messages"):
        list(read_bag(path, None))


def test_a_folder_of_frames_with_other_metadata_is_no_bag(pipeline, tmp_path):
    (tmp_path / "metadata.yaml").write_text("camera: front")
    cv2.imwrite(str(tmp_path / "1.png"), PICTURE)
    assert len(list(pipeline.run(tmp_path))) == 1


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (image(PICTURE, height=65), "do not hold 96x65"),
        (image(PICTURE, step=96), "rows of 96"),
        (image(PICTURE, "hsv8"), "'hsv8' is not supported"),
        (image(PICTURE, width=0), "empty"),
        (image(PICTURE, width=100_000), "above the limit"),
        (image(PICTURE[:, :5, :2], "yuyv"), "not possible in yuyv"),
        ((ENCODINGS["jpeg"][0], {"format": "jpeg", "data": ENCODINGS["jpeg"][1]["data"][:900]}), "not a whole JPEG"),
    ],
)
def test_a_bad_message_is_named_after_the_rest_are_read(pipeline, tmp_path, bad, cause):
    good = ENCODINGS["jpeg" if "format" in bad[1] else "bgr8"]
    bag = write_bag(
        tmp_path / "drive", "mcap", [("/camera", START + n, each) for n, each in enumerate((good, bad, good))]
    )
    results = []
    with pytest.raises(DhnError, match=f"1 of 3 pictures.*{cause}"):
        results.extend(pipeline.run(bag))
    assert len(results) == 2


@pytest.mark.parametrize("content", [b"", b"not a bag\n" * 500])
@pytest.mark.parametrize("name", ["a.bag", "a.mcap", "a.db3"])
def test_a_file_that_is_no_bag_gets_one_line(pipeline, tmp_path, name, content):
    (path := tmp_path / name).write_bytes(content)
    assert (expand(path), frame_count(path)) == ({str(path): path}, None)
    with pytest.raises(DhnError, match=r"^cannot open the bag .*; copy it again.*\Z"):
        list(pipeline.run(path))


def test_other_topics_are_offered_but_are_no_source(pipeline, tmp_path):
    warmth = ("sensor_msgs/msg/Temperature", {"temperature": 21.5, "variance": 0.0})
    bag = write_bag(tmp_path / "drive", "ros1", frames_on("/air", warmth, 2))
    with open_bag(bag) as opened:
        assert opened.topics(warmth[0]) == {"/air": 2}
        assert [message.temperature for _, message in opened.messages("/air")] == [21.5] * 2
    with pytest.raises(DhnError, match="holds no Image"):
        list(pipeline.run(bag))


def test_without_the_extra_the_error_names_it(pipeline, tmp_path, monkeypatch):
    bag = write_bag(tmp_path / "drive", "mcap", frames_on("/camera", image(PICTURE)))
    monkeypatch.setitem(sys.modules, "rosbags", None)
    with pytest.raises(DhnError, match=r"pip install \".\[ros\]\""):
        list(pipeline.run(bag))
