"""GPX and NMEA files."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

from dhn_edge.errors import InputError
from dhn_edge.survey.positions.fixes import Fixes

LOG_SUFFIXES = (".gpx", ".nmea", ".nma")
_LARGEST_LOG = 200_000_000  # bytes
# Dashcams put a stamp of their own before each sentence, and loggers one after it.
_SENTENCE = re.compile(rb"\$[A-Z]{2}(?:RMC|GGA|ZDA),[^*$\r\n]*\*[0-9A-Fa-f]{2}")
_DAY = 86_400


def read_log(path: Path) -> Fixes:
    """Times are Unix times. Those of an NMEA file that gives no date lie on the first days of 1970."""
    try:
        status = path.stat()
        if status.st_size > _LARGEST_LOG:
            raise InputError(f"{path} is above the limit of 200 MB for a GPS log; split it by day")
        return _read(path, status.st_size, status.st_mtime_ns)
    except OSError as error:
        raise InputError(f"cannot read the GPS log {path} ({error.strerror}); check the path") from None


@lru_cache(maxsize=1)  # one log may serve a whole day's clips
def _read(path: Path, *_version: int) -> Fixes:
    content = path.read_bytes()
    is_gpx = path.suffix.lower() == ".gpx" or b"<gpx" in content[:2000]
    try:
        fixes = Fixes.of(_gpx_fixes(content) if is_gpx else _nmea_fixes(content))
    except ValueError as error:
        raise InputError(f"{path} is not a readable GPX file ({error}); export it again") from None
    if not fixes:
        wanted = "track points that have times" if is_gpx else "RMC or GGA sentences, as plain ASCII with checksums"
        raise InputError(f"{path} holds no position with a time; give a GPX or NMEA log with {wanted}")
    return fixes


def _gpx_fixes(content: bytes) -> Iterator[tuple[float, float, float]]:
    import gpxpy.gpx

    try:
        # gpxpy takes all bytes for UTF-8, whatever the file declares.
        root = ElementTree.fromstring(content.lstrip())
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        gpx = gpxpy.parse(ElementTree.tostring(root, "unicode"))
    except (ElementTree.ParseError, gpxpy.gpx.GPXException, LookupError) as error:
        raise ValueError(error) from None
    for point in gpx.walk(only_points=True):
        if point.time and point.type_of_gpx_fix != "none":
            yield point.time.replace(tzinfo=point.time.tzinfo or UTC).timestamp(), point.longitude, point.latitude


def _nmea_fixes(content: bytes) -> list[tuple[float, float, float]]:
    from pynmeagps import NMEAMessageError, NMEAParseError, NMEAReader, NMEATypeError

    rows: list[tuple[float, float, float]] = []
    latest: float | None = None
    has_date = False
    for line in _SENTENCE.findall(content):
        try:
            sentence = NMEAReader.parse(line)
            seconds = datetime.combine(date(1970, 1, 1), sentence.time, UTC).timestamp()
            day = _day_of(sentence)
        except NMEAMessageError, NMEAParseError, NMEATypeError, AttributeError, TypeError, ValueError:
            continue  # garbled on the wire, or sent before the receiver knew the time
        if getattr(sentence, "status", "A") != "A" or getattr(sentence, "quality", 1) in (0, ""):
            continue
        # GGA has no date, so it takes the day that puts it nearest to the sentence before it.
        nearest = seconds if latest is None else seconds + _DAY * round((latest - seconds) / _DAY)
        latest = nearest if day is None else seconds + day.total_seconds()
        if day is not None and not has_date:
            rows, has_date = [(time + latest - nearest, east, north) for time, east, north in rows], True
        if "" not in (place := (getattr(sentence, "lon", ""), getattr(sentence, "lat", ""))):
            rows.append((latest, float(place[0]), float(place[1])))
    return rows


def _day_of(sentence: object) -> timedelta | None:
    fields = vars(sentence)
    day = date(fields["year"], fields["month"], fields["day"]) if "year" in fields else fields.get("date")
    return day - date(1970, 1, 1) if day else None
