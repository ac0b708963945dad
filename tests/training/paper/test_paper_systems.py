"""The paper's networks, regimes and tables, at a tiny size."""

import itertools
import json
from typing import get_args

import numpy as np
import pytest
import torch

import dhn_edge
from dhn_edge.model_format.spec import Architecture, ClassifierSpec, Regime
from dhn_edge.operators import OperatorSettings, network_inputs
from dhn_export.cli import export
from dhn_training.cli.reproduce import reproduce
from dhn_training.cli.training import fit
from dhn_training.data.labels import CLUSTER_OF, GTSRB_LABELS
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.nn.inference import run_network
from dhn_training.nn.layers import NormalizedConv, confidence_pool
from dhn_training.nn.networks import build_network
from dhn_training.paper import priors
from dhn_training.paper.published import CONFIGURATIONS, published
from helpers import CLIP, assert_one_line_error, command, drawn, write_class_folders

LABELS = ["keep_right", "stop", "yield"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    write_class_folders(folder / "train", LABELS, 72)
    write_class_folders(folder / "test", LABELS, 10, seed=1)
    return folder


def network_of(configuration, regime, size):
    operators = OperatorSettings("paper", size, configuration)
    return build_network(ClassifierSpec(GTSRB_LABELS, operators=operators, architecture=Architecture(regime))).eval()


def shapes(network):
    return [tuple(weight.shape) for weight in network.parameters() if weight.ndim in (2, 4)]


def test_the_layers_are_those_of_table_3():
    assert shapes(network_of("CNN", "supervised", 48)) == [
        (64, 3, 5, 5),
        (128, 64, 3, 3),
        (128, 128, 3, 3),
        (128, 2048),
        (43, 128),
    ]
    with torch.device("meta"):
        vae = network_of("rgConf+LBP", "generative", 128)
    assert [shape[0] for shape in shapes(vae.encoders["rg"])] == [128, 256, 512, 512, 1024, 2 * 128]
    assert [shape[1] for shape in shapes(vae.decoder)] == [2 * 128, 512, 512, 256, 128, 3]
    assert [len(encoder.normalized) for encoder in vae.encoders.values()] == [2, 0]
    assert shapes(vae.head) == [(43, 256)]


@pytest.mark.parametrize("channels", [1, 2])
def test_normalized_convolution_ignores_pixels_without_confidence_and_does_not_drift(channels):
    torch.manual_seed(0)
    layer = NormalizedConv(2, 4, 3, epsilon=1e-9)
    confidence = (torch.rand(1, channels, 8, 8) < 0.7).float()
    values = torch.where(confidence > 0, 0.25, 100 * torch.randn(1, 2, 8, 8))
    output, support = layer(values, confidence)
    assert torch.allclose(output, torch.tensor(0.25), atol=1e-4)
    assert 0 < support.min() < support.max() <= 1 + 1e-6
    assert torch.equal(layer(values, confidence)[1], support)
    layer.fold()
    assert torch.equal(layer(values, confidence)[1], support)


def test_confidence_pooling_takes_the_most_confident_value_and_averages_ties():
    values = torch.tensor([[[[1.0, 2, 5, 7], [3, 4, 0, 0]]]])
    confidence = torch.tensor([[[[0.1, 0.2, 1, 1], [0.8, 0.4, 0, 0]]]])
    pooled, pooled_confidence = confidence_pool(values, confidence)
    assert (pooled.ravel().tolist(), pooled_confidence.ravel().tolist()) == ([3, 6], pytest.approx([0.2, 0.25]))


def test_the_clusters_hold_each_class_once_and_the_lost_figures_stay_lost():
    assert sorted(CLUSTER_OF) == sorted(GTSRB_LABELS)
    assert [published(1, "rg", column) for column in range(2)] == [None, (68.3, 1.56)]


def test_priors_come_from_where_drawn_signs_are_grey_or_flat():
    masks = priors.null_masks(priors.clean_drawing("no_vehicles"))
    assert [masks["rg"][place] for place in ((64, 64), (64, 12), (2, 2))] == [1, 0, 0.5]
    grey, *flat = priors.derive_priors().values()
    assert grey == pytest.approx(0.472, abs=0.1)
    assert flat == sorted(flat, reverse=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("configuration", "regime"), list(zip(CONFIGURATIONS, itertools.cycle(get_args(Regime)[::-1])))
)
def test_each_configuration_and_regime_trains_exports_to_an_engine_and_runs(data, tmp_path, configuration, regime):
    checkpoint = tmp_path / "model.ckpt"
    fit(data, checkpoint, "paper", epochs=12, configuration=configuration, regime=regime, vae_size=32, width=0.07)
    export(checkpoint, trt=True, precision="fp32")
    assert (tmp_path / "model.engine").stat().st_size > 10_000

    crops, trained = [crop for label in LABELS for crop in drawn(label, 10, seed=2)], Checkpoint.load(checkpoint)
    expected = run_network(trained.network, network_inputs(crops, trained.spec.operators)).argmax(dim=1).tolist()
    with dhn_edge.Pipeline(tmp_path / "model.onnx") as pipeline:
        assert [each.class_id for each in pipeline.classifier.classify_batch(crops)] == expected
        assert any(result.signs for result in itertools.islice(pipeline.run(CLIP), 5))
    if regime != "generative":  # a VAE needs far longer to learn anything
        assert np.mean(np.equal(expected, np.repeat(range(3), 10))) > 0.6


@pytest.mark.slow
def test_reproduce_repeats_no_finished_run_and_marks_the_rest_as_not_run(data, tmp_path, capsys):
    cells = {"table": [5], "configuration": ["rg"], "shots": [5], "updates": 4}
    reproduce(data, tmp_path, seeds=1, **cells)
    [first] = tmp_path.glob("*.json")
    first.write_text(json.dumps(json.loads(first.read_text()) | {"accuracy": 10.0}))
    reproduce(data, tmp_path, seeds=2, **cells)
    second = json.loads(first.with_name(first.name.replace("seed0", "seed1")).read_text())["accuracy"]

    tables = (tmp_path / "tables.md").read_text(encoding="utf-8")
    assert f"**{(10 + second) / 2:.2f} ± {abs(second - 10) / 2**0.5:.2f}** a (96.02 ± 0.30)" in tables
    assert "a: 4 updates; seeds 0, 1" in capsys.readouterr().out
    assert tables.count("not run") == 9 * 14 - 1
    assert len(list(tmp_path.glob("figure[234].png"))) == 3
    assert len(Checkpoint.load(first.with_suffix(".ckpt")).spec.labels) == 7


def test_an_option_of_the_other_recipe_is_refused(data):
    assert_one_line_error(command("dhn-train", "fit", data, "--regime", "joint"), "--regime", "edge recipe")
