import numpy as np
import pytest
from PIL import Image

from dhn_edge import DhnError
from dhn_edge.operators import edge, paper
from dhn_edge.operators.noise import estimate_noise

PICTURES = np.random.default_rng(0).integers(256, size=(2, 49, 64, 3), dtype=np.uint8)


def test_an_oblong_picture_gives_the_maps_of_its_transpose():
    turned = PICTURES.transpose(0, 2, 1, 3)
    for upright, other in zip(paper.colour(PICTURES), paper.colour(turned), strict=True):
        assert upright.transpose(0, 1, 3, 2) == pytest.approx(other, rel=1e-2, abs=2e-3)
    upright, other = edge.maps_of(PICTURES), edge.maps_of(turned)
    assert (upright.lbp.shape, upright.rg.shape) == ((2, 47, 62, 8), (2, 2, 24, 32))
    assert upright.rg_confidence.transpose(0, 1, 3, 2) == pytest.approx(other.rg_confidence, abs=2e-3)
    assert edge.maps_of(PICTURES[1]).rg[0] == pytest.approx(upright.rg[1], abs=1e-5)


@pytest.mark.parametrize("size", [(1, 1), (2, 9), (3, 3), (17, 17), (5, 3)])
def test_the_papers_operators_take_any_size(size):
    for maps in paper.inputs(PICTURES[:, : size[0], : size[1]], "rgConf+LBPConf").values():
        assert (maps.shape[2:], np.isfinite(maps).all()) == (size, True)


@pytest.mark.parametrize("operator", [paper.colour, paper.texture, paper.pixels, edge.maps_of, estimate_noise])
@pytest.mark.parametrize(
    ("pictures", "cause"),
    [
        (PICTURES / 255, "multiply those in 0-1"),
        (PICTURES.astype(np.uint16) << 8, "uint16"),
        (PICTURES * np.nan, "nan"),
        (Image.fromarray(PICTURES[0]), "is a Image"),
        (PICTURES.transpose(0, 3, 1, 2), "shape"),
    ],
)
def test_what_would_be_misread_is_refused_by_name(operator, pictures, cause):
    with pytest.raises(DhnError, match=cause):
        operator(pictures)


def test_noise_is_estimated_from_a_plain_array():
    grey = np.random.default_rng(0).normal(120, 6, (90, 120)).astype(np.uint8)
    assert estimate_noise(grey) == pytest.approx([6], rel=0.1)
