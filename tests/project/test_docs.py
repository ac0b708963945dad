"""The manual's examples run as they are written, and its links lead somewhere."""

import re
import shlex

import pytest

from helpers import ROOT, command, python, records, road, write_video, write_yolo

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = [shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines()]
    return [line for line in lines if line and line[0].startswith("dhn-")]


def words_but_numbers(text):
    return sorted(re.findall(r"[A-Za-z]\w+", text))


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples(page):
    [example] = blocks(page, "python")
    done = python(example, cwd=ROOT)
    assert "speed_limit" in done.stdout, done.stderr


@pytest.mark.slow
def test_the_readmes_commands(tmp_path):
    done = command("/bin/bash", "samples/run.sh", cwd=ROOT)
    assert words_but_numbers(done.stdout) == words_but_numbers(blocks("README.md", "text")[0]), done.stderr
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    (tmp_path / "model.ckpt").symlink_to(ROOT / "dhn_edge/models/finder.ckpt")
    without_a_camera = [line for line in commands("README.md") if "--camera" not in line]
    assert without_a_camera
    for line in without_a_camera:
        done = command(*line, cwd=tmp_path)
        assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_the_walk_from_photographs_to_a_camera(tmp_path):
    frames = [road(("stop", "keep_left")[seed % 2], ahead=7 + seed % 9, seed=seed).frame(0) for seed in range(30)]
    scenes = [(picture, [(seed % 2, boxes[0])]) for seed, (picture, boxes) in enumerate(frames)]
    write_yolo(tmp_path / "photos", scenes[:24], names=("Halt", "links vorbei"))
    write_yolo(tmp_path / "photos", scenes[24:], "images/val", "labels/val", names=("Halt", "links vorbei"))
    clip = write_video(tmp_path / "drive.mp4", [road("keep_left", seed=99).frame(step / 30)[0] for step in range(10)])
    shorter = {"fit": ("--epochs", 8, "--batch", 48), "finder": ("--epochs", 1)}
    for line in commands("docs/own-signs.md"):
        line = shlex.split(shlex.join(line).replace("--camera 0 --show", f"{clip} --jsonl -"))
        done = command(*line, *shorter.get(line[1], ()), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert [(sign["label"], sign["needs_review"]) for sign in records(done.stdout, "sign")] == [("links vorbei", False)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    for file, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], heading
