"""How fast the review page is with 100,000 items, in headless Chromium.

python benchmarks/review_page.py
"""

import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import dhn_edge
from dhn_edge.review.store import ReviewStore
from dhn_training.synthesis.drawing.other_signs import MADE_UP
from dhn_training.synthesis.drawing.road import Post, Road

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from review_page import chromium, served_by_the_command

ITEMS = 100_000
TRIES = 5
_COPY = """
INSERT INTO items SELECT items.id || '-' || value, captured_at, time, source, model, predicted, candidates, reasons,
    usefulness * abs(random() % 1000) / 2000.0, appearance, NULL, NULL FROM items, json_each(:copies);
INSERT INTO crops SELECT item || '-' || value, rank, box, png FROM crops, json_each(:copies) WHERE rank = 0
"""
_SAYS = "document.getElementById('{}').textContent.includes('{}')".format
_PICTURES_SHOWN = """document.querySelector('.card') && [...document.querySelectorAll('.card img')]
    .every((picture) => picture.naturalWidth || picture.getBoundingClientRect().top > innerHeight)"""


def record(folder):
    """Real items from drawn drives, and then less useful copies of them."""
    unknown = [drawing for _, drawing in MADE_UP.values()]
    with dhn_edge.Pipeline(review_dir=folder, review_options=dhn_edge.ReviewOptions(1e5, 1)) as pipeline:
        for seed in range(50):
            road = Road([Post([unknown[seed % len(unknown)]], ahead=12)], (960, 540), seed)
            list(pipeline.run({"drive.mp4": list(road.frames(0.3, fps=20))}))
    with closing(ReviewStore(folder)) as store:
        copies = ITEMS // store.sql.execute("SELECT count(*) FROM items").fetchone()[0]
        for statement in _COPY.split(";"):
            store.sql.execute(statement, {"copies": str(list(range(copies)))})


def timed(page, condition, action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    page.wait_for_function(f"() => {condition}", polling=20)
    return 1000 * (time.perf_counter() - started)


def one_visit(browser, folder):
    """Milliseconds for each step. Server and tab are new, so neither has anything cached."""
    with served_by_the_command(folder) as address, browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{address}static/icon.svg")  # the browser starts the tab's process
        steps = {
            "first screen, with its pictures and counts": timed(
                page, f"{_PICTURES_SHOWN} && {_SAYS('counts', 'to label')}", page.goto, address
            )
        }
        page.wait_for_function(f"() => {_SAYS('detail', 'Origin')}")
        steps["a label, until it is saved"] = timed(page, _SAYS("message", "labelled"), page.keyboard.press, "x")
        steps["look-alikes in the whole store"] = timed(page, _PICTURES_SHOWN, page.keyboard.press, "l")
        return steps


def measure(folder):
    with chromium() as browser:
        visits = [one_visit(browser, folder) for _ in range(TRIES)]
    for step in visits[0]:
        times = [visit[step] for visit in visits]
        print(f"{step}: median {statistics.median(times):.0f} ms, from {min(times):.0f} to {max(times):.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch))
        measure(Path(scratch))
