"""What hangs on one pole with a sign: the places to look, and the boxes that are there."""

from collections.abc import Sequence

from dhn_edge.imaging.boxes import Box

# In widths of the sign.
_OFF_CENTRE = 0.4
_GAPS = (-0.3, 0.45)
_USUAL_HEIGHT = 0.6
_PANEL = 0.35
_ZONE_RIM = 0.4
_WIDTHS = (0.4, 2.0)


def place_under(sign: Box) -> Box:
    """Where a plate of the usual size would hang."""
    left, _, right, bottom = sign
    return left, bottom, right, bottom + round(_USUAL_HEIGHT * (right - left))


def taller_boxes(sign: Box) -> list[Box]:
    """The box with room for a panel above it, and with room for panels at both ends."""
    left, top, right, bottom = sign
    panel = round(_PANEL * (right - left))
    return [(left, top - panel, right, bottom), (left, top - panel, right, bottom + panel)]


def board_around(ring: Box) -> Box:
    """Where the square of a zone sign would be."""
    left, top, right, bottom = ring
    rim = round(_ZONE_RIM * (right - left))
    return left - rim, top - rim, right + rim, bottom + rim


def stack_under(sign: Box, boxes: Sequence[Box]) -> list[int]:
    """The indices of the boxes that follow each other down from the sign."""
    left, _, right, bottom = sign
    width, stack = right - left, []
    for index in sorted(range(len(boxes)), key=lambda index: boxes[index][1]):
        x1, y1, x2, y2 = boxes[index]
        if (
            abs(x1 + x2 - left - right) / 2 <= _OFF_CENTRE * width
            and _GAPS[0] <= (y1 - bottom) / width <= _GAPS[1]
            and _WIDTHS[0] <= (x2 - x1) / width <= _WIDTHS[1]
        ):
            stack.append(index)
            bottom = y2
    return stack


def poles(boxes: Sequence[Box]) -> list[list[Box]]:
    """The boxes in groups, so that those that overlap or hang one under another are together."""
    groups: list[list[Box]] = []
    for box in boxes:
        joined = [group for group in groups if any(_adjoin(box, other) for other in group)]
        groups = [group for group in groups if group not in joined]
        groups.append([*(other for group in joined for other in group), box])
    return groups


def _adjoin(one: Box, other: Box) -> bool:
    if one[0] >= other[2] or other[0] >= one[2]:
        return False
    return max(one[1] - other[3], other[1] - one[3]) <= _GAPS[1] * max(one[2] - one[0], other[2] - other[0])
