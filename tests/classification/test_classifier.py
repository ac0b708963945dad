import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

import dhn_edge
from dhn_edge import DhnError
from dhn_edge.catalogue import CATALOGUE
from dhn_training.data.labels import FIRST_LABELS
from dhn_training.synthesis import corruptions
from dhn_training.synthesis.drawing import pictograms, plates
from dhn_training.synthesis.drawing.other_signs import MADE_UP
from dhn_training.synthesis.sprites import taped_out
from helpers import drawn


def test_the_bundled_model_names_the_whole_catalogue_and_reads_the_first_classes_under_their_ids(classifier):
    assert (classifier.labels[:49], set(classifier.labels)) == (FIRST_LABELS, set(CATALOGUE))
    for class_id, label in enumerate(FIRST_LABELS):
        predictions = classifier.classify_batch(drawn(label, 5, seed=1000 + class_id))
        accepted = [(each.class_id, each.label, each.reasons) for each in predictions if not each.needs_review]
        assert len(accepted) >= 3, label
        assert set(accepted) == {(class_id, label, ())}


@pytest.mark.parametrize("family", MADE_UP)
def test_near_misses_are_flagged_as_unknown(classifier, family):
    predictions = classifier.classify_batch(drawn(MADE_UP[family][1], 20, seed=1000))
    assert sum("unknown_sign" in each.reasons for each in predictions) >= 18
    assert all(each.label in CATALOGUE for each in predictions)


@pytest.mark.parametrize(
    "label", ["weight_limit_20_t", "weight_limit_30_t", "minimum_speed_60", "advisory_speed_45_mph"]
)
def test_another_sign_with_a_number_is_never_a_speed_limit(classifier, label):
    accepted = [each.meaning for each in classifier.classify_batch(drawn(label, 40)) if not each.needs_review]
    assert len(accepted) >= 30
    assert {meaning.kind for meaning in accepted} == {CATALOGUE[label].meaning.kind}


SPOILT = {
    "taped out": lambda crop, rng: taped_out(crop, rng, single_strip=True),
    "upside down": lambda crop, rng: crop[::-1, ::-1],
}


@pytest.mark.parametrize("how", SPOILT)
def test_a_spoilt_sign_is_not_accepted(classifier, how):
    rng = np.random.default_rng(0)
    crops = [
        crop for label in ("speed_limit_30", "speed_limit_70", "children", "road_works") for crop in drawn(label, 25)
    ]
    assert (
        sum(not each.needs_review for each in classifier.classify_batch(SPOILT[how](crop, rng) for crop in crops)) <= 2
    )


def test_a_country_sets_the_unit_and_settles_a_ring(classifier, sign):
    [ring] = drawn(lambda canvas: pictograms.straight_arrow(plates.ring(canvas), canvas.black), 1, side=90)
    assert (classifier.classify(sign).meaning.unit, classifier.classify(ring).reasons) == (
        None,
        ("depends_on_country",),
    )
    for country, unit, label in (("gb", "mph", "no_straight_ahead"), ("BR", "km/h", "ahead_only")):
        with dhn_edge.Classifier(country=country) as local:
            limit, arrow = local.classify_batch([sign, ring])
        assert (limit.meaning.value, limit.meaning.unit, arrow.label, arrow.reasons) == (60, unit, label, ())


def test_a_fault_flags_a_reading_however_sure(classifier):
    blurred = [cv2.GaussianBlur(crop, (0, 0), 0.07 * len(crop)) for crop in drawn("yield", 20, side=120)]
    sure = [each for each in classifier.classify_batch(blurred) if each.confidence >= classifier.rule.threshold]
    assert sure
    assert all("blurred" in each.reasons for each in sure)


def test_boxes_may_be_a_tensor_that_needs_gradients(classifier, sign):
    import torch

    boxes = torch.tensor([[5.0, 5, 71, 71]], requires_grad=True)
    for form in (boxes, list(boxes), [list(boxes[0])], boxes.bfloat16()):
        assert classifier.classify_boxes(sign, form) == [classifier.classify(sign[5:71, 5:71])]


