"""A frame with its signs drawn on it."""

import cv2

from dhn_edge.arrays import Bytes
from dhn_edge.results import FrameResult

_ACCEPTED, _FLAGGED, _FAULT = (90, 220, 60), (0, 180, 255), (80, 80, 255)


def annotate(image: Bytes, result: FrameResult) -> Bytes:
    picture = image.copy()
    scale = max(0.4, picture.shape[0] / 1300)
    for sign in result.signs:
        x1, y1, x2, y2 = sign.box
        prediction = sign.prediction
        colour = _FLAGGED if prediction.needs_review else _ACCEPTED
        text = (
            f"? {prediction.reasons[0]}"
            if prediction.needs_review
            else f"{prediction.label} {prediction.confidence:.0%}"
        )
        cv2.rectangle(picture, (x1 - 1, y1 - 1), (x2, y2), colour, max(1, round(3 * scale)))
        # Beside the box, since above it is the next sign on the pole.
        (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        _caption(
            picture,
            text,
            (x2 + 8 if x2 + width + 12 < picture.shape[1] else x1 - width - 9, (y1 + y2) // 2),
            scale,
            colour,
        )
    if result.health != "ok":
        _caption(picture, f"source is {result.health}", (20, round(40 * scale) + 10), 2 * scale, _FAULT)
    return picture


def _caption(
    picture: Bytes, text: str, left_middle: tuple[int, int], scale: float, colour: tuple[int, int, int]
) -> None:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    x, y = left_middle[0], left_middle[1] + height // 2
    cv2.rectangle(picture, (x - 3, y - height - 3), (x + width + 3, y + 5), colour, -1)
    cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, (0, 0, 0), 1, cv2.LINE_AA)
