"""From labels to a better model, without leaving the page."""

import re
import shlex
import sys

import pytest
from playwright.sync_api import expect

from dhn_training.synthesis.drawing import plates
from dhn_training.synthesis.drawing.road import Post, Road
from helpers import assert_one_line_error, command, records, write_video
from review_page import add, button, expect_labelled, served_by_the_command, tab, type_name

pytestmark = pytest.mark.slow


def test_without_the_extra_the_page_gives_the_command(store, open_page, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightning", None)
    store.label(add(store, "stop"), "halt")
    store.prepare("own.onnx 0123456789ab", ["stop"], None)
    page = open_page(store)
    button(page, "Classes and teaching").click()
    expect(page.locator("#teach-own")).to_contain_text("own.onnx")
    expect(page.locator("#teach")).to_be_hidden()
    install, teach = page.locator("#teach-command").text_content().splitlines()
    assert "[train]" in install
    assert shlex.split(teach) == [
        "dhn-train",
        "teach",
        str(store.path.parent),
        "-o",
        f"{store.path.parent}/taught.onnx",
    ]


def test_teaching_can_be_stopped_and_a_refusal_is_shown(store, browser, tmp_path):
    store.label(add(store, "stop"), "halt")
    start = tmp_path / "broken model.ckpt"
    assert_one_line_error(command("dhn-edge", "review", store.path.parent, "--from", start), "--from")
    start.write_text("no checkpoint")
    with served_by_the_command(store.path.parent, "--from", start) as address, tab(browser, address) as page:
        button(page, "Go on to teaching").click()
        page.locator("#teach").click()
        button(page, "Stop").click()
        expect(page.locator("#teach-state")).to_have_text("Stopped.")
        page.locator("#teach").click()
        expect(page.locator("#teach-state")).to_have_text(re.compile("failed.*broken model.ckpt"), timeout=300_000)
    assert not list(store.path.parent.glob("taught.*"))


def rocket(canvas):
    plates.ring(canvas).at(scale=0.8).icon("\uf135", canvas.black)


def test_a_flagged_sign_is_named_taught_and_then_accepted_in_another_clip(browser, tmp_path, classifier):
    first = write_video(tmp_path / "first.mp4", Road([Post([rocket], 24)], (960, 540), seed=1).frames(1.6))
    second = write_video(tmp_path / "second.mp4", Road([Post([rocket], 22, aside=-3)], (960, 540), seed=5).frames(1.4))
    done = command("dhn-edge", "run", first, "--review-dir", tmp_path / "review", "--jsonl", "-")
    [flagged] = records(done.stdout, "sign")
    assert "unknown_sign" in flagged["reasons"]

    with served_by_the_command(tmp_path / "review") as address, tab(browser, address) as page:
        type_name(page, "no rockets")
        expect_labelled(page, 1)
        button(page, "Go on to teaching").click()
        page.locator("#teach").click()
        expect(page.locator("#teach-log")).to_be_visible(timeout=300_000)
        page.reload()
        button(page, "Classes and teaching").click()
        expect(page.locator("#teach-state")).to_have_text(re.compile("Done|failed"), timeout=1_200_000)
        row = page.locator("#teach-result").get_by_role("row").filter(has_text="no rockets")
        expect(row).to_contain_text("new")
        model = shlex.split(page.locator("#teach-result pre").text_content())[-1]

    [sign] = records(command("dhn-edge", "run", second, "--model", model, "--jsonl", "-").stdout, "sign")
    assert (sign["label"], sign["class_id"], sign["needs_review"]) == ("no rockets", len(classifier.labels), False)
