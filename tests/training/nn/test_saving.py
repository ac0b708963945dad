"""A result or a saved state appears whole or not at all, and destroys no other model."""

import resource
from contextlib import contextmanager

import pytest
import torch

from dhn_edge.model_format.spec import ClassifierSpec
from dhn_training.nn.checkpoint import Checkpoint
from dhn_training.nn.networks import build_network
from dhn_training.train import loop
from dhn_training.train.run import save_result


class Line(loop.Task):
    def optimisers(self, network, steps):
        return [torch.optim.Adam(network.parameters())]

    def batch(self, rng):
        return {"input": rng.random((4, 64), "float32")}, {}

    def loss(self, output, targets):
        return output.float().square().mean()

    def validate(self, run):
        return loop.Validation("")


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def checkpoint(*labels):
    return Checkpoint(spec := ClassifierSpec(labels), build_network(spec), {})


def test_a_result_keeps_the_model_that_had_its_name(tmp_path):
    save_result(checkpoint("a", "b"), tmp_path / "m.ckpt")
    with pytest.raises(OSError, match="too large"), full_disk():
        save_result(checkpoint("c", "d"), tmp_path / "m.ckpt")
    save_result(checkpoint("e", "f"), tmp_path / "m.ckpt")
    labels = {path.name: Checkpoint.load(path).spec.labels for path in tmp_path.iterdir()}
    assert labels == {"m.ckpt": ("e", "f"), "m.old-1.ckpt": ("a", "b")}


def test_a_full_disk_leaves_no_cut_off_state_and_a_damaged_one_is_passed_over(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_SAVES", -1)
    settings = loop.RunSettings(1, 2, 0, state := tmp_path / "m.ckpt.resume")
    with full_disk():
        assert loop.fit(torch.nn.Linear(64, 64), Line(), settings)
    assert list(tmp_path.iterdir()) == []
    assert "cannot save" in capsys.readouterr().err

    loop.fit(torch.nn.Linear(64, 64), Line(), settings)
    state.write_bytes(state.read_bytes()[:5000])
    loop.fit(torch.nn.Linear(64, 64), Line(), settings)
    assert "is damaged" in capsys.readouterr().err
    assert torch.load(state)["step"] == 2
