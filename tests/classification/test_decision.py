import numpy as np
import pytest

from dhn_edge.catalogue import CATALOGUE
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.classification.quality import SOUND
from dhn_edge.model_format.spec import REJECTS, ClassifierSpec
from dhn_training.data.labels import FIRST_LABELS


def decide(shares, country=None, labels=tuple(CATALOGUE)):
    rule = DecisionRule(ClassifierSpec(labels, REJECTS), country=country)
    logits = np.log([[shares.get(name, 1e-9) for name in rule.spec.outputs]], dtype=np.float32)
    [prediction] = rule.predictions(rule.probabilities(logits), [SOUND])
    assert labels[prediction.class_id] == prediction.label
    return prediction


def test_a_number_is_given_only_if_it_is_sure_and_the_kind_is_accepted_without_it():
    sure = decide({"weight_limit_20_t": 0.98, "weight_limit_30_t": 0.02})
    assert (sure.label, sure.meaning.value, sure.meaning.unit, sure.needs_review) == (
        "weight_limit_20_t",
        20,
        "t",
        False,
    )
    unsure = decide({"weight_limit_20_t": 0.6, "weight_limit_30_t": 0.4})
    assert (unsure.label, unsure.meaning.value, unsure.needs_review) == ("weight_limit", None, False)
    assert decide({"weight_limit_20_t": 0.6, "speed_limit_20": 0.4}).reasons == ("ambiguous",)


@pytest.mark.parametrize(
    ("design", "country", "label", "reasons"),
    [
        ("bicycle_in_red_ring", None, "no_bicycles", ("depends_on_country",)),
        ("bicycle_in_red_ring", "DE", "no_bicycles", ()),
        ("bicycle_in_red_ring", "BR", "bicycles_only", ()),
        ("no_bicycles", None, "no_bicycles", ()),
        ("no_bicycles", "BR", "no_bicycles", ()),
        ("no_trucks", None, "no_trucks", ()),
        ("no_trucks", "BR", "trucks_only", ()),
        ("truck_with_slash", None, "no_trucks", ()),
        ("truck_with_slash", "BR", "no_trucks", ()),
    ],
)
def test_a_ring_forbids_in_europe_and_commands_in_brazil(design, country, label, reasons):
    prediction = decide({design: 1}, country)
    assert (prediction.label, prediction.reasons, prediction.meaning.kind) == (label, reasons, label)


def test_a_model_that_lacks_the_local_meaning_flags_the_design():
    assert decide({"no_trucks": 1}, "BR", FIRST_LABELS).reasons == ("depends_on_country",)


def test_a_country_settles_a_close_call_and_not_a_clear_one():
    close = {"pedestrians": 0.8, "trail_crossing": 0.2}
    assert (decide(close).needs_review, decide(close, "DE").needs_review) == (True, False)
    assert decide({"speed_limit_55_mph": 0.9999, "speed_limit_55": 0.0001}, "DE").label == "speed_limit_55_mph"


def test_a_class_of_ones_own_has_no_meaning():
    assert decide({"halt": 1}, "GB", ("halt", "fifty")).meaning is None
