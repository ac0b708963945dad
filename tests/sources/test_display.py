"""A video gives the picture that a player shows."""

import cv2
import numpy as np
import pytest

from dhn_edge.sources.video import read_video
from helpers import ffmpeg

COLORS = np.array([[(30, 30, 200), (160, 70, 10)], [(40, 190, 220), (235, 235, 235)]], np.uint8)
PICTURE = COLORS.repeat(48, axis=0).repeat(64, axis=1)


@pytest.fixture
def picture(tmp_path):
    cv2.imwrite(str(tmp_path / "picture.png"), PICTURE)
    return tmp_path / "picture.png"


def assert_shows(path, expected=PICTURE):
    [capture] = read_video(str(path))
    assert capture.frame.image.shape == expected.shape
    assert cv2.absdiff(capture.frame.image, expected).mean() < 6


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize(("cos", "sin"), [(1, 0), (0, 1), (-1, 0), (0, -1)])
def test_all_eight_orientations(picture, tmp_path, cos, sin, mirror):
    ffmpeg("-i", picture, tmp_path / "plain.mp4")
    data = bytearray((tmp_path / "plain.mp4").read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = b"".join(
        (value << 16).to_bytes(4, "big", signed=True) for value in (mirror * cos, mirror * sin, 0, -sin, cos)
    )
    (tmp_path / "tagged.mp4").write_bytes(data)
    # ffmpeg's own player is the judge of which way up the tagged file is.
    ffmpeg("-i", tmp_path / "tagged.mp4", tmp_path / "upright.png")
    upright = cv2.imread(str(tmp_path / "upright.png"))
    is_unchanged = upright.shape == PICTURE.shape and cv2.absdiff(upright, PICTURE).mean() < 6
    assert is_unchanged == ((cos, mirror) == (1, 1))
    assert_shows(tmp_path / "tagged.mp4", upright)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("stored", ["64:96", "128:48"])
def test_pixels_that_are_not_square(picture, tmp_path, name, stored):
    ffmpeg("-i", picture, "-vf", f"scale={stored},setdar=4/3", "-c:v", "libx264", tmp_path / name)
    assert_shows(tmp_path / name)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_the_default_track_is_read_though_another_is_first_and_larger(picture, tmp_path, name):
    rear = ["-f", "lavfi", "-i", "color=s=256x192:d=0.04"]
    marks = ["-disposition:v:0", 0, "-disposition:v:1", "default"]
    ffmpeg(*rear, "-i", picture, "-map", 0, "-map", 1, *marks, tmp_path / name)
    assert_shows(tmp_path / name)


def test_tags_that_are_not_utf8(picture, tmp_path):
    ffmpeg("-i", picture, "-metadata", "title=Fahrt Xber Land", "-metadata:s:v", "title=Xber", tmp_path / "a.mkv")
    (tmp_path / "a.mkv").write_bytes((tmp_path / "a.mkv").read_bytes().replace(b"Xber", b"\xfcber"))
    assert_shows(tmp_path / "a.mkv")


@pytest.mark.parametrize("curve", ["arib-std-b67", "smpte2084"])
def test_hdr_is_shown_in_its_true_colours(picture, tmp_path, curve):
    convert = f"format=gbrp,zscale=tin=709:pin=709:min=gbr:rin=full:p=2020:m=2020_ncl:r=tv:npl=203:t={curve}"
    tags = ["-color_trc", curve, "-color_primaries", "bt2020", "-colorspace", "bt2020nc"]
    ffmpeg("-i", picture, "-vf", f"{convert},format=yuv420p10", *tags, tmp_path / "phone.mov")
    assert_shows(tmp_path / "phone.mov")
