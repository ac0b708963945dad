"""Every item and class can be reached, and the page says where the work stands."""

import mimetypes

import pytest
from playwright.sync_api import expect

from helpers import item_of
from review_page import add, button, expect_labelled, labels

pytestmark = pytest.mark.slow

# WCAG's ratio for each visible piece of text, against the nearest background that is painted.
LEAST_CONTRAST = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const light = (colour) => channels(colour).slice(0, 3).map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return channels(colour)[3] === 0 ? behind(node.parentElement) : colour;
  };
  const texts = [...document.querySelectorAll("body *")].filter((node) => node.checkVisibility()
    && !node.closest(":disabled") && [...node.childNodes].some((child) => child.nodeValue?.trim()));
  return Math.min(...texts.map((node) => light(getComputedStyle(node).color) / light(behind(node)))
    .map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


def test_an_empty_store_says_how_to_fill_it_and_a_run_fills_the_open_page(store, open_page):
    page = open_page(store)
    expect(page.locator("#empty")).to_contain_text(f"--review-dir {store.path.parent}")
    add(store, "stop", 2, reasons=("blurred",))
    expect(page.locator(".card")).to_have_count(2)
    page.keyboard.press("ArrowRight")
    add(store, "yield", 3)  # more useful, and yet they must not push the current card away
    expect(page.locator(".card .name")).to_have_text(["stop"] * 2 + ["yield"] * 3)
    expect(page.locator(".card").nth(1)).to_have_attribute("aria-current", "true")
    expect(page.locator("#class option")).to_have_text(["Any", "stop (2)", "yield (3)"])
    page.keyboard.press("a")
    page.keyboard.press("c")
    expect(page.get_by_text("Every sign is labelled")).to_be_visible()


def test_items_that_arrive_or_leave_while_the_list_is_long_are_all_reached(store, open_page):
    add(store, "stop", 130, reasons=("blurred",))
    page = open_page(store)
    cards = page.locator(".card")
    page.keyboard.press("x")
    expect_labelled(page, 1)
    add(store, "yield", 85)
    expect(button(page, "Show 85 new")).to_be_visible()
    button(page, "Show more").click()
    expect(cards).to_have_count(214)
    expect(cards.filter(has_text="yield")).to_have_count(85)

    page.reload()
    expect(cards).to_have_count(120)
    expect_labelled(page, 1)
    add(store, "keep_left", reasons=("too_dark",))
    button(page, "Show 1 new").click()
    expect(cards.first).to_have_text("keep_leftToo dark")


def test_the_filters_match_what_the_cards_show(store, open_page):
    add(store, "stop", 2)
    add(store, "stop", reasons=("unknown_sign",))
    add(store, "yield", reasons=("no_colour_evidence",))
    page = open_page(store)
    page.select_option("#class", "stop")
    expect(page.locator(".card .name")).to_have_text(["stop", "stop"])
    page.select_option("#class", "")
    page.select_option("#reason", label="No colour")
    expect(page.locator(".card")).to_have_text(["yieldNo colour"])


def test_look_alikes_stop_at_other_signs_and_there_is_a_way_back(store, open_page):
    for seed in range(3):
        store.add(item_of("keep_right", seed))
        for label in ("keep_left", "ahead_only", "no_entry"):
            store.add(item_of(label, seed, reasons=("blurred",)))
    page = open_page(store)
    names = page.locator(".card .name")
    for way_back in (button(page, "Back").click, page.go_back, lambda: page.keyboard.press("Escape")):
        button(page, "Look-alikes").click()
        expect(names).to_have_text(["keep_right"] * 3)
        way_back()
        expect(names).to_have_count(12)
    page.keyboard.press("l")
    expect(names).to_have_count(3)
    page.keyboard.press("a")
    page.keyboard.press("x")
    button(page, "Back").click()
    expect(names).to_have_count(9)


def test_the_classes_are_counted_and_spellings_are_merged_on_request(old_store, open_page):
    before = labels(old_store)
    page = open_page(old_store)
    button(page, "See them").click()
    offers = page.locator("#merges li")
    expect(offers).to_have_count(3)
    assert labels(old_store) == before
    for left in (2, 1, 0):
        offers.first.get_by_role("button").click()
        expect(offers).to_have_count(left)
    assert labels(old_store) == ["labels.csv", *["no parking"] * 3, "not_a_sign", "stop"]
    button(page, "Undo").click()
    expect(offers).to_have_count(1)

    row = page.get_by_role("row").filter(has_text="no parking")
    expect(row).to_contain_text("2 more would help")
    old_store.label(add(old_store, "no_entry", 2), "no parking")
    expect(row.get_by_role("cell").nth(3)).to_have_text("Enough")
    row.get_by_role("button", name="Rename").click()
    page.keyboard.type("my zone")
    page.keyboard.press("Enter")
    page.get_by_role("row").filter(has_text="my zone").get_by_role("button", name="5").click()
    expect(page.locator(".card .name")).to_have_text(["my zone"] * 5)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_can_be_read(old_store, open_page, scheme):
    old_store.prepare("model", ["stop"], quota=1)
    page = open_page(old_store, color_scheme=scheme)
    expect(page.locator("#full")).to_contain_text("--review-quota")
    expect(page.locator("#detail")).to_contain_text("Origin")
    assert page.evaluate(LEAST_CONTRAST) >= 4.5
    button(page, "Classes and teaching").click()
    expect(page.locator("#teach-command")).to_contain_text("dhn-train")
    assert page.evaluate(LEAST_CONTRAST) >= 4.5


def test_the_page_runs_where_the_system_takes_scripts_for_plain_text(store, open_page, monkeypatch):
    for guess in ("guess_type", "guess_file_type"):
        monkeypatch.setattr(mimetypes, guess, lambda *_, **__: ("text/plain", None))
    add(store, "stop")
    expect(open_page(store).locator("#grid")).to_have_css("display", "grid")
