"""The paper's operators against a plain reading of its equations, and its statistics against sampling."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dhn_edge.imaging.crops import resize_crops
from dhn_edge.operators import lbp, paper, rg
from dhn_edge.operators.confidence import bayesian_confidence, mixture_moments
from dhn_edge.operators.noise import estimate_noise
from dhn_edge.operators.windows import windows_of
from helpers import drawn

SIDE = 20


@pytest.fixture(scope="module")
def crops():
    grain = np.random.default_rng(0).normal(0, (2, 3, 5), (2, SIDE, SIDE, 3))
    return np.clip(resize_crops(drawn("speed_limit_30", 2), SIDE) * 0.8 + 20 + grain, 0, 255).astype(np.uint8)


def noise_of(plane):
    return float(estimate_noise(windows_of(np.array(plane[None], np.float32)))[0])


def posterior(distance, median, k, null_prior):
    """Equations 1, 5 and 6, and appendix C.3. The curve is walked outward from H0's mean, and never turns back."""

    def log_likelihood(x, a, b):
        variance = 2 * k + 2 * (a + b) + (b - a) ** 2 / 12
        return -((x - k - (a + b) / 2) ** 2) / (2 * variance) - math.log(2 * math.pi * variance) / 2

    confidences = []
    for split in (0, 100, 1000, median / 2):
        path = np.linspace(k + split / 2, distance, 2000)
        ratio = log_likelihood(path, split, 1.75 * median) - log_likelihood(path, 0, split)
        log_odds = (ratio.max() if distance > path[0] else ratio.min()) + math.log((1 - null_prior) / null_prior)
        confidences.append(1 / (1 + math.exp(min(-log_odds, 500))))
    return np.mean(confidences)


