import numpy as np
import pytest

from dhn_edge.imaging.crops import resize_crops
from dhn_edge.operators import OperatorSettings, lbp, rg
from dhn_edge.operators.edge import maps_of
from dhn_edge.operators.noise import ROUNDING_NOISE, estimate_noise
from dhn_edge.operators.windows import NEIGHBOURS, windows_of
from helpers import drawn

SIDE = OperatorSettings().crop_size


def noisy(base, sigma, count=32):
    picture = np.broadcast_to(base, (count, SIDE, SIDE, 3))
    return np.clip(np.rint(picture + np.random.default_rng(0).normal(0, sigma, picture.shape)), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("sigma", [1, 4, 12])
def test_noise_estimate_sees_past_edges_and_clipped_areas(sigma):
    grey = np.random.default_rng(0).normal(80, sigma, (40, 48, 48)).astype(np.float32)
    grey[:, :, 24:] += 90
    grey[:, :12] = 255
    assert estimate_noise(windows_of(grey)).mean() == pytest.approx(sigma, rel=0.1)


def test_noise_estimate_is_never_zero():
    assert estimate_noise(windows_of(np.full((1, SIDE, SIDE), 90, np.float32))) == pytest.approx(ROUNDING_NOISE)


@pytest.mark.parametrize("sigma", [1, 3, 10])
def test_pure_noise_has_no_confidence(sigma):
    maps = maps_of(noisy(120, sigma))
    assert maps.lbp_confidence.mean() < 0.1
    assert maps.rg_confidence.mean() < 0.1


def test_a_clear_colour_and_edge_have_full_confidence():
    picture = np.full((SIDE, SIDE, 3), 180)
    picture[:, 16:] = (30, 30, 190)
    maps = maps_of(noisy(picture, 3))
    assert maps.rg_confidence[..., 9:].mean() > 0.9
    assert maps.lbp_confidence.reshape(maps.lbp.shape[:3])[..., 14:16].mean() > 0.9


def test_rg_distance_is_chi_squared_for_grey():
    pixels = np.random.default_rng(0).normal(40, 4, (1, 200, 200, 3)).astype(np.float32)
    colour, intensity = rg.chromaticity(pixels, black_level=0)
    distance = np.divide(*rg.scatter_at_equal_noise(colour - rg.GREY, intensity, np.array([[16.0]])))
    assert distance.mean() == pytest.approx(rg.DEGREES_OF_FREEDOM, rel=0.04)


def test_lbp_distance_is_equation_13():
    grey = np.random.default_rng(0).normal(100, 5, (1, 3, 3)).astype(np.float32)
    z = np.array([grey[0, 1 + down, 1 + right] - grey[0, 1, 1] for down, right in NEIGHBOURS])
    expected = z @ np.linalg.inv(5**2 * (np.eye(8) + 1)) @ z
    assert lbp.window_variance(windows_of(grey)).item() * lbp.WINDOW_PIXELS / 5**2 == pytest.approx(expected, rel=1e-3)


def test_lbp_planes_compare_each_neighbour_with_the_centre():
    grey = np.random.default_rng(0).permutation(2 * 6 * 7).reshape(2, 6, 7).astype(np.float32)
    planes = lbp.comparison_planes(windows_of(grey), np.float32(1)).reshape(2, 4, 5, 8)
    for index, y, x, plane in np.ndindex(planes.shape):
        down, right = NEIGHBOURS[plane]
        assert planes[index, y, x, plane] == 255 * (
            grey[index, y + 1 + down, x + 1 + right] > grey[index, y + 1, x + 1]
        )


def test_illumination_correction_removes_a_tint_and_keeps_colour():
    picture = np.full((SIDE, SIDE, 3), (110, 120, 135))
    picture[:10] = (30, 30, 200)
    tint = maps_of(noisy(picture, 0, 1)).rg[0]
    assert np.abs(tint[:, 6:]).max() < 0.002
    assert tint[0, :5].min() > 0.3


def test_a_crop_does_not_depend_on_its_neighbours_in_the_batch():
    crops = resize_crops([*drawn("stop", 2), *drawn("yield", 2)], SIDE)
    together, alone = maps_of(crops), maps_of(crops[2:3])
    assert np.abs(together.lbp[2].astype(int) - alone.lbp[0]).max() <= 1
    np.testing.assert_allclose(together.rg_confidence[2], alone.rg_confidence[0], atol=1e-4)


def test_lbp_does_not_depend_on_exposure():
    crops = resize_crops(drawn("speed_limit_50", 8), SIDE) // 2 * 2
    bright, dim = maps_of(crops).lbp, maps_of(crops // 2).lbp
    assert np.abs(bright.astype(int) - dim).mean() < 4


def test_shrinking_averages_fine_detail():
    stripes = np.tile(np.array([0, 255], np.uint8)[:, None], (136, 68, 3))
    assert resize_crops([stripes], SIDE).std() < 2
