"""How fast the review page is with 100,000 items, in headless Chromium. With a path, also saves a screenshot.

python benchmarks/review_page.py [SCREENSHOT.png]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import dhn_edge
from dhn_edge.review.store import ReviewStore
from dhn_training.synthesis.drawing.drawn_set import pick_family
from dhn_training.synthesis.drawing.other_signs import NEAR_MISSES
from dhn_training.synthesis.drawing.road import Post, Road

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from test_review_page import review_page

ITEMS = 100_000
_COPY = """
INSERT INTO items SELECT items.id || '-' || value, captured_at, time, source, model, predicted, candidates, reasons,
    usefulness * abs(random() % 1000) / 2000.0, appearance, NULL, NULL FROM items, json_each(:copies);
INSERT INTO crops SELECT item || '-' || value, rank, box, png FROM crops, json_each(:copies) WHERE rank = 0
"""


def record(folder):
    """Real items from drawn drives, and then less useful copies of them."""
    rng = np.random.default_rng(3)
    with dhn_edge.Pipeline(review_dir=folder) as pipeline:
        for seed in range(70):
            road = Road([Post([pick_family(NEAR_MISSES, rng)], ahead=12)], (960, 540), seed)
            list(pipeline.run({"drive.mp4": list(road.frames(0.3, fps=20))}))
    store = ReviewStore(folder)
    copies = ITEMS // store.sql.execute("SELECT count(*) FROM items").fetchone()[0]
    for statement in _COPY.split(";"):
        store.sql.execute(statement, {"copies": str(list(range(copies)))})


def timed(name, action, page, condition):
    started = time.perf_counter()
    action()
    page.wait_for_function(f"() => {condition}")
    print(f"{name}: {1000 * (time.perf_counter() - started):.0f} ms")


def main(screenshot=None):
    with tempfile.TemporaryDirectory() as folder:
        record(Path(folder))
        with review_page(folder) as page:
            shown = (
                "[...document.querySelectorAll('.card img')].slice(0, 40).filter((i) => i.naturalWidth).length == 40"
            )
            says = "document.getElementById('{}').textContent.includes('{}')".format
            page.wait_for_function(f"() => {shown}")
            timed("first screen, with its pictures", page.reload, page, f"{shown} && {says('counts', 'to label')}")
            print(page.locator("#counts").text_content())
            if screenshot:
                page.wait_for_load_state("networkidle")
                page.screenshot(path=screenshot)
            timed("a label, until it is saved", lambda: page.keyboard.press("x"), page, says("message", "1 labelled"))


if __name__ == "__main__":
    main(*sys.argv[1:])