def test_the_noise_estimate_is_the_mask_over_the_flattest_tenth(crops):
    plane, pixels = crops[0, ..., 1].astype(float), []
    for y, x in np.ndindex(SIDE - 2, SIDE - 2):
        window = plane[y : y + 3, x : x + 3]
        slope = abs([1, 2, 1] @ window @ [-1, 0, 1]) + abs([-1, 0, 1] @ window @ [1, 2, 1])
        pixels.append((slope, abs([1, -2, 1] @ window @ [1, -2, 1])))
    limit = sorted(pixels)[len(pixels) // 10][0]
    responses = [response for slope, response in pixels if slope <= limit]
    assert noise_of(plane) == pytest.approx(math.sqrt(math.pi / 2) / 6 * np.mean(responses), rel=1e-4)


def test_colour_follows_equations_7_8_and_36_pixel_by_pixel(crops):
    measured, picture = paper.colour(crops), crops[1, ..., ::-1].astype(float)
    sums = picture.sum(axis=2)
    r, g = (
        share / (3 * np.mean([*share[abs(share - 1 / 3) < 0.05], 1 / 3]))
        for share in (picture[..., 0] / sums, picture[..., 1] / sums)
    )
    red, green, blue = (noise_of(picture[..., channel]) ** 2 for channel in range(3))
    mean = (red + green + blue) / 3
    between = -(green + red) / (3 * mean) + 3 / 9
    shape = np.array([[red / mean * (1 - 2 / 3) + 3 / 9, between], [between, green / mean * (1 - 2 / 3) + 3 / 9]])
    distances = np.zeros((SIDE, SIDE))
    for y, x in np.ndindex(SIDE, SIDE):
        offset = np.array([r[y, x], g[y, x]]) - 1 / 3
        distances[y, x] = offset @ np.linalg.inv(mean / sums[y, x] ** 2 * shape) @ offset
    confidence = [posterior(distance, np.median(distances), 2, 0.472) for distance in distances.flat]

    np.testing.assert_allclose(measured.values[1] + 1 / 3, [r, g], atol=1e-5)
    np.testing.assert_allclose(measured.squared_distance[1, 0], distances, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(measured.confidence[1].ravel(), confidence, atol=2e-3)


@pytest.mark.parametrize(
    ("scale", "radius", "points", "prior"), [(0, 1, 8, 0.5445), (1, 3, 24, 0.522), (2, 5, 40, 0.5036)]
)
def test_texture_follows_section_4_2_and_equation_13_pixel_by_pixel(crops, scale, radius, points, prior):
    measured, intensity = paper.texture(crops), crops[1].sum(axis=2) / 3
    inverse = np.linalg.inv(noise_of(intensity) ** 2 * (np.eye(points) + 1))
    angles = [2 * math.pi * index / points for index in range(points)]
    offsets = np.rint([(-math.sin(angle), math.cos(angle)) for angle in angles] * np.array(radius + 1e-6)).astype(int)
    codes, distances = [], []
    for y, x in np.ndindex(SIDE, SIDE):
        z = intensity[tuple(np.clip(offsets + np.array([y, x]), 0, SIDE - 1).T)] - intensity[y, x]
        codes.append(sum(2**bit for bit in range(points) if z[bit] >= 0) / (2**points - 1) / 2)
        distances.append(z @ inverse @ z)
    confidence = [posterior(distance, np.median(distances), points, prior) for distance in distances]

    np.testing.assert_allclose(measured.values[1, scale].ravel(), codes, atol=1e-6)
    np.testing.assert_allclose(measured.squared_distance[1, scale].ravel(), distances, rtol=1e-3)
    np.testing.assert_allclose(measured.confidence[1, scale].ravel(), confidence, atol=2e-3)


@pytest.mark.parametrize(("k", "low", "high"), [(2, 0, 100), (8, 100, 300), (40, 1000, 1200)])
def test_the_mixtures_moments_match_sampling_and_the_printed_variance_does_not(k, low, high):
    rng = np.random.default_rng(0)
    samples = rng.noncentral_chisquare(k, rng.uniform(low, high, 400_000))
    assert mixture_moments(k, low, high) == pytest.approx((samples.mean(), samples.var()), rel=0.01)
    if low:
        assert 2 * k + 2 * (low + high) + (low + high) ** 2 / 12 > 2 * samples.var()


def test_grey_with_unequal_channel_noise_is_chi_squared():
    noise = np.array([2.0, 3.0, 7.0])
    pixels = np.random.default_rng(0).normal(120, noise[::-1], (1, 300, 300, 3)).astype(np.float32)
    colour, intensity = rg.chromaticity(pixels, black_level=0)
    distance = rg.distance_from_grey(colour - rg.GREY, intensity, noise[:, None])
    assert (distance.mean(), distance.var()) == pytest.approx((2, 4), rel=0.03)


@pytest.mark.parametrize(("radius", "points"), paper.FLAT_PRIORS)
def test_a_flat_patch_has_a_mean_distance_of_its_points(radius, points):
    grey = np.random.default_rng(0).normal(100, 4, (1, 300, 300)).astype(np.float32)
    distance = lbp.ring_distance_from_flat(lbp.ring_differences(grey, radius, points), np.array([4.0]))
    assert distance.mean() == pytest.approx(points, rel=0.03)


@given(
    st.sampled_from([0, 1e-3, 1, 57.1, 114.3, 571.4, 1143, 1e7]) | st.floats(0, 5000), st.sampled_from([2, 8, 24, 40])
)
def test_confidence_is_finite_and_never_falls_as_the_distance_grows(median, k):
    distances = np.concatenate([np.linspace(0, median, 200), [median], median + np.geomspace(1e-2, 1e9, 200)])
    confidence = bayesian_confidence(distances[None].astype(np.float32), k, 0.5)[0]
    assert 0 <= confidence.min() <= confidence.max() <= 1
    assert np.diff(confidence).min() > -1e-6


def test_the_papers_rule_takes_half_of_pure_noise_for_signal():
    wall = np.random.default_rng(0).normal(120, 3, (8, 48, 48, 3)).round().astype(np.uint8)
    assert paper.colour(wall).confidence.mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_gives_finite_maps(level):
    inputs = paper.inputs(np.full((1, 48, 48, 3), level, np.uint8), "rgConf+LBPConf")
    assert list(inputs) == ["rg", "rg_confidence", "lbp", "lbp_confidence"]
    assert all(np.isfinite(feed).all() for feed in inputs.values())
