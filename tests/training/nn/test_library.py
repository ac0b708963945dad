"""The parts that `dhn_training` offers for a network of one's own."""

import re

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from dhn_edge import DhnError
from dhn_edge.operators import OperatorSettings, network_inputs
from dhn_training import CONFIGURATIONS, ConfidencePool, NormalizedConv, Operators, paper_network
from helpers import ROOT, drawn, python, write_class_folders


@pytest.fixture(scope="module")
def bgr():
    return np.ascontiguousarray(drawn("stop", 1, side=96)[0][:48, :64])


def test_every_form_of_a_picture_gives_the_runtimes_maps(bgr):
    rgb = bgr[..., ::-1].copy()
    tensor, expected = (
        torch.from_numpy(rgb).permute(2, 0, 1),
        network_inputs([bgr], OperatorSettings("paper", 40, "rgConf+LBPConf")),
    )
    for form in (Image.fromarray(rgb), rgb, rgb / 255, tensor, (tensor / 255).requires_grad_(), (tensor / 255).half()):
        maps = Operators("rgConf+LBPConf", 40)(form)
        assert maps.keys() == expected.keys()
        assert all(np.array_equal(maps[name], expected[name][0]) for name in maps)
    assert torch.equal(Operators(color="bgr")(bgr)["rg"], Operators()(rgb)["rg"])
    assert Operators()(torch.stack([tensor] * 2))["rg_confidence"].shape == (2, 1, *bgr.shape[:2])


@pytest.mark.parametrize(
    ("picture", "cause"),
    [(torch.linspace(-2, 2, 75).view(3, 5, 5), "Normalize"), (torch.zeros(9, 9, 3), "shape"), ([1], "a list")],
)
def test_a_picture_that_would_be_misread_is_refused(picture, cause):
    with pytest.raises(DhnError, match=cause):
        Operators()(picture)


@pytest.mark.parametrize("configuration", CONFIGURATIONS)
def test_each_configuration_is_built_by_name(bgr, configuration):
    maps = torch.utils.data.default_collate([Operators(configuration, 48)(bgr)] * 2)
    assert paper_network(configuration, 5, width=0.05)(**maps).shape == (2, 5)


@pytest.mark.parametrize(
    "options",
    [{}, {"stride": 2, "padding": (1, 2)}, {"padding": "same", "dilation": 2}, {"groups": 2, "bias": False}],
)
@pytest.mark.parametrize("channels", [1, 4])
def test_with_full_confidence_it_is_conv2d_with_its_weights(options, channels):
    layer, plain = (
        NormalizedConv(4, 6, (3, 5), **options, epsilon=0),
        nn.Conv2d(4, 6, (3, 5), **options | {"bias": False}),
    )
    plain.weight.data = layer.weight.detach()
    values = torch.rand(2, 4, 17, 20)
    output, confidence = layer(values, torch.ones(2, channels, 17, 20))
    assert torch.allclose(output * confidence, plain(values), atol=1e-5)


@pytest.mark.parametrize("arguments", [(2,), (3,), ((2, 3),), (3, 2, 1)])
def test_pooling_takes_what_max_pooling_of_the_confidence_points_at(arguments):
    values = torch.rand(2, 3, 17, 17)
    confidence = 0.98 ** torch.randperm(17 * 17).view(1, 1, 17, 17).expand(2, 1, 17, 17)
    highest, places = nn.MaxPool2d(*arguments, return_indices=True)(confidence)
    pool = ConfidencePool(*arguments)
    pooled, pooled_confidence = nn.Sequential(pool)((values, confidence))
    assert torch.allclose(pooled.flatten(2), values.flatten(2).gather(2, places.flatten(2).expand(2, 3, -1)))
    assert torch.allclose(pooled_confidence * np.prod(pool.kernel_size), highest)


def test_the_command_starts_without_torch():
    done = python("import sys, dhn_training.cli; print('torch' in sys.modules)")
    assert done.stdout.strip() == "False", done.stderr


@pytest.mark.slow
def test_the_pages_example_learns_and_draws_its_maps(tmp_path, monkeypatch, capsys):
    write_class_folders(tmp_path / "signs", ["keep_right", "stop", "yield"], 20)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/torch.md").read_text("utf-8"), re.DOTALL):
        exec(example, {})
    assert int(re.search(r"(\d+)% right", capsys.readouterr().out)[1]) > 70
    assert (tmp_path / "confidence.png").stat().st_size > 20_000
