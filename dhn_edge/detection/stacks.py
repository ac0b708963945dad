"""Which boxes hang under a sign, on the same pole."""

from collections.abc import Sequence

from dhn_edge.imaging.boxes import Box

# In widths of the sign.
_OFF_CENTRE = 0.4
_GAPS = (-0.3, 0.45)
_WIDTHS = (0.4, 2.0)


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
