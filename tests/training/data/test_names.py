import pytest

from dhn_edge.catalogue.names import Spellings, canonical


@pytest.mark.parametrize("name", ["No Parking", " no  parking ", "NO-PARKING", "no\u00a0parking", "no_parking"])
def test_case_and_spacing_make_no_other_class(name):
    assert canonical(name) == "no_parking"


def test_an_accent_is_the_same_however_the_file_system_stores_it():
    assert canonical("Arre\u0302t") == canonical("ARR\u00caT")


@pytest.mark.parametrize("pair", [("2_1", "21"), ("ph4.5", "ph45"), ("-5", "5"), ("arr\u00eat", "arret")])
def test_other_differences_do(pair):
    assert canonical(pair[0]) != canonical(pair[1])


def test_a_known_spelling_wins_and_then_the_first():
    spell = Spellings(["stop"])
    assert [spell(name) for name in ("Stop", "Gate A", "gate_a")] == ["stop", "Gate A", "Gate A"]
