"""No picture in a folder is passed over without a word."""

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from dhn_edge import DhnError
from dhn_edge.imaging.images import list_images, read_image
from helpers import python, write

RGB = np.kron(np.uint8([[[250, 20, 20], [20, 20, 250], [20, 250, 20]]]), np.ones((32, 32, 1), np.uint8))


def off_by(path, expected):
    return np.abs(read_image(path)[..., ::-1].astype(int) - expected).mean()


@pytest.mark.parametrize("name", ["a.HEIC", "named wrongly.jpg"])
def test_heic_is_read_upright(tmp_path, name):
    (exif := Image.Exif())[274] = 6
    pillow_heif.from_bytes("RGB", RGB.shape[1::-1], RGB.tobytes()).save(tmp_path / name, exif=exif.tobytes())
    assert off_by(*list_images(tmp_path), np.rot90(RGB, -1)) < 6
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-60])
    with pytest.raises(DhnError, match="not a readable image"):
        read_image(tmp_path / name)


@pytest.mark.parametrize("suffix", [".avif", ".gif", ".jfif", ".jp2", ".tga"])
def test_other_formats_are_read(tmp_path, suffix):
    Image.fromarray(RGB).save(tmp_path / f"a{suffix}")
    assert off_by(*list_images(tmp_path), RGB) < 6


def test_a_tag_of_an_odd_type_does_not_keep_a_picture_from_being_turned(tmp_path):
    (exif := Image.Exif()).update({274: 6, 271: "72"})
    as_resolution = exif.tobytes().replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02")
    assert as_resolution != exif.tobytes()
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=as_resolution)
    assert off_by(tmp_path / "a.jpg", np.rot90(RGB, -1)) < 6


def test_pictures_that_cannot_be_read_are_counted_once(tmp_path, caplog):
    for name in ("10.png", "2.png", "no suffix"):
        Image.fromarray(RGB).save(tmp_path / name, "PNG")
    for name in ("2.CR3", "3.CR3", "4.jxl", "5.svg", "notes.txt", "README", ".hidden.dng"):
        write(tmp_path / name, "?")
    for _ in range(2):
        assert [path.name for path in list_images(tmp_path)] == ["2.png", "10.png"]
    [message] = caplog.messages
    assert message.startswith("4 of the 6 pictures")


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    write(tmp_path / "elsewhere/1.png", "")
    (tmp_path / "set").mkdir()
    (tmp_path / "set/day").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "set")
    assert list_images(tmp_path / "set", recursive=True) == [tmp_path / "set/day/1.png"]


def test_their_libraries_are_not_imported_at_the_start():
    done = python("import sys, dhn_edge.cli.app; print({'natsort', 'pillow_heif'} & set(sys.modules))")
    assert done.stdout.strip() == "set()", done.stderr
