"""Drawn drives, running a survey in this process, and comparing its signs with the truth."""

import json
from contextlib import redirect_stderr
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from io import StringIO
from operator import xor
from pathlib import Path

import pytest
from pyproj import Geod

from dhn_edge.cli.shell import new_app, run_app
from dhn_edge.cli.survey import survey as survey_command
from dhn_training.synthesis.drawing.drive import Drive, Roadside, Street, write_gpx
from dhn_training.synthesis.drawing.named import DRAWINGS


@dataclass
class Outcome:
    status: int
    messages: str
    output: Path

    @property
    def signs(self):
        return features(self.output)


def features(path):
    return [each["properties"] for each in json.loads(path.read_text(encoding="utf-8"))["features"]]


def survey(output, *arguments):
    """With one worker, which needs no other process."""
    app = new_app()
    app.command()(survey_command)
    line = [*map(str, arguments), "-o", str(output), *(() if "--scheduler" in arguments else ("--workers", "1"))]
    with redirect_stderr(StringIO()) as messages, pytest.raises(SystemExit) as ended:
        run_app(lambda: app(line))
    return Outcome(ended.value.code, messages.getvalue(), output)


def roadside(label, *place, **options):
    return Roadside(DRAWINGS.get(label, label), *place, **options)


def short_drive(label="stop", **options):
    """Two seconds, past one sign."""
    return Drive(Street([(30, 0)], [roadside(label, 28)], bearing=40), 2, **options)


def record(path, drive, **options):
    """A clip, with its GPX file beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_gpx(path.with_suffix(".gpx"), drive.fixes())
    return drive.write_video(path, **options)


def metres_off(street, true, longitude, latitude):
    return Geod(ellps="WGS84").inv(*street.on_earth(street.place(true.along, true.aside)), longitude, latitude)[2]


def degrees_off(street, true, heading):
    return abs((heading - street.facing(true) + 180) % 360 - 180)


def assert_mapped(street, signs, within=3):
    """Each of the street's signs is one point, in its place and facing its way, and there is no other."""
    assert len(signs) == len(street.signs)
    for true in street.signs:
        [sign] = [
            each
            for each in signs
            if metres_off(street, true, each["longitude"], each["latitude"]) < within
            and degrees_off(street, true, each["heading"]) < 25
        ]
        assert DRAWINGS.get(sign["label"]) is (true.drawing if true.drawing in DRAWINGS.values() else None)
        assert sign["needs_review"] == (sign["label"] == "unknown")


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}"


def nmea(fixes, kind="GPRMC"):
    lines = []
    for time, longitude, latitude in fixes:
        moment = datetime.fromtimestamp(time, UTC)
        north = f"{int(abs(latitude)):02}{abs(latitude) % 1 * 60:08.5f},{'NS'[latitude < 0]}"
        east = f"{int(abs(longitude)):03}{abs(longitude) % 1 * 60:08.5f},{'EW'[longitude < 0]}"
        clock = f"{moment:%H%M%S.%f}"[:9]
        rmc, gga = f"A,{north},{east},23.3,40.0,{moment:%d%m%y},,,A", f"{north},{east},1,09,0.9,500.0,M,47.0,M,,"
        lines.append(sentence(f"{kind},{clock},{rmc if kind.endswith('RMC') else gga}"))
    return lines
