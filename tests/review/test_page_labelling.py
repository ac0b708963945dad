"""A label goes on just the signs that a person chose, and stays there."""

import time

import pytest
from playwright.sync_api import expect

from review_page import PHONE, add, button, expect_labelled, labels, type_name

pytestmark = pytest.mark.slow
AWKWARD_NAME = "<b>/../=1+1"
UNKNOWN = {"reasons": ("unknown_sign",), "candidates": (("yield", 0.0), ("other_sign", 0.997), ("stop", 0.0))}


def ids_of(cards):
    return cards.evaluate_all("cards => cards.map((card) => card.id)")


def test_the_keys_label_and_undo(store, open_page):
    add(store, "stop", 3)
    add(store, "yield", 3, reasons=("blurred",))
    page = open_page(store)
    cards = page.locator(".card")
    expect(page.locator("#detail")).to_contain_text("LBP confidence")
    page.wait_for_function("() => [...document.querySelectorAll('main img[src]')].every((each) => each.naturalWidth)")
    for key in ("c", "2", "x"):
        page.keyboard.press(key)
    expect_labelled(page, 3)
    assert labels(store) == ["not_a_sign", "roundabout", "stop"]
    page.keyboard.press("u")
    expect(cards).to_have_count(4)

    page.keyboard.press("ArrowRight")
    page.keyboard.press("g")
    type_name(page, AWKWARD_NAME)
    expect_labelled(page, 5)
    assert labels(store) == [AWKWARD_NAME] * 3 + ["roundabout", "stop"]
    button(page, "Labelled").click()
    expect(cards.first).to_contain_text(AWKWARD_NAME)
    assert page.locator("b").count() == 0
    page.reload()
    expect(cards).to_have_count(1)
    page.keyboard.press("u")
    expect(cards).to_have_count(4)


def test_a_correction_survives_confirm_and_an_older_label_can_be_removed(store, open_page):
    first, second = add(store, "stop", 2)
    store.label([first], "roundabout")
    store.label([second], "yield")
    page = open_page(store)
    button(page, "Labelled").click()
    expect(page.locator(".card")).to_have_count(2)
    expect(button(page, "Confirm")).to_be_disabled()
    page.keyboard.press("c")
    expect(page.locator("#message")).to_contain_text("has a label already")
    assert labels(store) == ["roundabout", "yield"]
    button(page, "Remove label").click()
    expect_labelled(page, 1)
    assert labels(store) == ["yield"]
    button(page, "Undo").click()
    expect_labelled(page, 2)
    assert labels(store) == ["roundabout", "yield"]


def test_just_the_ticked_cards_are_labelled_and_the_list_stays_where_it_was(store, open_page):
    add(store, "stop", 90)
    page = open_page(store)
    cards, items = page.locator(".card"), page.locator("#items")
    cards.nth(60).click(modifiers=["Control"])
    cards.nth(62).get_by_role("checkbox").click()
    cards.nth(64).click(modifiers=["Shift"])
    ticked = ids_of(page.locator(".card:has(:checked)"))
    assert ticked == [ids_of(cards)[index] for index in (60, 62, 63, 64)]
    top = items.evaluate("list => list.scrollTop")
    assert top > 0
    order = ids_of(cards)
    page.keyboard.press("x")
    expect_labelled(page, 4)
    assert {row["id"] for row in store.labelled()} == set(ticked)
    assert items.evaluate("list => list.scrollTop") == top
    page.keyboard.press("u")
    expect_labelled(page, 0)
    assert (ids_of(cards), items.evaluate("list => list.scrollTop")) == (order, top)

    store.label(order, "stop")
    button(page, "Labelled").click()
    cards.nth(60).click()
    top = items.evaluate("list => list.scrollTop")
    page.keyboard.press("x")
    expect(page.locator("#message")).to_have_text("1 sign labelled not_a_sign.")
    assert items.evaluate("list => list.scrollTop") == top > 0


def test_a_double_click_or_a_held_key_is_one_action(store, open_page):
    add(store, "stop", 12)
    page = open_page(store)

    def hold(key):
        for _ in range(5):
            page.keyboard.down(key)
        page.keyboard.up(key)

    button(page, "Confirm").dblclick()
    button(page, "roundabout").dblclick()
    hold("x")
    button(page, "Other sign").focus()
    hold("Enter")
    hold("n")
    expect(page.locator("#name")).to_have_value("")
    page.keyboard.type("my last")
    hold("Enter")
    expect(page.locator("#message")).to_contain_text("labelled my last")
    assert labels(store) == ["my last", "not_a_sign", "other_sign", "roundabout", "stop"]
    hold("u")
    expect_labelled(page, 4)
    expect(page.locator(".card")).to_have_count(8)


def test_a_name_in_any_spelling_is_the_existing_class(store, open_page):
    add(store, "stop", 6)
    page = open_page(store)
    for name in ("my zone", "My Zone", "my_zone", "Stop", "Not a sign"):
        type_name(page, name)
    expect_labelled(page, 5)
    assert labels(store) == ["my zone"] * 3 + ["not_a_sign", "stop"]


