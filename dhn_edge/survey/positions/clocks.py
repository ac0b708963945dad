"""Matching a recording's clock to a GPS log's."""

from datetime import UTC, datetime

import numpy as np

from dhn_edge.errors import InputError
from dhn_edge.survey.positions.fixes import Fixes

_DAY = 86_400
_FIRST_REAL_TIME = 365 * _DAY  # clocks that were never set, and logs with no date, count from 1970
_MARGIN = 40.0  # seconds of fixes on each side, which steady the ends of the route
_ZONES = sorted(range(-14 * 3600, 14 * 3600 + 1, 900), key=lambda zone: (zone % 3600 != 0, zone % 1800 != 0, abs(zone)))


def is_set(time: float) -> bool:
    return time > _FIRST_REAL_TIME


def utc_text(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def unix_time(text: str) -> float | None:
    """An ISO 8601 time, which is UTC unless it says otherwise. None if it is no time, or from an unset clock."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        return None
    time = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return time if is_set(time) else None


def on_recordings_clock(log: Fixes, name: str, start: float, duration: float, offset: float) -> Fixes:
    """The fixes around a recording, in seconds from its start. `start` already has the user's `offset` in it."""
    if is_set(start) and not is_set(log.times[0]):
        log = log.since(_DAY * round(((log.times[0] + log.times[-1]) / 2 - start) / _DAY))
    if _coverage(log, start, duration) > 0:
        return log.since(start).between(-_MARGIN, duration + _MARGIN)
    spans = f"it starts at {_short(start)}, and {name} runs from {_short(log.times[0])} to {_short(log.times[-1])}"
    zone = max(_ZONES, key=lambda zone: _coverage(log, start + zone, duration))
    if _coverage(log, start + zone, duration):
        cause = f"The likely cause is a camera set to a local time zone; try --clock-offset {offset + zone:.10g}"
    else:
        cause = (
            "No time zone explains that, so the log is another drive's or the camera's clock is wrong; "
            f"if both began together, pass --clock-offset {offset + log.times[0] - start:.0f}"
        )
    raise InputError(f"its time and its GPS log's do not overlap: {spans}. {cause}")


def _coverage(log: Fixes, start: float, duration: float) -> float:
    """The share of a recording that a log spans, in tenths."""
    if not log.between(start - _MARGIN, start + duration + _MARGIN):
        return 0
    first, last = log.times[0] - start, log.times[-1] - start
    if not duration:
        return float(first - 1 <= 0 <= last + 1)
    overlap = min(last, duration) - max(first, 0)
    # Ends that only touch are a camera that stamps the end of its clips, and would put signs a clip's length out.
    return float(np.ceil(10 * overlap / duration)) / 10 if overlap > min(2, duration / 3, (last - first) / 2) else 0


def _short(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC"
