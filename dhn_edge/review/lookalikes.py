"""Which items show the same sign. Their stored appearance gives a short list, and the pictures themselves decide."""

import math
import sqlite3
from collections.abc import Sequence

import cv2
import numpy as np

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.review.items import APPEARANCE_SIZE
from dhn_edge.review.store import ReviewStore

# Limits of `_difference`. Near the second, speed limits pass for each other.
SAME_SIGN = 0.4
SIMILAR_SIGN = 0.7
_WORTH_A_LOOK = 0.5  # cosine of appearances
_NEIGHBOURS = 0.8
_SHORT_LIST = 200
_FURTHER_VIEWS = 4
_SIDE, _RIM, _REACH = 40, 10, 4  # pixels: the middle of one picture is sought in the other, up to _REACH away
_MOST_DISTORTION = 0.3
_MIDDLE = np.s_[_RIM:-_RIM, _RIM:-_RIM]
_RADII = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, _SIDE - 2 * _RIM)] * 2))
_WEIGHT = np.exp(-1.5 * _RADII**4).astype(np.float32)  # beside a triangle, even the middle's corners are background
_NO_MASK = np.empty(0, np.uint8)


def side_by_side(rows: Sequence[sqlite3.Row]) -> list[sqlite3.Row]:
    """The same order, but each row is followed by those that look roughly like it."""
    directions, placed, order = _directions(rows), np.zeros(len(rows), bool), []
    for leader in range(len(rows)):
        if not placed[leader]:
            likeness = directions @ directions[leader]
            likeness[leader] = 2
            group = [index for index in np.argsort(-likeness) if likeness[index] >= _NEIGHBOURS and not placed[index]]
            placed[group] = True
            order += group
    return [rows[index] for index in order]


def look_alikes(store: ReviewStore, item: str, among: Sequence[sqlite3.Row], cut_off: float = SAME_SIGN) -> list[str]:
    """The ids of the rows that look like an item, the closest first. Rows need an `id` and an `appearance`."""
    thumbnails, differences = _compared(store, item, among, _SHORT_LIST)
    found = [other for other in differences if differences[other] < cut_off]
    # The least alike of the sure matches show the sign in another light, and so find views that the item does not.
    for view in [other for other in found if differences[other] < SAME_SIGN and other != item][-_FURTHER_VIEWS:]:
        rest = [other for other in differences if other not in found]
        found += [other for other in rest if _difference(thumbnails[view], thumbnails[other]) < SAME_SIGN]
    return found


def closest(store: ReviewStore, item: str, among: Sequence[sqlite3.Row]) -> list[str]:
    """A few rows that may show the same sign as an item: a hint, which must be quick."""
    return [other for other, difference in _compared(store, item, among, 24)[1].items() if difference < SIMILAR_SIGN]


def _compared(
    store: ReviewStore, item: str, among: Sequence[sqlite3.Row], most: int
) -> tuple[dict[str, Floats], dict[str, float]]:
    """The thumbnails of a short list of rows, and how much each differs from the item, the least first."""
    own = _directions(store.sql.execute("SELECT appearance FROM items WHERE id = ?", (item,)).fetchall())
    likeness = _directions(among) @ own.sum(axis=0)
    listed = [among[index]["id"] for index in np.argsort(-likeness)[:most] if likeness[index] >= _WORTH_A_LOOK]
    thumbnails = {each: _thumbnail(crop.tight) for each in [item, *listed] for crop in store.crops(each, most=1)}
    present = [other for other in listed if {item, other} <= thumbnails.keys()]  # the quota may just have taken one
    ranked = sorted((_difference(thumbnails[item], thumbnails[other]), other) for other in present)
    return thumbnails, {other: difference for difference, other in ranked}


def _directions(rows: Sequence[sqlite3.Row]) -> Floats:
    vectors = np.frombuffer(b"".join(row["appearance"] for row in rows), np.int8).reshape(-1, APPEARANCE_SIZE)
    floats = vectors.astype(np.float32)
    return floats / (np.linalg.norm(floats, axis=1, keepdims=True) + 1e-6)


def _thumbnail(tight: Bytes) -> Floats:
    grey = cv2.resize(cv2.cvtColor(tight, cv2.COLOR_BGR2GRAY), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1))


def _difference(one: Floats, other: Floats) -> float:
    """Of the patch that differs most once the two are aligned, since 30 and 80 agree everywhere but in one stroke."""
    middle, start = one[_MIDDLE], _RIM - _REACH
    x, y = cv2.minMaxLoc(cv2.matchTemplate(other[start:-start, start:-start], middle, cv2.TM_CCOEFF_NORMED))[3]
    shift = np.array([[1, 0, start + x], [0, 1, start + y]], np.float32)
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)
    try:
        warp = cv2.findTransformECC(middle, other, shift.copy(), cv2.MOTION_AFFINE, criteria, _NO_MASK, 1)[1]
    except cv2.error:  # a blank middle gives nothing to align by
        warp = shift
    if np.abs(warp[:, :2] - np.eye(2)).max() > _MOST_DISTORTION:
        warp = shift
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    aligned = cv2.warpAffine(other, warp, middle.shape, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    squares = np.square(_standardized(middle) - _standardized(np.asarray(aligned)))
    return math.sqrt(cv2.blur(squares * _WEIGHT, (4, 4)).max())


def _standardized(picture: Floats) -> Floats:
    mean, deviation = (float(each[0, 0]) for each in cv2.meanStdDev(picture))
    return (picture - mean) / (deviation + 1)
