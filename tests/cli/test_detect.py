from PIL import Image

from helpers import assert_one_line_error, command, records, road, save


def test_each_photograph_gets_its_signs_and_a_marked_copy(tmp_path):
    for name, stack in (("a/1.png", ["stop"]), ("b/1.png", ["children", "speed_limit_30"]), ("b/2.bmp", [])):
        save(tmp_path / name, road(*stack).frame(0)[0])
    (tmp_path / "broken.jpg").write_text("broken")
    for _ in range(2):  # the second run must not read what the first wrote
        done = command("dhn-edge", "detect", ".", "--json", "--save", "marked", "--country", "GB", cwd=tmp_path)
        assert (done.returncode, done.stderr.count("broken.jpg is not")) == (1, 1)
        found = {record["path"]: {sign["label"]: sign for sign in record["signs"]} for record in records(done.stdout)}
        assert {path: sorted(signs) for path, signs in found.items()} == {
            "a/1.png": ["stop"],
            "b/1.png": ["children", "speed_limit_30"],
            "b/2.bmp": [],
        }
    assert found["b/1.png"]["speed_limit_30"]["unit"] == "mph"
    assert sorted(path.name for path in (tmp_path / "marked").iterdir()) == ["1-2.png", "1.png", "2.jpg"]
    x1, y1, _, _ = found["a/1.png"]["stop"]["box"]
    with Image.open(tmp_path / "marked/1.png") as marked:
        assert marked.getpixel((x1 - 1, y1 + 5)) == (60, 220, 90)


def test_a_marked_copy_never_replaces_its_photograph(tmp_path, frame):
    save(tmp_path / "1.png", frame)
    assert_one_line_error(command("dhn-edge", "detect", tmp_path, "--save", tmp_path), "another folder")


def test_classify_points_to_detect():
    assert "`detect`" in command("dhn-edge", "classify", "--help").stdout
