"""The `cuda` back end, on a simulated GPU."""

import threading

import numpy as np
import onnxruntime
import pytest

import dhn_edge
from dhn_edge.backends import Network, gpu
from dhn_edge.detection.finder import finder_inputs
from dhn_edge.model_format.spec import FinderSpec
from helpers import drawn, road

real_preload = onnxruntime.preload_dlls


def test_no_session_is_planned_twice_whatever_the_batch_or_the_pyramid_level(device):
    crops = drawn("stop", 35) + drawn("speed_limit_30", 35, side=24)
    with dhn_edge.Pipeline(backend="cuda") as pipeline:
        for size in ((640, 360), (1280, 720)) * 2:
            assert [sign.prediction.label for sign in pipeline.detect(road("stop", size=size).frame(0)[0])] == ["stop"]
        whole = pipeline.classifier.classify_batch(crops)
        for count in (1, 2, 3, 5, 9, 17, 33, 69):
            padded = pipeline.classifier.classify_batch(crops[-count:])
            assert [each.confidence for each in padded] == pytest.approx(
                [p.confidence for p in whole[-count:]], abs=1e-4
            )
    assert {session.plans for session in device.sessions} == {1}
    assert len(device.sessions) <= 16
    assert {session.options["use_tf32"] for session in device.sessions} == {"0"}


def test_stills_of_every_size_do_not_pile_up_sessions(device):
    finder = Network(FinderSpec, None, "cuda", threads=1)
    for cells in range(1, 40):
        assert finder.run(finder_inputs(np.zeros((1, 8 * cells, 16, 3), np.uint8))).shape[2] == cells
    assert len(device.sessions) == 16


def test_loading_the_libraries_prints_nothing_and_loses_no_other_threads_output(device, monkeypatch, capsys):
    def preload():
        print("Failed to load libcublas.so.13")
        other = threading.Thread(target=print, args=["a result"])
        other.start()
        other.join()

    monkeypatch.setattr(onnxruntime, "preload_dlls", preload)
    Network(FinderSpec, None, "cuda", threads=1)
    assert capsys.readouterr().out == "a result\n"


def test_without_cudnn_auto_passes_over_it_and_by_name_it_says_so(device, caplog):
    device.has_cudnn, device.spoils_builds = False, True
    assert Network(FinderSpec, None, "auto", threads=1).backend == "cpu"
    assert "cannot load cuDNN" in caplog.text
    with pytest.raises(dhn_edge.DhnError, match=r"cannot load cuDNN.*\[gpu\]"):
        dhn_edge.Classifier(backend="cuda")


def test_a_provider_that_opens_and_cannot_run_is_passed_over_or_named(device, monkeypatch):
    def fail(*_):
        raise RuntimeError("no kernel image is available\nfor the device")

    device.spoils_builds = True
    monkeypatch.setattr("simulated_gpu.CudaSession.run", fail)
    assert Network(FinderSpec, None, "auto", threads=1).backend == "cpu"
    with pytest.raises(dhn_edge.DhnError, match=r"cuda back end failed to run \(no kernel image is available\)"):
        dhn_edge.Classifier(backend="cuda")


@pytest.mark.slow
@pytest.mark.skipif(gpu.gpu_name() is not None, reason="there is a GPU here")
def test_the_real_provider_fails_cleanly_without_a_driver(device, monkeypatch, capfd):
    from simulated_gpu import CpuSession

    monkeypatch.setattr(onnxruntime, "InferenceSession", CpuSession)
    monkeypatch.setattr(onnxruntime, "preload_dlls", real_preload)
    with pytest.raises(dhn_edge.DhnError, match="cuda back end cannot load"):
        Network(FinderSpec, None, "cuda", threads=1)
    assert capfd.readouterr().out == ""
