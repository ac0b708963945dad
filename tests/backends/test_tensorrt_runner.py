"""The `tensorrt` back end and its cache of engines, on a simulated GPU."""

from pathlib import Path

import numpy as np
import onnx
import pytest

import dhn_edge
from dhn_edge.backends import Network, cuda_memory, engine_cache, engines, gpu
from dhn_edge.model_format.model_file import BUNDLED, Description, OnnxModel, read_model
from dhn_edge.model_format.spec import ClassifierSpec, FinderSpec
from dhn_export.cli import export

tensorrt_rtx = pytest.importorskip("tensorrt_rtx")
real_runtime = pytest.importorskip("cuda.bindings.runtime")


def open_finder(backend="tensorrt"):
    return Network(FinderSpec, None, backend, threads=1)


def test_auto_builds_once_allocates_once_and_frees_everything(device, sign):
    with dhn_edge.Classifier() as accelerated:
        assert accelerated.backend == "tensorrt"
        allocations, builds = device.runtime.allocations, len(device.builds)
        for count in (1, 70, 3):
            assert [each.label for each in accelerated.classify_batch([sign] * count)] == ["speed_limit_60"] * count
        assert device.runtime.allocations == allocations
    assert device.runtime.memory == {}
    assert dhn_edge.Classifier(backend="tensorrt").classify(sign).label == "speed_limit_60"
    assert len(device.builds) == builds


def test_exported_engines_read_a_frame_and_a_stale_one_names_both_sides(device, frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export(Path("bundled"), trt=True)
    with dhn_edge.Pipeline("classifier.engine", "finder.engine") as pipeline:
        assert [sign.prediction.label for sign in pipeline.detect(frame)] == ["stop"]
    (tmp_path / "classifier.engine").write_bytes(b"")
    with pytest.raises(dhn_edge.DhnError, match=r"built by tensorrt_rtx .* this is .* on Test GPU .*dhn-export"):
        dhn_edge.Classifier("classifier.engine")
    assert device.runtime.memory == {}


def test_an_exported_engine_that_fails_its_check_leaves_the_old_one(device, tmp_path):
    (tmp_path / "finder.engine").write_text("old")
    device.spoils_builds = True
    with pytest.raises(dhn_edge.DhnError, match="self-check"):
        export(BUNDLED / "finder.onnx", tmp_path / "finder.engine", trt=True)
    assert [path.read_text() for path in tmp_path.glob("*finder*")] == ["old"]


def test_auto_passes_over_an_engine_with_wrong_answers_and_says_why(device, caplog):
    device.spoils_builds = True
    assert open_finder("auto").backend == "cuda"
    assert "tensorrt back end failed the model's self-check" in caplog.text
    assert device.runtime.memory == {}


def test_all_that_shapes_an_engine_is_in_the_caches_key(device, monkeypatch):
    model = read_model(BUNDLED / "finder.onnx")
    wider = {name: (low * 1.02, high * 1.02) for name, (low, high) in model.description.ranges.items()}
    changes = [
        lambda: None,
        lambda: model.description.ranges.update(wider),
        lambda: monkeypatch.setattr(engines, "MAX_LEVEL_SIDE", 2048),
        lambda: monkeypatch.setattr(tensorrt_rtx, "__version__", "99"),
        lambda: monkeypatch.setattr(device.driver, "cuDeviceGetName", lambda name, *_: setattr(name, "value", b"New")),
    ]
    for count, change in enumerate(changes, 1):
        change()
        for _ in range(2):
            engine_cache.open_cached_engine(model, "int8")[0].close()
        assert len(device.builds) == count


@pytest.mark.parametrize("fault", ["cut off", "wrong answers"])
def test_a_bad_cached_engine_is_built_again(device, tmp_path, fault):
    device.spoils_builds = fault == "wrong answers"
    open_finder("auto")
    [engine] = tmp_path.rglob("*.fp16.engine")
    if fault == "cut off":
        engine.write_bytes(engine.read_bytes()[:1000])
    device.spoils_builds, builds = False, len(device.builds)
    assert [open_finder().precision for _ in range(2)] == ["fp16"] * 2
    assert len(device.builds) == builds + 1


def test_an_engine_that_always_fails_is_built_again_only_once(device):
    device.spoils_builds = True
    for _ in range(4):
        with pytest.raises(dhn_edge.DhnError, match="self-check"):
            open_finder()
    assert len(device.builds) == 2 * 2  # in fp16 and in fp32


def test_auto_goes_on_without_a_cache_folder(device, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file")
    assert open_finder("auto").backend == "cuda"
    assert "XDG_CACHE_HOME" in caplog.text


def refuse_to_start(logger):
    raise TypeError("pybind11::init(): factory function returned nullptr")


@pytest.mark.parametrize("failing", ["Builder", "Runtime", "stream"])
def test_an_old_driver_is_passed_over_or_named(device, monkeypatch, failing):
    device.driver.cuda_version = 12080
    if failing == "stream":
        device.runtime.cudaStreamCreate = lambda: (real_runtime.cudaError_t.cudaErrorInsufficientDriver, None)
    else:
        monkeypatch.setattr(tensorrt_rtx, failing, refuse_to_start)
    if failing == "Builder":
        monkeypatch.setattr(engine_cache, "build_engine", engines.build_engine)
    assert open_finder("auto").backend == "cpu"
    for backend in ("tensorrt", "cuda"):
        with pytest.raises(dhn_edge.DhnError, match=f"{backend} back end.*driver 580"):
            open_finder(backend)


def test_the_real_builder_is_told_not_to_use_tf32(tmp_path, monkeypatch):
    build, uses_tf32 = tensorrt_rtx.Builder.build_serialized_network, []

    def watched(builder, network, config):
        uses_tf32.append(config.get_flag(tensorrt_rtx.BuilderFlag.TF32))
        return build(builder, network, config)

    monkeypatch.setattr(tensorrt_rtx.Builder, "build_serialized_network", watched)
    export(BUNDLED / "finder.onnx", tmp_path / "finder.engine", trt=True, precision="fp32")
    assert uses_tf32 == [False]


@pytest.mark.parametrize("backend", ["cpu", "cuda", "tensorrt"])
def test_a_network_may_have_inputs_of_any_number_rank_and_type(device, tmp_path, backend):
    graph = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["" : 18]>
        sum (uint8[N, 2] levels, float[N, 1] aspect) => (float[N, 2] output) {
            values = Cast<to = 1>(levels)
            output = Add(values, aspect)
        }""")
    inputs = {"levels": np.arange(10, dtype=np.uint8).reshape(5, 2), "aspect": np.arange(5, dtype=np.float32)[:, None]}
    expected = inputs["levels"] + inputs["aspect"]
    description = Description(ClassifierSpec(("a", "b")), "fp32", {}, inputs, expected)
    (tmp_path / "m.onnx").write_bytes(OnnxModel(tmp_path, description, graph).to_bytes())
    network = Network(ClassifierSpec, tmp_path / "m.onnx", backend, threads=1)
    assert network.run({name: values[2:] for name, values in inputs.items()}).tolist() == expected[2:].tolist()


@pytest.mark.skipif(gpu.gpu_name() is not None, reason="there is a GPU here")
def test_the_real_bindings_fail_cleanly_without_a_driver():
    with pytest.raises(dhn_edge.DhnError, match="tensorrt back end"):
        cuda_memory.CudaStream()
