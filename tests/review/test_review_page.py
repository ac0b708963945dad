import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from dhn_edge.review.server import create_app
from dhn_edge.review.store import ReviewStore
from dhn_training.synthesis.drawing import plates
from dhn_training.synthesis.drawing.road import Post, Road
from helpers import SCRIPTS, command, item_of, program, records, write_video

AWKWARD_NAME = "<b>/../=1+1"


@pytest.fixture
def store(tmp_path):
    filled = ReviewStore(tmp_path, create=True)
    filled.prepare("model", ["stop", "yield", "roundabout"], None)
    for seed in range(3):
        filled.add(item_of("stop", seed))
        filled.add(item_of("yield", seed, reasons=("blurred",)))
    return filled


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_origins_and_host_names_are_refused(store, headers):
    client = create_app(store.path.parent).test_client()
    item = client.get("/api/items").json[0]["id"]
    assert client.get("/api/items", headers=headers).status_code == 403
    assert client.post("/api/label", json={"items": [item], "label": "x"}, headers=headers).status_code == 403
    assert store.labelled() == []


@pytest.mark.parametrize(
    "body", [[], {"items": "x", "label": "a"}, {"items": [1], "label": "a"}, {"items": [], "label": " "}]
)
def test_malformed_requests_are_refused(store, body):
    assert create_app(store.path.parent).test_client().post("/api/label", json=body).status_code == 400


@contextmanager
def review_page(folder):
    """The page of a real `dhn-edge review` in headless Chromium. It may load nothing else, and raise no error."""
    browser_path, problems = program("chromium"), []
    line = [SCRIPTS / "dhn-edge", "review", folder, "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            address = server.stdout.readline().strip()
            page = playwright.chromium.launch(executable_path=browser_path).new_page()
            page.on("pageerror", problems.append)
            page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
            page.goto(address)
            expect.set_options(timeout=20_000)
            yield page
        finally:
            server.terminate()
    assert problems == []


def name_selection(page, name):
    page.keyboard.press("n")
    page.keyboard.type(name)
    page.keyboard.press("Enter")


@pytest.mark.slow
def test_the_keys_label_and_undo(store):
    def labels():
        return sorted(row["label"] for row in store.labelled())

    with review_page(store.path.parent) as page:
        cards, counts = page.locator(".card"), page.locator("#counts")
        expect(cards).to_have_count(6)
        expect(page.locator("#detail")).to_contain_text("LBP confidence")
        for key in ("c", "2", "x"):
            page.keyboard.press(key)
        expect(counts).to_contain_text("3 labelled")
        assert labels() == ["not_a_sign", "roundabout", "stop"]
        page.keyboard.press("u")
        expect(cards).to_have_count(4)

        page.select_option("#reason", "blurred")
        expect(cards).to_have_count(3)
        page.keyboard.press("g")
        name_selection(page, AWKWARD_NAME)
        expect(counts).to_contain_text("5 labelled")
        assert labels() == [AWKWARD_NAME] * 3 + ["roundabout", "stop"]

        store.add(item_of("yield", 9, reasons=("blurred",)))  # as a run would, meanwhile
        expect(cards).to_have_count(1)
        page.select_option("#state", "labelled")
        expect(cards.first).to_contain_text(AWKWARD_NAME)
        assert page.locator("b").count() == 0


def no_horns(canvas):
    plates.ring(canvas).at(scale=0.8).icon("\uf0a1", canvas.black)


@pytest.mark.slow
def test_a_flagged_sign_is_named_taught_and_then_accepted_in_another_clip(tmp_path):
    first = write_video(tmp_path / "first.mp4", Road([Post([no_horns], 24)], (960, 540), seed=1).frames(1.6))
    second = write_video(
        tmp_path / "second.mp4", Road([Post([no_horns], 22, aside=-3)], (960, 540), seed=5).frames(1.4)
    )
    [flagged] = records(
        command("dhn-edge", "run", first, "--review-dir", tmp_path / "review", "--jsonl", "-").stdout, "sign"
    )
    assert "unknown_sign" in flagged["reasons"]

    with review_page(tmp_path / "review") as page:
        expect(page.locator(".card")).to_have_count(1)
        name_selection(page, "no horns")
        expect(page.locator("#counts")).to_contain_text("1 labelled")

    taught = command("dhn-train", "teach", tmp_path / "review", "-o", tmp_path / "taught.onnx")
    assert taught.returncode == 0, taught.stdout + taught.stderr
    assert "no evidence for no horns" in taught.stdout
    assert "drawings only" in taught.stdout
    [sign] = records(
        command("dhn-edge", "run", second, "--model", tmp_path / "taught.onnx", "--jsonl", "-").stdout, "sign"
    )
    assert (sign["label"], sign["class_id"], sign["needs_review"]) == ("no horns", 49, False)
