"""The tables, in the programs that people open them with, and the page, in a browser."""

import csv
import os
import shutil
import subprocess

import duckdb
import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import program
from surveys import survey

AWKWARD = '=1+1,"<img src=x>" ü'


@pytest.fixture
def clips(clip, monkeypatch):
    """One with an awkward name, and one with no positions whose name is not UTF-8."""
    monkeypatch.chdir(clip.parent)
    shutil.copy(clip, os.fsdecode(b"\xfc.mp4"))
    clip.with_suffix(".gpx").rename(f"{AWKWARD}.gpx")
    clip.rename(f"{AWKWARD}.mp4")
    return "."


@pytest.mark.parametrize("suffix", [".geojson", ".csv"])
def test_gdal_finds_the_points(clips, output, suffix):
    placed, _ = survey(output, clips).signs
    table = survey(output.with_suffix(suffix), clips).output
    report = subprocess.run([program("ogrinfo"), "-al", table], capture_output=True, text=True, check=True)
    assert report.stderr == ""
    assert "Feature Count: 2" in report.stdout
    assert report.stdout.count(f"\n  POINT ({placed['longitude']} {placed['latitude']})") == 1
    assert AWKWARD in report.stdout


def test_duckdb_reads_the_same_signs_from_geoparquet_and_csv(clips, output):
    signs = survey(output, clips).signs
    parquet, table = (str(survey(output.with_suffix(suffix), clips).output) for suffix in (".parquet", ".csv"))
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        rows = database.read_parquet(parquet)
        assert str(rows.types[-1]).startswith("GEOMETRY")
        assert [row[:-1] for row in rows.fetchall()] == [tuple(sign.values()) for sign in signs]
        point = f"POINT ({signs[0]['longitude']} {signs[0]['latitude']})"
        assert rows.select("geometry::VARCHAR").fetchall() == [(point,), (None,)]
        typed = database.read_csv(table).select("label, needs_review, latitude").fetchall()
    assert typed == [("stop", False, signs[0]["latitude"]), ("stop", False, None)]


def test_a_spreadsheet_runs_no_file_name(clips, output):
    with survey(output.with_suffix(".csv"), clips).output.open(encoding="utf-8-sig", newline="") as file:
        assert next(csv.DictReader(file))["file"] == f"'{AWKWARD}.mp4"


@pytest.mark.slow
def test_the_page(sample_survey, clips, output):
    problems = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.on("pageerror", problems.append)
        page.on("console", problems.append)
        page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
        page.goto(sample_survey.output.with_suffix(".html").as_uri())
        expect(page.locator("#route")).to_be_in_viewport(ratio=0.99)
        expect(page.locator("#crops image")).to_have_count(7)
        expect(page.locator("#counts tr").first).to_have_text("speed_limit 3")
        expect(page.locator(".sign.flagged")).to_contain_text("needs review: unknown_sign")
        widths = page.eval_on_selector_all(".sign img", "images => images.map(image => image.naturalWidth)")
        assert [20 < width <= 96 for width in widths] == [True] * 7

        page.locator(".marker", has_text="stop").locator("circle").click()
        expect(page.locator(".sign.chosen b")).to_have_text("stop")
        scale = page.locator("#scale").inner_text()
        page.click("#in")
        expect(page.locator("#scale")).not_to_have_text(scale)
        page.fill("#filter", "limit_30")
        expect(page.locator(".marker:not(.hidden)")).to_have_count(2)

        page.goto(survey(output, clips).output.with_suffix(".html").as_uri())
        expect(page.locator(".sign")).to_contain_text([AWKWARD, "No position"])
        expect(page.locator("img")).to_have_count(2)
    assert problems == []
