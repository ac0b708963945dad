import pytest

from dhn_edge import DhnError, Meaning
from dhn_edge.catalogue import CATALOGUE
from dhn_edge.catalogue.countries import checked_country, log_prior, meaning_in
from dhn_edge.catalogue.table import SAME, TEXT, without_number
from dhn_training.data.labels import FIRST_LABELS
from dhn_training.synthesis.reframing import FRAMES
from helpers import assert_one_line_error, command, records


def test_rows_refer_only_to_what_exists():
    assert set(FIRST_LABELS) <= set(CATALOGUE)
    for entry in CATALOGUE.values():
        assert {*entry.means.values(), *entry.pictograms_of} <= set(CATALOGUE), entry
        assert set(entry.frames) <= set(FRAMES), entry
        assert entry.meaning.category in ("regulatory", "warning", "information", "plate")
        assert all(checked_country(code.partition(":")[0]) for code in entry.codes)
        if entry.mirror not in ("", SAME, TEXT):
            assert CATALOGUE[entry.mirror].mirror == entry.label


@pytest.mark.parametrize(
    ("country", "label", "unit"),
    [
        (None, "speed_limit_40", None),
        ("GB", "speed_limit_40", "mph"),
        ("IT", "speed_limit_40", "km/h"),
        (None, "speed_limit_40_mph", "mph"),
        ("IT", "speed_limit_40_mph", "mph"),
    ],
)
def test_a_limits_unit_comes_from_its_design_or_else_the_country(country, label, unit):
    name = "regulatory--maximum-speed-limit-40"
    assert meaning_in(country, label) == Meaning("speed_limit", "regulatory", 40, unit, name)


def test_only_a_number_that_leaves_the_name_alone_may_go_unread():
    assert (without_number("height_limit_3.5_m"), CATALOGUE["height_limit_3.5_m"].meaning.value) == (
        "height_limit",
        3.5,
    )
    assert without_number("speed_limit_50") is without_number("end_of_speed_limit_50") is None


def test_a_country_favours_its_own_designs():
    assert log_prior("DE", "priority_road") == log_prior("US", "speed_limit_55_mph") == log_prior("DE", "mine") == 0
    assert log_prior("IT", "speed_limit_55_mph") < log_prior("IT", "priority_road")
    assert log_prior("US", "priority_road") < log_prior("US", "stop")


@pytest.mark.parametrize("country", ["UK", "", "276", 49])
def test_a_wrong_country_is_refused(country):
    assert checked_country(" deu ") == "DE"
    with pytest.raises(DhnError, match="ISO 3166"):
        checked_country(country)


def test_the_signs_command_lists_and_searches(classifier):
    assert tuple(row["label"] for row in records(command("dhn-edge", "signs", "--json").stdout)) == classifier.labels
    assert "no_parking" in command("dhn-edge", "signs", "No Parking").stdout.split()
    assert [row["label"] for row in records(command("dhn-edge", "signs", "DE:206", "--json").stdout)] == ["stop"]
    assert_one_line_error(command("dhn-edge", "signs", "unicorn"), "unicorn")
