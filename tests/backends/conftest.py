import pytest


@pytest.fixture
def device(monkeypatch, tmp_path):
    """A simulated GPU, with an empty engine cache."""
    return pytest.importorskip("simulated_gpu").SimulatedGpu(monkeypatch, tmp_path / "cache")
