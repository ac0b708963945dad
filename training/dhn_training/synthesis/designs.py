"""Ever new designs of any class: from the project's own drawings, and from artwork if there is any."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from dhn_edge.arrays import Bytes, Floats
from dhn_edge.catalogue import CATALOGUE, Entry
from dhn_edge.catalogue.meaning import LIMITS
from dhn_edge.catalogue.table import SAME, TEXT
from dhn_edge.model_format.spec import BOARD, NOT_A_SIGN, OTHER_SIGN
from dhn_training.data.pixels import Pixels
from dhn_training.data.scenes import Scene
from dhn_training.progress import progress
from dhn_training.synthesis.artwork import Artwork, read_artwork
from dhn_training.synthesis.drawing.canvas import Drawing
from dhn_training.synthesis.drawing.clutter import CLUTTER, Backgrounds
from dhn_training.synthesis.drawing.glyphs import find_fonts
from dhn_training.synthesis.drawing.named import DRAWINGS
from dhn_training.synthesis.drawing.other_signs import LIKENESSES, MADE_UP, Families
from dhn_training.synthesis.drawing.variants import VARIANTS
from dhn_training.synthesis.drawing.writing import board
from dhn_training.synthesis.reframing import Pictogram, pictogram_of, reframe
from dhn_training.synthesis.renderer import Renderer
from dhn_training.synthesis.sprites import in_other_colours, redrawn, scaled_to, taped_out, thumbnail

_SIZE = 72
_SHARES = {"named": 0.75, OTHER_SIGN: 0.16, BOARD: 0.055, NOT_A_SIGN: 0.035}
_SHARES_WITHOUT_ARTWORK = {"named": 0.42, OTHER_SIGN: 0.43, BOARD: 0.07, NOT_A_SIGN: 0.08}
_DRAWN_SHARE, _REFRAMED_SHARE = 0.25, 0.5
_VARIANT_SHARE, _NUMBERED_VARIANT_SHARE = 0.2, 0.35
_FAVOUR = 5
_SYMMETRIC, _NEAR_COPY = 0.8, 0.7
# Upside down, these are themselves or another real sign, whatever their pixels say.
_TURNABLE = ("roundabout", "narrow", "widen", "divided", "two_way", "oncoming", "dip", "hump", "lane")


@dataclass(frozen=True, slots=True)
class Design:
    sprite: Pixels
    label: str


class Designer:
    def __init__(self, renderer: Renderer | None = None, artwork: Artwork | None = None):
        self.renderer, self._artwork = renderer or Renderer(), artwork or Artwork({}, [])
        self._pictograms = {
            label: list(
                filter(None, (pictogram_of(each, CATALOGUE[label].meaning.category == "plate") for each in own))
            )
            for label, own in self._artwork.named.items()
        }
        self._choices: dict[str, tuple[_Lottery[Bytes], _Lottery[Pictogram]]] = {}
        self._unknown = MADE_UP if artwork else MADE_UP | LIKENESSES
        self._unnamed = {
            is_board: [sprite for sprite in self._artwork.unnamed if _is_board(sprite) == is_board]
            for is_board in (False, True)
        }
        self.labels = [label for label in CATALOGUE if label in DRAWINGS or self._has_artwork(label)]

    def designs(self, labels: Sequence[str], count: int, rng: Generator) -> Iterator[Design]:
        """Those classes of `labels` that can be made, and the rejects. Any other class is an unknown sign.

        Named classes are made too, or a network would learn that "made" means "unknown".
        """
        named = _by_frequency([label for label in self.labels if label in labels])
        # What a class is most easily taken for is its own kind: a 50 for a 60.
        kinds = {CATALOGUE[label].meaning.kind for label in named.items}
        others = _by_frequency([label for label in self.labels if label not in labels], favoured=kinds)
        shares = (_SHARES if self._artwork.named else _SHARES_WITHOUT_ARTWORK) | ({} if named.items else {"named": 0})
        for kind in rng.choice(list(shares), count, p=np.divide(list(shares.values()), sum(shares.values()))).tolist():
            label = named.draw(rng) if kind == "named" else kind
            if kind == "named":
                sprite = self.sprite_of(label, rng)
            elif kind == OTHER_SIGN:
                sprite = self._unknown_sign(named, others, rng)
            elif kind == BOARD and self._unnamed[True] and rng.random() < 0.55:
                sprite = redrawn(_pick(self._unnamed[True], rng), rng)
            else:
                sprite = redrawn(self.renderer.sprite_of(board if kind == BOARD else _pick(CLUTTER, rng), rng), rng)
            yield Design(scaled_to(sprite, _SIZE), label)

    def sprite_of(self, label: str, rng: Generator) -> Bytes:
        entry, has_artwork = CATALOGUE[label], self._has_artwork(label)
        if label in VARIANTS and rng.random() < (_NUMBERED_VARIANT_SHARE if "limit" in label else _VARIANT_SHARE):
            return redrawn(self.renderer.sprite_of(VARIANTS[label], rng), rng)
        if label in DRAWINGS and (not has_artwork or rng.random() < (0.6 if "limit" in label else _DRAWN_SHARE)):
            return redrawn(self.renderer.sprite_of(DRAWINGS[label], rng), rng)
        if label not in self._choices:
            self._choices[label] = self._choices_for(entry)
        designs, pictograms = self._choices[label]
        if pictograms.items and (rng.random() < _REFRAMED_SHARE or not designs.items):
            drawing = partial(reframe, pictogram=pictograms.draw(rng), frame=_pick(entry.frames, rng))
            return redrawn(self.renderer.sprite_of(drawing, rng), rng)
        return redrawn(designs.draw(rng), rng)

    def _choices_for(self, entry: Entry) -> tuple[_Lottery[Bytes], _Lottery[Pictogram]]:
        """A design that many countries share must not crowd out one that a single country has."""
        own, twin = self._artwork.named.get(entry.label, []), entry.label if entry.mirror == SAME else entry.mirror
        designs = own + [cv2.flip(each, 1) for each in self._artwork.named.get(twin, [])]
        # The words on some designs read backwards in a mirror, so the design as it stands comes more often.
        weights = _rarity(designs) * np.where(np.arange(len(designs)) < len(own), 1, 0.35)
        pictograms = self._pictograms_for(entry.label) if entry.frames else []
        inks = [cv2.cvtColor(each.ink[..., 3], cv2.COLOR_GRAY2BGRA) for each in pictograms]
        return _Lottery(designs, weights), _Lottery(pictograms, _rarity(inks))

    def _has_artwork(self, label: str) -> bool:
        entry = CATALOGUE[label]
        return bool({label, entry.mirror} & set(self._artwork.named) or (entry.frames and self._pictograms_for(label)))

    def _pictograms_for(self, label: str) -> list[Pictogram]:
        entry = CATALOGUE[label]
        own = self._pictograms.get(label, [])
        if not {"ring", "slashed", "warning", "triangle", "diamond", "yellow"} >= set(entry.frames):
            own = [each for each in own if not each.coloured]
        lent = [each for other in entry.pictograms_of for each in self._pictograms.get(other, []) if not each.coloured]
        mirrored = {SAME: own + lent}.get(entry.mirror) or self._pictograms.get(entry.mirror, [])
        return own + lent + [each.mirrored for each in mirrored if not each.slashed]

    def _unknown_sign(self, named: _Lottery[str], others: _Lottery[str], rng: Generator) -> Bytes:
        roll = rng.random()
        if roll < (0.45 if self._artwork.named else 0.2) and named.items:
            # It is mostly limits that road crews tape out, so one gets a second chance to be chosen.
            label = max(named.draw(rng), named.draw(rng), key=lambda each: CATALOGUE[each].meaning.kind in LIMITS)
            spoilt = _spoilt(self.sprite_of(label, rng), label, rng)
            if spoilt is not None:
                return spoilt
        elif roll < 0.65 and self._unnamed[False]:
            return redrawn(_pick(self._unnamed[False], rng), rng)
        elif roll < 0.65 and others.items:
            return self.sprite_of(others.draw(rng), rng)
        # Bent like the named designs, or a network would learn that what is bent has a name.
        return redrawn(self.renderer.sprite_of(_pick_family(self._unknown, rng), rng), rng)


def designer_with(artwork: Sequence[Path], fonts: Sequence[Path], scenes: Sequence[Scene] = ()) -> Designer:
    backgrounds = Backgrounds(scene.without_signs() for scene in progress(scenes, "Cutting backgrounds"))
    return Designer(Renderer(find_fonts(fonts), backgrounds), read_artwork(artwork) if artwork else None)


class _Lottery[Item]:
    def __init__(self, items: Sequence[Item], weights: ArrayLike):
        self.items, self._bounds = items, np.cumsum(weights)

    def draw(self, rng: Generator) -> Item:
        return self.items[int(self._bounds.searchsorted(rng.random() * self._bounds[-1]))]


def _by_frequency(labels: list[str], favoured: Container[str] = ()) -> _Lottery[str]:
    entries = [CATALOGUE[label] for label in labels]
    return _Lottery(labels, [each.frequency * (_FAVOUR if each.meaning.kind in favoured else 1) for each in entries])


def _rarity(sprites: Sequence[Bytes]) -> Floats:
    """A weight for each, which falls with the number of its near copies."""
    looks = np.array([thumbnail(sprite) for sprite in sprites], ndmin=2)
    return np.maximum((looks @ looks.T > _NEAR_COPY).sum(axis=1), 1)[: len(sprites)] ** -0.65


def _spoilt(sprite: Bytes, label: str, rng: Generator) -> Bytes | None:
    """Crossed out, in the wrong colours, upside down or mirrored, unless that leaves it valid."""
    entry, roll = CATALOGUE[label], rng.random()
    if entry.meaning.category == "plate":
        return None
    if roll > 0.9:
        return in_other_colours(sprite, rng) if entry.meaning.category != "information" else None
    if roll < 0.5:
        return None if label in ("no_stopping", "no_parking") else taped_out(sprite, rng, has_no_slashed_twin(label))
    changed = cv2.flip(sprite, 1 if entry.mirror == TEXT and roll < 0.7 else -1)
    is_triangle = abs(sprite[..., 3].mean(axis=1) @ np.linspace(-1, 1, len(sprite))) > 20 * len(sprite)
    turnable = entry.mirror not in (SAME, TEXT) or any(word in label for word in _TURNABLE)
    return changed if is_triangle or not (turnable or thumbnail(changed) @ thumbnail(sprite) > _SYMMETRIC) else None


def has_no_slashed_twin(label: str) -> bool:
    meaning = CATALOGUE[label].meaning
    return meaning.kind in ("speed_limit", "stop", "no_entry") or meaning.category == "warning"


def _is_board(sprite: Bytes) -> bool:
    """A rectangle, but for the upright blue ones, which are signs with a pictogram."""
    blue, _, red, alpha = cv2.mean(sprite)
    return alpha > 225 and not (blue > red + 30 and sprite.shape[1] < 1.1 * sprite.shape[0])


def _pick[Item](items: Sequence[Item], rng: Generator) -> Item:
    return items[int(rng.integers(len(items)))]


def _pick_family(families: Families, rng: Generator) -> Drawing:
    weights, drawings = zip(*families.values(), strict=True)
    return _Lottery(drawings, weights).draw(rng)