def test_every_form_of_a_picture_gives_the_same_prediction(classifier, sign, tmp_path):
    rgb = cv2.cvtColor(sign, cv2.COLOR_BGR2RGB)
    path = tmp_path / "größe 50% 標識.PNG"
    Image.fromarray(rgb).save(path)
    expected = classifier.classify(sign)
    assert (expected.label, expected.needs_review) == ("speed_limit_60", False)
    forms = [
        path,
        str(path),
        Image.fromarray(rgb),
        Image.fromarray(rgb).convert("CMYK"),
        Image.fromarray(rgb).convert("RGBA"),
        cv2.cvtColor(sign, cv2.COLOR_BGR2BGRA),
        sign.astype(np.uint16) * 257,
        rgb[..., ::-1],
        np.asfortranarray(sign),
        np.repeat(sign, 2, axis=1)[:, ::2],
    ]
    assert [classifier.classify(form) for form in forms] == [expected] * len(forms)
    assert classifier.classify(rgb, color="rgb") == expected
    assert classifier.classify(Image.fromarray(rgb).quantize()).label == expected.label


@pytest.mark.parametrize(("orientation", "stored"), list(enumerate([None, 0, 3, 1, 5, 2, 6, 4], 1)))
def test_exif_orientation_is_applied(classifier, sign, tmp_path, orientation, stored):
    image, exif = Image.fromarray(sign[..., ::-1]), Image.Exif()
    exif[0x0112] = orientation
    (image if stored is None else image.transpose(stored)).save(tmp_path / "turned.png", exif=exif)
    assert classifier.classify(tmp_path / "turned.png") == classifier.classify(sign)


def test_sixteen_bit_grey_is_the_plain_grey_picture(classifier, sign, tmp_path):
    grey = cv2.cvtColor(sign, cv2.COLOR_BGR2GRAY)
    cv2.imwrite(str(tmp_path / "deep.png"), grey.astype(np.uint16) * 257)
    assert classifier.classify(tmp_path / "deep.png") == classifier.classify(grey)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (np.zeros((40, 40, 3), np.float32), "0-1"),
        (np.zeros((3, 40, 40), np.uint8), "channels-first"),
        (np.zeros((0, 40, 3), np.uint8), "empty"),
        (np.broadcast_to(np.uint8(0), (9000, 9000, 3)), "8K"),
        (None, "not a picture"),
        ("no such file.png", "does not exist"),
        (__file__, "not a readable image"),
    ],
)
def test_bad_pictures_are_refused_by_name(classifier, picture, cause):
    with pytest.raises(DhnError, match=cause):
        classifier.classify(picture)


def test_a_batch_keeps_its_order_across_chunks(classifier):
    stop, keep_left = drawn("stop", 1, side=90)[0], drawn("keep_left", 1, side=40)[0]
    pictures = [stop if index % 3 else keep_left for index in range(150)]
    assert [each.label for each in classifier.classify_batch(iter(pictures))] == ["keep_left", "stop", "stop"] * 50
    assert classifier.classify_batch([]) == classifier.classify_boxes(stop, []) == []


def test_bad_boxes_are_flagged_and_the_rest_are_read(classifier, sign):
    good = (5, 5, 71, 71)
    boxes = [(9, 9, 9, 30), good, (60, 60, 5, 5), (500, 500, 600, 600), (0, 0, np.nan, 9), good]
    predictions = classifier.classify_boxes(sign, boxes)
    assert ["invalid_box" in each.reasons for each in predictions] == [True, False, True, True, True, False]
    assert predictions[1] == predictions[5] == classifier.classify(sign[5:71, 5:71])


def _grainy(picture, sigma):
    return np.clip(picture + np.random.default_rng(0).normal(0, sigma, picture.shape), 0, 255).astype(np.uint8)


