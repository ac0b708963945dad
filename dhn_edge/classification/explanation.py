"""A picture of how one crop was read."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.classification.classifier import Classifier
from dhn_edge.imaging.crops import resize_crops
from dhn_edge.operators import OperatorSettings, edge, paper
from dhn_edge.operators.lbp import UNDECIDED
from dhn_edge.operators.rg import GREY
from dhn_edge.operators.windows import NEIGHBOURS

_TILE, _GAP, _LINE = 192, 16, 24
_CANDIDATES = 5
_INK, _PAPER, _BAR = (30, 30, 30), (255, 255, 255), (70, 120, 200)
_ACCEPTED, _FLAGGED = (20, 130, 60), (200, 90, 0)


def rg_picture(tint: Floats) -> Bytes:
    """The BGR colours of rg minus 1/3, (2, H, W), all at one brightness."""
    red, green = tint + GREY
    colour = np.dstack([1 - red - green, green, red])
    return _to_bytes(colour / colour.max(axis=2, keepdims=True) * 0.85)


def operator_pictures(picture: Bytes, settings: OperatorSettings) -> dict[str, Bytes]:
    """The recipe's maps of one picture, each as a BGR image under its title."""
    crops = resize_crops([picture], settings.crop_size)
    if settings.recipe == "paper":
        (tint, _, rg_confidence), (codes, _, confidence) = paper.colour(crops), paper.texture(crops)
        assert rg_confidence is not None and confidence is not None
        texture = {"LBP (three scales)": np.dstack(2 * codes[0]), "LBP confidence": np.dstack(confidence[0])}
    else:
        maps = edge.maps_of(crops, weighted=settings.recipe != "edge-unweighted")
        tint, rg_confidence, confidence = maps.rg, maps.rg_confidence, maps.lbp_confidence.reshape(maps.lbp.shape[1:3])
        texture = {"LBP (hue: direction)": _directions(maps.lbp[0]), "LBP confidence": np.dstack([confidence] * 3)}
    colour = {"rg colour": rg_picture(tint[0]), "rg confidence": _to_bytes(np.dstack([rg_confidence[0, 0]] * 3))}
    return colour | {title: _to_bytes(unit) for title, unit in texture.items()}


def _directions(planes: Bytes) -> Floats:
    """The eight comparisons point toward the brighter side; that direction is drawn as a hue."""
    down, right = np.moveaxis((planes.astype(np.float32) - UNDECIDED) @ np.array(NEIGHBOURS, np.float32), 2, 0)
    strength = np.clip(np.hypot(down, right) / (6 * UNDECIDED), 0, 1)
    direction = np.dstack([np.degrees(np.arctan2(down, right)) % 360, np.full_like(down, 0.7), strength])
    return cv2.cvtColor(direction, cv2.COLOR_HSV2BGR)


def explain(picture: Bytes, classifier: Classifier) -> Image.Image:
    spec, evidence = classifier.network.spec, classifier.cascade.read([picture])
    prediction = evidence.predictions(classifier.rule)[0]
    probabilities = classifier.rule.probabilities(evidence.logits[0])
    tiles = {"crop": picture} | operator_pictures(picture, spec.operators)
    maps = edge.maps_of(resize_crops([picture], OperatorSettings().crop_size))

    size = (len(tiles) * (_TILE + _GAP) + _GAP, _TILE + (_CANDIDATES + 3) * _LINE + 4 * _GAP)
    sheet = Image.new("RGB", size, _PAPER)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(17)
    for column, (title, tile) in enumerate(tiles.items()):
        x = _GAP + column * (_TILE + _GAP)
        pen.text((x, _GAP), title, _INK, font)
        enlarged = cv2.resize(tile, (_TILE, _TILE), interpolation=cv2.INTER_AREA)
        sheet.paste(Image.fromarray(cv2.cvtColor(enlarged, cv2.COLOR_BGR2RGB)), (x, _GAP + _LINE))

    y = 2 * _GAP + _LINE + _TILE
    verdict = (
        f"Needs review: {', '.join(prediction.reasons)}" if prediction.needs_review else f"Accepted: {prediction.label}"
    )
    pen.text((_GAP, y), verdict, _FLAGGED if prediction.needs_review else _ACCEPTED, font)
    measures = f"noise {maps.noise[0]:.1f} and contrast {maps.contrast[0]:.1f} grey levels"
    height, width = picture.shape[:2]
    pen.text(
        (_GAP, y + _LINE),
        f"{width}x{height} px; {measures}; accepted from {classifier.rule.threshold:.1%}",
        _INK,
        font,
    )
    for row, output in enumerate(np.argsort(-probabilities)[:_CANDIDATES]):
        top = y + _GAP + (row + 2) * _LINE
        pen.text((_GAP, top), spec.outputs[output], _INK, font)
        pen.text((370, top), f"{probabilities[output]:.1%}", _INK, font, anchor="ra")
        pen.rectangle((385, top + 3, 385 + (size[0] - 385 - _GAP) * probabilities[output], top + _LINE - 5), _BAR)
    return sheet


def _to_bytes(unit: Floats) -> Bytes:
    return (np.clip(unit, 0, 1) * 255).astype(np.uint8)
