import json
import os
import shutil
import signal
import subprocess

import av
import pytest
from PIL import Image

from dhn_edge.backends.gpu import gpu_name
from dhn_edge.model_format.model_file import BUNDLED
from helpers import CLIP, CLIP_FRAMES, SAMPLES, SCRIPTS, assert_one_line_error, command, program, records


def frames_in(path):
    with av.open(str(path)) as video:
        return sum(1 for _ in video.decode(video=0))


def test_the_sample_clip_gives_one_event_for_each_sign(tmp_path):
    done = command("dhn-edge", "run", CLIP, "--jsonl", tmp_path / "events.jsonl")
    assert done.returncode == 0, done.stderr
    *others, summary = records((tmp_path / "events.jsonl").read_text())
    signs, limits = ([record for record in others if record["type"] == kind] for kind in ("sign", "limit"))
    accepted = [sign["label"] for sign in signs if not sign["needs_review"]]
    assert accepted.count("speed_limit_50") == accepted.count("stop") == 1
    assert len({sign["track_id"] for sign in signs}) == len(signs)
    assert limits[0]["value"] == 50
    assert set(signs[0]) >= {"schema", "time", "frame", "track_id", "box", "class_id", "confidence", "correction"}
    assert (summary["type"], summary["frames"], summary["dropped"]) == ("summary", CLIP_FRAMES, 0)
    assert 0 < summary["latency_ms"]["p50"] <= summary["latency_ms"]["p99"]
    assert len(done.stdout.splitlines()) == len(signs) + len(limits)
    assert summary["backend"] in done.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, "closed pipe"])
def test_an_interrupted_run_leaves_whole_files(tmp_path, ending):
    line = [SCRIPTS / "dhn-edge", "run", CLIP, "--jsonl", "-", "--save", tmp_path / "out.mp4"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert [json.loads(process.stdout.readline())["type"] for _ in range(2)] == ["status", "sign"]
        if ending == "closed pipe":
            process.stdout.close()
        else:
            process.send_signal(ending)
            summary = records(process.stdout.read())[-1]
        errors = process.stderr.read()
    assert process.returncode == 0
    assert "Traceback" not in errors
    assert "Exception" not in errors
    assert 0 < frames_in(tmp_path / "out.mp4") < CLIP_FRAMES
    assert ending == "closed pipe" or summary["frames"] == frames_in(tmp_path / "out.mp4")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run"], ["--camera"]),
        (["run", "missing.mp4"], ["missing.mp4", "does not exist"]),
        (["run", __file__], ["test_cli.py", "video"]),
        (["run", CLIP, "--rotate", "45"], ["45", "90, 180 or 270"]),
        (["run", CLIP, "--country", "XY"], ["XY", "ISO 3166"]),
        (["run", "--camera", "77"], ["camera 77"]),
        (["run", CLIP, "--model", CLIP], ["not a readable ONNX model"]),
        (["run", CLIP, "--model", BUNDLED / "finder.onnx"], ["is a finder"]),
        (["run", CLIP, "--model", BUNDLED / "classifier.ckpt"], ["dhn-export"]),
        (["run", CLIP, "--save", "no/such/folder/out.mp4"], ["cannot write"]),
        (["run", CLIP, "--jsonl", "no/such/folder/out.jsonl"], ["cannot write"]),
        (["classify", __file__], ["not a readable image"]),
    ],
)
def test_a_mistake_is_one_line(arguments, words):
    assert_one_line_error(command("dhn-edge", *arguments), *words)


@pytest.mark.skipif(gpu_name() is not None, reason="there is a GPU here")
@pytest.mark.parametrize("backend", ["cuda", "tensorrt"])
def test_a_gpu_back_end_never_turns_into_the_cpu(backend):
    assert_one_line_error(command("dhn-edge", "run", CLIP, "--backend", backend), backend)


def test_outputs_never_destroy_an_input_or_an_earlier_run(tmp_path):
    clip, earlier = shutil.copy(CLIP, tmp_path), tmp_path / "events.jsonl"
    earlier.write_text("kept")
    assert_one_line_error(command("dhn-edge", "run", clip, "--save", clip), "destroy")
    assert_one_line_error(command("dhn-edge", "run", "missing.mp4", "--jsonl", earlier), "missing.mp4")
    assert (earlier.read_text(), frames_in(clip)) == ("kept", CLIP_FRAMES)


def test_show_with_no_display_is_an_error():
    blind = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and name != "QT_QPA_PLATFORM"}
    assert_one_line_error(command("dhn-edge", "run", CLIP, "--show", env=blind), "--show", "display")


@pytest.mark.slow
def test_show_runs_on_a_display():
    done = command(program("xvfb-run"), "-a", SCRIPTS / "dhn-edge", "run", CLIP, "--show", "--jsonl", "-")
    assert done.returncode == 0, done.stdout
    assert f'"frames": {CLIP_FRAMES}' in done.stdout


def test_classify_reads_a_folder_and_names_what_it_cannot(tmp_path):
    (tmp_path / "broken.jpg").write_text("broken")
    done = command("dhn-edge", "classify", tmp_path, SAMPLES / "signs", "--json")
    assert (done.returncode, len(records(done.stdout))) == (1, 7)
    assert "broken.jpg" in done.stderr
    for record in records(done.stdout):
        assert "unknown" in record["path"] if record["needs_review"] else record["label"] in record["path"]


def test_explain_draws_a_picture(tmp_path):
    done = command("dhn-edge", "explain", SAMPLES / "signs" / "stop.png", "-o", tmp_path / "maps.png")
    assert "stop" in done.stdout.split()
    assert len(Image.open(tmp_path / "maps.png").getcolors(1 << 20)) > 500


@pytest.mark.slow
def test_bench_reports_times_and_ratios():
    figures = json.loads(command("dhn-edge", "bench", "--rounds", "1", "--json").stdout)
    assert len(figures["ms"]) == 6
    assert all(value > 0 for value in [*figures["ms"].values(), *figures["speed_up"].values()])


def test_doctor_finds_clashing_installs_and_gives_the_cure(tmp_path):
    rival = tmp_path / "opencv_python_headless-4.10.dist-info"
    rival.mkdir()
    (rival / "METADATA").write_text("Name: opencv-python-headless\nVersion: 4.10\n")
    done = command("dhn-edge", "doctor", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 1
    assert "pip uninstall -y opencv-python opencv-python-headless && pip install opencv-python" in done.stdout
    assert "cpu, classifier: passed its self-check" in done.stdout