CAUSES = {
    "too_dark": lambda sign: _grainy(sign * 0.012, 1),
    "noisy": lambda sign: _grainy(cv2.resize(sign, (34, 34)) * 0.2 + 100, 40),
    "overexposed": lambda sign: cv2.convertScaleAbs(sign, alpha=30),
    "blurred": lambda sign: cv2.GaussianBlur(sign, (0, 0), 7),
    "too_small": lambda sign: cv2.resize(sign, (9, 9), interpolation=cv2.INTER_AREA),
    "no_colour_evidence": lambda sign: cv2.cvtColor(sign, cv2.COLOR_BGR2GRAY),
    "not_a_sign": lambda sign: corruptions.noise(cv2.resize(sign[:4, :20], (60, 60)), np.random.default_rng(0), 0.05),
}


@pytest.mark.parametrize("reason", CAUSES)
def test_each_cause_gives_its_reason(classifier, sign, reason):
    prediction = classifier.classify(CAUSES[reason](sign))
    assert prediction.needs_review
    assert reason in prediction.reasons


def test_a_limit_blurred_away_is_not_an_empty_ring(classifier):
    smeared = [cv2.GaussianBlur(crop, (0, 0), 0.12 * len(crop)) for crop in drawn("speed_limit_70", 60, side=90)]
    assert (
        sum(each.label == "no_vehicles" and not each.needs_review for each in classifier.classify_batch(smeared)) <= 1
    )


def test_a_sharp_unknown_sign_is_blamed_on_nothing_else(classifier):
    predictions = classifier.classify_batch(drawn(MADE_UP["ring with an icon"][1], 20, side=120))
    assert sum(each.reasons == ("unknown_sign",) for each in predictions) >= 16


@pytest.mark.parametrize("box", [(5, 5, 71, 71), (5, 5, 45, 71)])
def test_a_sign_at_the_edge_is_cut_off(classifier, sign, box):
    assert "cut_off" in classifier.classify_boxes(sign[:, :45], [box])[0].reasons


def test_a_blend_of_two_limits_is_ambiguous(classifier):
    first, second = (drawn(f"speed_limit_{limit}", 1, seed=3)[0] for limit in (30, 80))
    blends = [
        cv2.addWeighted(first, share, cv2.resize(second, first.shape[1::-1]), 1 - share, 0)
        for share in np.linspace(0, 1, 40)
    ]
    assert any("ambiguous" in each.reasons for each in classifier.classify_batch(blends))


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (128, 128, 128), (0, 0, 255), (200, 90, 10)])
def test_flat_pictures_are_flagged(classifier, colour):
    prediction = classifier.classify(np.full((40, 40, 3), colour, np.uint8))
    assert prediction.needs_review
    assert prediction.reasons
    assert 0 <= prediction.confidence <= 1


def test_a_stricter_threshold_flags_more_and_a_looser_one_is_refused(classifier, sign):
    assert dhn_edge.Classifier(min_confidence=1).classify(cv2.resize(sign, (16, 16))).needs_review
    with pytest.raises(DhnError, match="minimum confidence"):
        dhn_edge.Classifier(min_confidence=0.1)


ANY_ARRAY = arrays.arrays(
    st.one_of(st.just(np.dtype(np.uint8)), arrays.scalar_dtypes()),
    st.one_of(
        arrays.array_shapes(min_dims=0, max_dims=4, min_side=0), st.tuples(*[st.integers(1, 70)] * 2, st.just(3))
    ),
)


@given(ANY_ARRAY)
def test_any_array_gives_a_finite_result_or_a_dhn_error(classifier, array):
    try:
        prediction = classifier.classify(array)
    except DhnError:
        return
    assert 0 <= prediction.confidence <= 1
    assert prediction.needs_review == bool(prediction.reasons)


@given(
    st.lists(
        st.lists(st.one_of(st.integers(-20, 90), st.floats(), st.integers()), min_size=4, max_size=4)
        | st.lists(st.none())
    )
)
def test_any_boxes_give_one_finite_result_each_or_a_dhn_error(classifier, boxes):
    try:
        predictions = classifier.classify_boxes(np.arange(60 * 60 * 3).reshape(60, 60, 3).astype(np.uint8), boxes)
    except DhnError:
        return
    assert len(predictions) == len(boxes)
    assert all(0 <= each.confidence <= 1 for each in predictions)
