import shutil
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from dhn_edge.review.store import ReviewStore


@pytest.fixture
def store(tmp_path):
    with closing(ReviewStore(tmp_path / "store", create=True)) as opened:
        opened.sql.execute("PRAGMA synchronous = OFF")
        opened.prepare("model", ["stop", "yield", "roundabout"], None)
        yield opened


@pytest.fixture
def old_store(tmp_path):
    """As release 0.1 wrote it: seven drawn signs, of which six were labelled, in several spellings."""
    with closing(ReviewStore(shutil.copytree(Path(__file__).parent / "version_1", tmp_path / "old"))) as opened:
        yield opened


# Not for the session: Playwright keeps an event loop running, which other tests must not find.
@pytest.fixture(scope="module")
def browser():
    from review_page import chromium

    with chromium() as launched:
        yield launched


@pytest.fixture
def open_page(browser):
    from review_page import served, tab

    with ExitStack() as cleanup:

        def opened(store, **device):
            return cleanup.enter_context(tab(browser, cleanup.enter_context(served(store.path.parent)), **device))

        yield opened
