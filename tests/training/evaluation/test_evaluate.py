import json

import cv2
import numpy as np
import pytest
from PIL import Image

from dhn_edge import DhnError
from dhn_edge.catalogue import CATALOGUE
from dhn_edge.classification.cascade import Evidence
from dhn_edge.classification.decision import DecisionRule
from dhn_edge.classification.quality import SOUND
from dhn_edge.model_format.spec import ClassifierSpec
from dhn_training.cli.measuring import evaluate
from dhn_training.data.layouts import read_signs
from dhn_training.data.signs import SignPicture
from dhn_training.evaluation import measures
from dhn_training.evaluation.report import write_report
from dhn_training.evaluation.truth import Labelled, expectations, truth_of
from helpers import drawn, road, save, write, write_class_folders

LIMIT_40 = "regulatory--maximum-speed-limit-40"
RULE = DecisionRule(ClassifierSpec(tuple(CATALOGUE)))


def figures_of(capsys, *arguments, **options):
    evaluate("bundled", *arguments, as_json=True, **options)
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("sign", "answer", "verdict"),
    [
        (Labelled("Speed Limit 40"), "speed_limit_40", "right"),
        (Labelled("speed_limit_40"), "speed_limit_40_mph", "wrong"),
        (Labelled("weight_limit"), "weight_limit_20_t", "right"),
        (Labelled("weight_limit_20_t"), "weight_limit", "neither"),
        (Labelled("weight_limit_20_t"), "weight_limit_30_t", "wrong"),
        (Labelled("00000"), RULE.spec.labels[0], "right"),
        (Labelled("00000", own_numbers=True), RULE.spec.labels[0], "wrong"),
        (Labelled("", LIMIT_40, "US"), "speed_limit_40_mph", "right"),
        (Labelled("", LIMIT_40, "US"), "speed_limit_40", "wrong"),
        (Labelled("", LIMIT_40, "GB"), "speed_limit_40", "right"),
        (Labelled("", LIMIT_40, "CN"), "speed_limit_40_mph", "wrong"),
        (Labelled("", LIMIT_40[:-1]), "speed_limit_40", "wrong"),
        (Labelled("", ""), "speed_limit_40", "wrong"),
        (Labelled("", ""), "weight_limit", "neither"),
    ],
)
def test_an_answer_is_judged_by_what_it_means(sign, answer, verdict):
    [expected], class_id = expectations(RULE, [sign]), RULE.spec.labels.index(answer)
    assert (expected.right[class_id], expected.wrong[class_id]) == (verdict == "right", verdict == "wrong")


def test_a_table_of_crops_is_reported_by_country_and_by_kind(tmp_path, capsys):
    rows = [
        ("stop", "BE", "regulatory--stop"),
        ("yield", "BE", "regulatory--(stop|yield)"),
        ("speed_limit_50", "BE", r"regulatory--maximum-speed-limit-\d+"),
        ("speed_limit_50", "BE", ""),
        ("speed_limit_30", "cn", "regulatory--weight-limit"),
        ("stop", "cn", "regulatory--stop"),
    ]
    for index, (label, *_) in enumerate(rows):
        picture, [(x1, y1, x2, y2)] = road(label, ahead=7).frame(0)
        save(tmp_path / f"{index}.png", picture[y1:y2, x1:x2])
    save(tmp_path / "6.png", cv2.resize(picture[y1:y2, x1:x2], (19, 19)))
    lines = [f"{index}.png,{country},{meaning}" for index, (_, country, meaning) in enumerate([*rows, rows[-1]])]
    table = write(tmp_path / "crops.csv", "\n".join(["file,country,meaning", *lines]))

    figures = figures_of(capsys, table, quick=True)
    shown = {name: (row["count"], row["accepted_right"], row["accepted_wrong"]) for name, row in figures.items()}
    assert shown["tight boxes"][0] == 7
    assert shown["country: BE"] == (4, 1, 0.25)
    assert shown["country: CN"] == (2, 0.5, 0.5)
    assert shown["mean of the countries"] == (6, 0.75, 0.375)
    assert shown["speed limits"] == shown["kind: speed_limit"] == (1, 1, 0)
    assert figures["other signs"]["accepted_wrong_limit"] == 2 / 5
    assert figures["other signs with numbers"]["accepted_wrong_limit"] == 1
    with pytest.raises(DhnError, match="can only be measured on"):
        read_signs(table)
    with pytest.raises(DhnError, match="no country 'XY'"):
        evaluate("bundled", table, country="XY")


def test_a_table_of_frames_is_reported_by_country(tmp_path, capsys):
    lines = ["file,country,x1,y1,x2,y2,meaning", "empty.png,RU,,,,,"]
    save(tmp_path / "empty.png", road().frame(0)[0])
    for seed, (country, meaning) in enumerate([("RU", "stop"), ("RU", "yield"), ("US", "stop"), ("US", "")]):
        picture, [box] = road("stop", ahead=8, seed=seed).frame(0)
        save(tmp_path / f"{seed}.png", picture)
        lines.append(",".join(map(str, (f"{seed}.png", country, *box, meaning and f"regulatory--{meaning}"))))
    figures = figures_of(capsys, write(tmp_path / "frames.csv", "\n".join(lines)), scenes=True)
    assert (figures["scenes"], figures["signs"], figures["found"]) == (5, 4, 1)
    assert (figures["found_right_accepted"], figures["false_accepted_per_scene"]) == (2 / 3, 1 / 5)
    shown = {name: (row["found_right_accepted"], row["accepted_wrong"]) for name, row in figures["groups"].items()}
    assert (shown["country: RU"], shown["country: US"]) == ((0.5, 0.5), (1, 0))


@pytest.mark.slow
def test_evaluate_reports_each_condition_and_keeps_an_earlier_report(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(measures, "_DRAWINGS_PER_FAMILY", 5)
    data = write_class_folders(tmp_path / "data", {"stop": "stop", "13": "yield", "no_entry": "keep_left"}, 10)
    write(tmp_path / "report/report.md", "yesterday's")
    figures = figures_of(capsys, data, tmp_path / "report")
    assert (figures["tight boxes"]["top1"], figures["tight boxes"]["count"]) == (pytest.approx(2 / 3), 30)
    assert set(figures) >= {"dark", "noisy", "colour cast", "fog", "hard shadow", "motion blur"}
    assert all({"top1", "count", "flagged", "wrong_among_accepted"} <= set(row) for row in figures.values())
    assert len(list((tmp_path / "report").glob("*.png"))) == 4
    assert "no_entry,10,0.0" in (tmp_path / "report/per_class.csv").read_text()
    assert (tmp_path / "report/report.old-1.md").read_text() == "yesterday's"


@pytest.mark.slow
def test_the_pictures_fit_a_screen_when_every_class_is_confused(tmp_path):
    [crop], labels = drawn("stop", 1), RULE.spec.labels
    signs = [SignPicture(crop, (0, 0, 20, 20), label, label) for label in labels]
    outcomes = truth_of(RULE, signs).outcomes(
        Evidence(np.eye(len(labels), dtype="f")[::-1] * 20, [SOUND] * len(labels))
    )
    write_report(tmp_path, {measures.TIGHT: outcomes}, {}, signs, labels)
    with Image.open(tmp_path / "confusion.png") as picture:
        assert 1000 < picture.height < 1400
