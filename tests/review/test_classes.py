import pytest

from dhn_edge.review import classes
from helpers import item_of

NAMES = ["speed_limit_50", "speed_limit_50_mph", "speed_limit_120", "no_parking_zone", "bus_stop", "stop", "Größe", "+"]


@pytest.mark.parametrize(
    ("typed", "matches", "meant"),
    [
        ("STOP", ["stop", "bus_stop"], "first"),
        ("50 lim", ["speed_limit_50", "speed_limit_50_mph"], "first"),
        ("zon", ["no_parking_zone"], "first"),
        ("GRÖSSE", ["Größe"], "first"),
        ("+", ["+"], "first"),
        ("no parking", ["no_parking_zone"], "asked"),
        ("spe 12", ["speed_limit_120"], "asked"),
        ("busstop", ["bus_stop"], "asked"),
        ("horn", [], "new"),
        ("??", [], "new"),
    ],
)
def test_a_few_letters_of_any_word_find_a_class(typed, matches, meant):
    found = classes.find(NAMES, typed)
    assert (found["matches"], found["meant"]) == (matches, meant)


def test_a_slip_is_offered_for_merging_but_another_number_is_not(store):
    item = item_of("stop")
    for name in ("no parking", "no parking", "no parkng", "roundabot", "weight limit 12", "weight limit 13"):
        store.label([store.add(item)], name)
    merges = classes.overview(store)["merges"]
    assert {each["name"]: each["into"] for each in merges} == {"no parkng": "no parking", "roundabot": "roundabout"}
    assert not any(each["sure"] for each in merges)
