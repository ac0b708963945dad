"""The paper recipe: rg and three scales of decimal LBP, each with the Bayesian confidence."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from dhn_edge.arrays import Bytes, Floats, Inputs
from dhn_edge.operators import lbp, rg
from dhn_edge.operators.checks import as_batch
from dhn_edge.operators.confidence import bayesian_confidence
from dhn_edge.operators.noise import noise_of_planes

Configuration = Literal["CNN", "rg", "rgConf", "LBP", "LBPConf", "rg+LBP", "rg+LBPConf", "rgConf+LBP", "rgConf+LBPConf"]
CONFIGURATIONS: tuple[Configuration, ...] = get_args(Configuration)

# Appendix C.4: the share of a sign's pixels for which H0 holds. The LBP scales are (radius, points).
GREY_PRIOR = 0.472
FLAT_PRIORS = {(1, 8): 0.5445, (3, 24): 0.522, (5, 40): 0.5036}
CHANNELS = {"rgb": 3, "rg": 2, "lbp": len(FLAT_PRIORS)}

_BLACK_LEVEL = 1e-4  # makes pure black grey, and moves nothing else


class Measurement(NamedTuple):
    """One operator's maps, each (N, channels, H, W). The last two are None unless they were asked for."""

    values: Floats
    squared_distance: Floats | None = None
    confidence: Floats | None = None


def streams_of(configuration: Configuration) -> dict[str, bool]:
    """The name of each input stream, and whether its confidence goes with it."""
    parts = configuration.replace("CNN", "rgb").split("+")
    return {part.removesuffix("Conf").lower(): part.endswith("Conf") for part in parts}


def inputs(crops: Bytes, configuration: Configuration) -> Inputs:
    """The configuration's maps by name, for BGR pictures (N, H, W, 3) in 0-255."""
    named = {}
    for name, with_confidence in streams_of(configuration).items():
        measured = OPERATORS[name](crops, with_confidence)
        named[name] = measured.values
        if measured.confidence is not None:
            named[f"{name}_confidence"] = measured.confidence
    return named


def pixels(crops: Bytes, with_confidence: bool = False) -> Measurement:
    """RGB in 0-1: the baseline's input, and what the VAE reconstructs."""
    return Measurement(np.ascontiguousarray(as_batch(crops)[..., ::-1].transpose(0, 3, 1, 2), np.float32) / 255)


def colour(crops: Bytes, with_confidence: bool = True) -> Measurement:
    """Section 4.1. The values are r and g minus 1/3, which half precision keeps better."""
    picture = as_batch(crops).astype(np.float32)
    count, height, width = picture.shape[:3]
    chromaticity, intensity = rg.chromaticity(picture, _BLACK_LEVEL)
    tint = rg.corrected_tint(chromaticity)
    values = np.ascontiguousarray(tint.transpose(1, 0, 2)).reshape(count, 2, height, width)
    if not with_confidence:
        return Measurement(values)
    channels = np.ascontiguousarray(picture.transpose(3, 0, 1, 2)).reshape(-1, height, width)
    distance = rg.distance_from_grey(tint, intensity, noise_of_planes(channels).reshape(3, count)[::-1])
    confidence = bayesian_confidence(distance, rg.DEGREES_OF_FREEDOM, GREY_PRIOR)
    return Measurement(values, distance.reshape(count, 1, height, width), confidence.reshape(count, 1, height, width))


def texture(crops: Bytes, with_confidence: bool = True) -> Measurement:
    """Section 4.2, with one channel for each scale."""
    # The sum is exact, so that equal intensities compare as equal.
    intensity = (as_batch(crops).astype(np.float32) @ np.ones(3, np.float32)) / 3
    noise = noise_of_planes(intensity) if with_confidence else None
    codes, distances, confidences = [], [], []
    for (radius, points), prior in FLAT_PRIORS.items():
        differences = lbp.ring_differences(intensity, radius, points)
        codes.append(lbp.decimal_code(differences))
        if noise is not None:
            distances.append(lbp.ring_distance_from_flat(differences, noise))
            confidences.append(bayesian_confidence(distances[-1], points, prior))
    shape = (len(intensity), -1, *intensity.shape[1:])
    return Measurement(*(np.stack(maps, axis=1).reshape(shape) for maps in (codes, distances, confidences) if maps))


OPERATORS = {"rgb": pixels, "rg": colour, "lbp": texture}
