import cv2
import numpy as np
import pytest

from dhn_edge import DhnError
from dhn_edge.catalogue import CATALOGUE
from dhn_training.synthesis.artwork import read_artwork
from dhn_training.synthesis.designs import Designer
from dhn_training.synthesis.drawing.canvas import Canvas
from dhn_training.synthesis.drawing.named import DRAWINGS
from dhn_training.synthesis.drawing.other_signs import HELD_OUT
from dhn_training.synthesis.drawing.variants import VARIANTS
from dhn_training.synthesis.sprites import in_other_colours
from helpers import write

SQUARE = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 6"><rect width="9" height="6" fill="#00f"/></svg>'


def design(path, drawing, on_white=False):
    canvas = Canvas(np.random.default_rng(0)).in_standard_paints()
    DRAWINGS.get(drawing, drawing)(canvas)
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), canvas.pixels[..., :3] + ~canvas.pixels[..., 3:] if on_white else canvas.pixels)


def test_artwork_is_known_by_code_by_mapillary_name_and_by_label(tmp_path):
    design(tmp_path / "DE/206.png", "stop", on_white=True)
    design(tmp_path / "DE/274_1_20.png", "speed_limit_zone_20")
    design(tmp_path / "DE/999.png", HELD_OUT["numbered shield"])
    design(tmp_path / "warning--curve-left--g1.png", "curve_left")
    write(tmp_path / "parking/mine.svg", SQUARE)
    artwork = read_artwork([tmp_path])
    assert sorted(artwork.named) == ["curve_left", "parking", "stop"]
    assert len(artwork.unnamed) == 1
    assert artwork.named["parking"][0].shape == (75, 112, 4)
    assert artwork.named["stop"][0][[0, 56], [0, 56], 3].tolist() == [0, 255]


def test_a_pictogram_moves_into_other_frames_and_into_its_mirror_twin(tmp_path, classifier, monkeypatch):
    monkeypatch.delitem(VARIANTS, "road_narrows_on_left")  # which is a diamond too
    design(tmp_path / "road_narrows_on_right.png", "road_narrows_on_right")
    designer, rng = Designer(artwork=read_artwork([tmp_path])), np.random.default_rng(0)
    sprites = [designer.sprite_of("road_narrows_on_left", rng) for _ in range(40)]
    diamonds = [sprite for sprite in sprites if sprite[-3, 8, 3] == 0 and abs(len(sprite) - sprite.shape[1]) < 4]
    assert 2 <= len(diamonds) < 20
    pictures = [designer.renderer.picture_of(sprite, "", rng, 80).tight for sprite in sprites]
    assert [each.label for each in classifier.classify_batch(pictures)].count("road_narrows_on_left") >= 36


def test_every_national_form_is_of_a_class_and_fills_its_canvas():
    assert set(VARIANTS) <= set(CATALOGUE)
    renderer, rng = Designer().renderer, np.random.default_rng(0)
    for label, drawing in VARIANTS.items():
        for _ in range(5):
            assert max(renderer.sprite_of(drawing, rng).shape[:2]) > 0.8 * len(Canvas(rng).pixels), label


def test_only_a_red_or_blue_sign_is_spoilt_by_other_colours():
    renderer, rng = Designer().renderer, np.random.default_rng(0)
    blue, _, red, _ = cv2.mean(in_other_colours(renderer.sprite_of(DRAWINGS["ahead_only"], rng), rng))
    assert red > blue + 30
    assert in_other_colours(renderer.sprite_of(DRAWINGS["end_of_all_restrictions"], rng), rng) is None


@pytest.mark.parametrize(("name", "cause"), [("a.svg", "not a readable drawing"), ("a.txt", "holds no artwork")])
def test_bad_artwork_is_named(tmp_path, name, cause):
    write(tmp_path / name, "broken")
    with pytest.raises(DhnError, match=cause):
        read_artwork([tmp_path])