def test_a_class_is_found_among_hundreds_and_naming_can_be_cancelled(store, open_page):
    store.prepare("big", [*(f"filler_{number}" for number in range(700)), "lorry_wash_ahead", "stop"], None)
    add(store, "stop", 3)
    page = open_page(store)
    button(page, "Name").click()
    page.keyboard.type("stop")
    button(page, "Cancel").click()
    type_name(page, "ahe was")
    page.keyboard.press("n")
    page.keyboard.type("lorry wash")
    page.keyboard.press("Enter")
    expect(page.locator("#naming-hint")).to_contain_text("Choose from the list")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(
        ["lorry_wash_ahead1 labelled", "New class “lorry wash”"]
    )
    page.get_by_role("option", name="New class").click()
    expect_labelled(page, 2)
    assert labels(store) == ["lorry wash", "lorry_wash_ahead"]


def test_two_tabs_tell_of_a_clash_and_each_undoes_its_own(store, open_page):
    add(store, "stop", 3)
    one, other = open_page(store), open_page(store)
    one.keyboard.press("2")
    expect_labelled(one, 1)
    other.keyboard.press("x")
    expect(other.locator("#message")).to_contain_text("changed elsewhere meanwhile, to roundabout")
    assert labels(store) == ["roundabout"]
    other.keyboard.press("c")
    expect_labelled(other, 2)
    one.keyboard.press("u")
    expect(one.locator("#message")).to_have_text("1 sign put back.")
    assert labels(store) == ["stop"]

    one.keyboard.press("2")
    expect(one.locator("#message")).to_have_text("1 sign labelled roundabout.")
    other.locator(".card", has_text="Changed elsewhere").click()
    other.keyboard.press("x")
    expect(other.locator("#message")).to_have_text("1 sign labelled not_a_sign.")
    one.keyboard.press("u")
    expect(one.locator("#message")).to_contain_text("changed elsewhere meanwhile, to not_a_sign")
    assert labels(store) == ["not_a_sign", "stop"]


def test_a_failure_is_shown_only_while_it_holds(store, open_page):
    add(store, "stop", 2)
    page = open_page(store)
    page.route("**/api/**", lambda route: route.abort())  # going offline may take effect after the key
    page.keyboard.press("c")
    expect(page.locator("#message")).to_contain_text("Nothing was saved")
    expect(page.locator("#offline")).to_be_visible()
    expect(page.locator(".card")).to_have_count(2)
    page.unroute("**/api/**")
    expect(page.locator("#message")).to_contain_text("answers again")
    expect(page.locator("#offline")).to_be_hidden()
    assert labels(store) == []


def test_an_unknown_sign_has_nothing_to_confirm_but_a_class_just_made_is_offered(store, open_page):
    add(store, "keep_left", 2, **UNKNOWN)
    page = open_page(store)
    expect(page.locator(".card").first).to_have_text("?Unknown sign")
    expect(button(page, "Confirm")).to_be_disabled()
    page.keyboard.press("c")
    expect(page.locator("#message")).to_contain_text("no name")
    expect(page.locator("#evidence")).to_contain_text("drive.mp4")
    expect(page.locator(".candidate")).to_have_count(0)
    type_name(page, "my arrow")
    expect(page.locator(".candidate")).to_have_text(["1my arrowlooks alike"])
    page.keyboard.press("1")
    expect_labelled(page, 2)
    assert labels(store) == ["my arrow"] * 2


def test_a_finger_does_it_all_on_a_phone(store, open_page):
    add(store, "stop", 8)
    page = open_page(store, **PHONE)
    cards = page.locator(".card")
    cards.nth(1).get_by_role("checkbox").tap()
    cards.nth(3).tap()
    ticked = ids_of(page.locator(".card:has(:checked)"))
    button(page, "Name").tap()
    page.get_by_role("listbox").get_by_role("option", name="yield").tap()
    expect_labelled(page, 2)
    assert {row["id"] for row in store.labelled()} == set(ticked)

    def tap(name):
        page.wait_for_timeout(400)  # or it may be the second half of a double tap
        expect(button(page, name)).to_be_in_viewport()
        assert button(page, name).bounding_box()["height"] >= 44
        button(page, name).tap()

    box, screen, now = button(page, "Not a sign").bounding_box(), page.context.new_cdp_session(page), time.time()
    for index, kind in enumerate(["touchStart", "touchEnd"] * 2):
        points = [{"x": box["x"] + 30, "y": box["y"] + 20}] * (kind == "touchStart")
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points, "timestamp": now + index * 0.06})
    tap("Details")
    expect(page.get_by_text("LBP confidence")).to_be_visible()
    tap("Close")
    tap("roundabout")
    expect(page.locator("#message")).to_contain_text("labelled roundabout")
    assert labels(store) == ["not_a_sign", "roundabout", "yield", "yield"]

    for name in ("Look-alikes", "Back", "Select all", "Select none", "Undo", "Labelled", "Remove label"):
        tap(name)
    expect_labelled(page, 2)
    for view in ("To label", "Classes and teaching"):
        button(page, view).tap()
        assert page.evaluate("[...document.querySelectorAll('html, main')].every((each) => each.scrollWidth <= 360)")
