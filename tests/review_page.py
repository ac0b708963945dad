"""The review page in headless Chromium."""

import logging
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from dhn_edge.review.server import create_app
from helpers import SCRIPTS, item_of, program

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
_PATIENCE = 90_000  # milliseconds, for a busy machine
_drawn_item = cache(item_of)


def add(store, label, count=1, **fields):
    """Items that show one drawn sign. Returns their ids."""
    return [store.add(replace(_drawn_item(label), **fields)) for _ in range(count)]


@contextmanager
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        expect.set_options(timeout=_PATIENCE)
        yield browser


@contextmanager
def served(folder):
    """The address of the page, from a server in this process."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    app = create_app(folder)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}/"
    finally:
        server.shutdown()
        thread.join()
        app.config["TEACHING"].stop()


@contextmanager
def served_by_the_command(folder, *options):
    line = [SCRIPTS / "dhn-edge", "review", folder, "--port", "0", *options]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@contextmanager
def tab(browser, address, **device):
    """The page, once it has loaded. It may load nothing from elsewhere, and raise no error."""
    problems = []
    with browser.new_context(**device) as context:
        context.set_default_timeout(_PATIENCE)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        page.goto(address)
        expect(page.locator("#counts")).to_contain_text("to label")
        expect(page.locator(".card, #empty:visible").first).to_be_visible()
        yield page
    assert problems == []


def button(page, name):
    return page.get_by_role("button", name=name)


def expect_labelled(page, count):
    expect(page.locator("#counts")).to_contain_text(f", {count} labelled")


def type_name(page, name):
    page.keyboard.press("n")
    page.keyboard.type(name)
    page.keyboard.press("Enter")
    expect(page.locator("#naming")).to_be_hidden()


def labels(store):
    return sorted(row["label"] for row in store.labelled())
