"""What weather, light and cameras do to a picture. Each takes and returns BGR bytes, at a strength in 0-1."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from dhn_edge.arrays import Bytes, Floats

Corruption = Callable[[Bytes, Generator, float], Bytes]

_LEVELS = np.arange(256, dtype=np.float32) / 255
_NOISE_BANK_SIZE = 1 << 22
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@cache
def _noise_bank() -> Floats:
    """Slicing noise that was drawn once is many times faster than drawing it for each picture."""
    return np.random.default_rng(0).standard_normal(_NOISE_BANK_SIZE, np.float32)


def _scale_channels(picture: Bytes, gains: Floats, offset: float = 0.0) -> Bytes:
    return cv2.transform(picture, np.column_stack([np.diag(gains), np.full(3, offset)]))


def noise(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    start = rng.integers(_NOISE_BANK_SIZE - picture.size)
    grain = _noise_bank()[start : start + picture.size].reshape(picture.shape)
    return cv2.addWeighted(picture, 1, grain, 20 * strength, 0, dtype=cv2.CV_8U)


def dark(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    return noise(cv2.convertScaleAbs(picture, alpha=0.12**strength), rng, 0.06 * strength * rng.random())


def overexposed(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    return cv2.convertScaleAbs(picture, alpha=1 + 1.5 * strength)


def colour_cast(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    direction = rng.standard_normal(3)
    direction -= direction.mean()
    return _scale_channels(picture, np.exp(0.5 * strength * direction / np.abs(direction).max()))


def fog(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    veil = 0.8 * strength
    return cv2.convertScaleAbs(picture, alpha=1 - veil, beta=veil * rng.uniform(120, 230))


def hard_shadow(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    """Everything on one side of a line, or a band, loses up to three quarters of its light."""
    height, width = picture.shape[:2]
    angle = rng.uniform(0, 2 * np.pi)
    across = np.linspace(-1, 1, width) * np.cos(angle) + np.linspace(-1, 1, height)[:, None] * np.sin(angle)
    edge = rng.uniform(-0.6, 0.6)
    shaded = across > edge
    if rng.random() < 0.35:
        shaded &= across < edge + rng.uniform(0.2, 0.9)
    return cv2.copyTo(cv2.convertScaleAbs(picture, alpha=1 - 0.75 * strength), shaded.view(np.uint8), picture.copy())


def _blotches(picture: Bytes, rng: Generator, cells: int) -> Floats:
    """A smooth random field in 0-1, of the picture's shape."""
    field = cv2.resize(rng.random((cells, cells), np.float32), picture.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return cv2.cvtColor(field, cv2.COLOR_GRAY2BGR)


def dappled(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    """Sunlight through leaves."""
    shade = np.clip((_blotches(picture, rng, int(rng.integers(3, 9))) - 0.5) * 5, -0.4, 1)
    return cv2.multiply(picture, 1 - 0.75 * strength * shade, dtype=cv2.CV_8U)


def glare(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    veil = np.square(_blotches(picture, rng, int(rng.integers(2, 5))))
    return cv2.addWeighted(picture, 1, veil, strength * min(2 * cv2.mean(picture)[1], 160), 0, dtype=cv2.CV_8U)


def bloom(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    """Bright paint bleeds into dark strokes, or the other way."""
    spread = (cv2.dilate if rng.random() < 0.65 else cv2.erode)(picture, _CROSS)
    share = strength * min(min(picture.shape[:2]) / 50, 1)
    return cv2.addWeighted(picture, 1 - share, spread, share, 0)


def motion_blur(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    """A streak of up to a fifth of a crop's side."""
    length = 0.2 * strength * min(*picture.shape[:2], 64)
    reach = int(length / 2) + 1
    angle = rng.uniform(0, np.pi)
    steps = np.linspace(-length / 2, length / 2, 16)
    columns, rows = (np.rint(steps * along).astype(int) + reach for along in (np.cos(angle), np.sin(angle)))
    kernel = np.bincount(rows * (2 * reach + 1) + columns, minlength=(2 * reach + 1) ** 2) / len(steps)
    return cv2.filter2D(picture, -1, kernel.reshape(2 * reach + 1, -1))


def defocus(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    return cv2.GaussianBlur(picture, (0, 0), 0.3 + 0.035 * strength * min(*picture.shape[:2], 48))


def sharpened(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    amount = 2 * strength
    return cv2.addWeighted(picture, 1 + amount, cv2.GaussianBlur(picture, (5, 5), rng.uniform(0.7, 1.6)), -amount, 0)


def compressed(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    _, data = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(90 - 65 * strength)])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))


def tone_curve(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    gamma = np.exp(0.7 * strength * (1 if rng.random() < 0.5 else -1))
    return cv2.LUT(picture, (255 * _LEVELS**gamma + 0.5).astype(np.uint8))


def saturation(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    """Other cameras render colour much paler, or much richer."""
    gain = np.exp(strength * (0.9 if rng.random() < 0.55 else -1.4))
    return cv2.transform(picture, gain * np.eye(3) + (1 - gain) / 3)


def monochrome(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    """A grey camera, to which red may be dark or light. Some leave the pattern of their sensor's pixels."""
    grey = cv2.transform(picture, rng.dirichlet((1, 2.5, 2.5))[None])
    if rng.random() < 0.55:
        share = rng.random() ** 2
        grey = cv2.addWeighted(grey, 1 - share, _mosaic(picture), share, 0)
        down, across = rng.integers(2, size=2)
        grey[down::2, across::2] = grey[down::2, across::2] * np.float32(1 - 0.4 * strength)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


def _mosaic(picture: Bytes) -> Bytes:
    """What a colour sensor records: one channel at each pixel, in the order RGGB."""
    mosaic = picture[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = picture[::2, ::2, 2], picture[1::2, 1::2, 0]
    return mosaic


def fringed(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    """The false colours that a plain reading of the sensor's mosaic gives to fine strokes."""
    return cv2.addWeighted(picture, 1 - strength, cv2.cvtColor(_mosaic(picture), cv2.COLOR_BayerRGGB2BGR), strength, 0)


def colour_bleed(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    """Video keeps colour at a fraction of the resolution."""
    planes = cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb)
    smeared = cv2.GaussianBlur(planes, (9, 9), 0.7 + 3 * strength)
    smeared[..., 0] = planes[..., 0]
    return cv2.cvtColor(smeared, cv2.COLOR_YCrCb2BGR)


def occlusion(picture: Bytes, rng: Generator, strength: float) -> Bytes:
    """A sticker, a leaf or a branch."""
    height, width = picture.shape[:2]
    picture = picture.copy()
    colour = (picture[rng.integers(height), rng.integers(width)] * rng.uniform(0.4, 1.3)).tolist()
    centre = (int(rng.integers(width)), int(rng.integers(height)))
    long, short = (0.16, 0.11) if rng.random() < 0.7 else (0.7, 0.03)
    axes = (int(width * long * (0.4 + strength)), int(height * short * (0.4 + strength)))
    return cv2.ellipse(picture, centre, axes, rng.uniform(0, 180), 0, 360, colour, -1)


def corrupt(picture: Bytes, rng: Generator, probabilities: dict[Corruption, float], severity: float = 1) -> Bytes:
    """Apply each corruption, in order, with its probability and a random strength. `severity` scales both."""
    rolls, strengths = rng.random((2, len(probabilities))).tolist()
    for (corruption, chance), roll, strength in zip(probabilities.items(), rolls, strengths, strict=True):
        if roll < chance * severity:
            picture = corruption(picture, rng, strength * severity)
    return picture
