"""`dhn-edge run` when it is watched, and when its sources and outputs fail."""

import json
import resource
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from os import environ

import cv2
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from helpers import ROOT, SCRIPTS, assert_one_line_error, command, program, records, road, write_video


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """It ends with the sign near."""
    return write_video(tmp_path_factory.mktemp("clip") / "drive.mp4", road("speed_limit_50", ahead=20).frames(1))


@contextmanager
def running(*arguments, **options):
    line = [SCRIPTS / "dhn-edge", "run", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        deadline = threading.Timer(60, process.kill)
        deadline.start()
        try:
            yield process
        finally:
            deadline.cancel()
            process.kill()


@contextmanager
def camera(password_is_wrong=False):
    """The address of an endless MJPEG stream of an empty road."""
    pictures = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in road(size=(320, 180)).frames(0.2)]
    closed = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401 if password_is_wrong else 200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            while not password_is_wrong and not closed.wait(0.05):
                pictures.append(picture := pictures.pop(0))
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
                try:
                    self.wfile.write(head.encode() + picture + b"\r\n")
                except OSError:
                    return

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://me:secret@127.0.0.1:{server.server_port}/front"
        finally:
            closed.set()
            server.shutdown()


def test_a_log_is_added_to_and_holds_the_meaning_the_passing_and_the_limit(clip, tmp_path):
    log = tmp_path / "events.jsonl"
    log.write_text('{"type": "yesterday"}\n')
    done = command("dhn-edge", "run", clip, "--jsonl", log, "--country", "IT")
    assert done.stdout.splitlines()[-1].endswith("limit 50 km/h"), done.stderr
    _, status, sign, passed, limit, summary = everything = records(log.read_text())
    assert [record["type"] for record in everything] == ["yesterday", "status", "sign", "passed", "limit", "summary"]
    assert all(datetime.now(UTC) - datetime.fromisoformat(each["utc"]) < timedelta(hours=1) for each in everything[1:])
    assert status["models"]["finder"]["name"] == "finder.onnx"
    assert [sign[key] for key in ("kind", "value", "unit", "conditions")] == ["speed_limit", 50, "km/h", []]
    assert sign["mapillary"] == "regulatory--maximum-speed-limit-50"
    assert passed["time"] > sign["time"]
    assert [limit[key] for key in ("source", "state", "value", "unit")] == [str(clip), "known", 50, "km/h"]
    assert limit["track_id"] == passed["track_id"] == sign["track_id"]
    assert summary["review_lost"] == 0


def test_rotate_and_mirror(tmp_path):
    frames = [np.rot90(frame[:, ::-1]).copy() for frame in road("keep_left").frames(0.2)]
    done = command("dhn-edge", "run", write_video(tmp_path / "side.mp4", frames), "--rotate", 90, "--mirror")
    assert "keep_left" in done.stdout, done.stderr


def test_a_full_disk_ends_the_recording_and_not_the_run(clip, tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    done = command("dhn-edge", "run", clip, "--save", tmp_path / "out.mp4", "--jsonl", "-", preexec_fn=little_room)
    assert (done.returncode, records(done.stdout)[-1]["frames"]) == (0, 30)
    assert done.stderr.count("out.mp4") == 1


def test_a_log_on_a_full_disk_is_reported_and_recognition_goes_on(clip):
    done = command("dhn-edge", "run", clip, "--jsonl", "/dev/full")
    assert (done.returncode, done.stderr.count("are being lost")) == (1, 1)
    assert "limit 50" in done.stdout


def test_bad_files_are_named_and_the_rest_are_read(clip, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    done = command("dhn-edge", "run", "missing.mp4", tmp_path / "bad.mp4", clip, "--jsonl", "-")
    assert (done.returncode, done.stderr.count("error: ")) == (1, 2)
    assert [record["source"] for record in records(done.stdout, "failure")] == ["missing.mp4", f"{tmp_path}/bad.mp4"]
    assert records(done.stdout)[-1]["frames"] == 30


def test_a_wrong_password_is_named_and_sets_the_exit_status(clip):
    with camera(password_is_wrong=True) as address, running(address, clip, "--jsonl", "-") as process:
        lost = next(record for record in map(json.loads, process.stdout) if record["type"] == "health")
        process.terminate()
        output, errors = process.communicate()
    assert (process.returncode, lost["state"]) == (1, "lost")
    assert "password" in lost["cause"]
    assert lost["cause"] in errors
    assert "secret" not in json.dumps(lost) + output + errors


def metrics_at(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("GET", "/metrics")
    text = connection.getresponse().read().decode()
    connection.close()
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


@pytest.mark.slow
def test_an_endless_run_can_be_watched_and_reports_a_failed_file_at_once(tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"{folder}/notify")
        systemd.settimeout(60)
        env = environ | {"NOTIFY_SOCKET": f"{folder}/notify", "WATCHDOG_USEC": "10000000"}
        with (
            camera() as address,
            running(address, tmp_path / "bad.mp4", "--jsonl", "-", "--metrics-port", port, env=env) as process,
        ):
            assert any("bad.mp4" in line for line in process.stderr)
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
            statuses = (record for record in map(json.loads, process.stdout) if record["type"] == "status")
            status = next(record for record in statuses if record["frames"] > 3)
            samples = metrics_at(port)
            process.send_signal(signal.SIGHUP)
            assert process.wait() == 1
            assert records(process.stdout.read())[-1]["type"] == "summary"
    assert status["fps"] > 0 < status["latency_ms"]["p50"]
    values = {sample.name: sample.value for sample in samples}
    assert values["dhn_edge_frames_total"] >= 3 <= values["dhn_edge_latency_seconds_count"]
    assert [each.labels["state"] for each in samples if each.name.endswith("limit_state") and each.value] == ["unknown"]
    assert "secret" not in str(samples) + str(status)


def test_the_sample_health_check_tells_a_fresh_log_from_a_stale_one(tmp_path):
    def check(age, health):
        utc = (datetime.now(UTC) - timedelta(seconds=age)).isoformat()
        status = {"type": "status", "utc": utc, "fps": 30, "sources": {"front": {"health": health}}}
        (tmp_path / "log").write_text(json.dumps(status) + "\n")
        return command("python", ROOT / "samples/watch_log.py", tmp_path / "log").returncode

    assert [check(-60, "ok"), check(60, "ok"), check(-60, "covered")] == [0, 1, 1]


def test_a_port_in_use_is_one_line(clip):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("dhn-edge", "run", clip, "--metrics-port", taken.getsockname()[1])
    assert_one_line_error(done, "--metrics-port")


def test_systemd_accepts_the_documented_unit(tmp_path):
    unit = (ROOT / "docs/service.md").read_text().split("```ini\n")[1].split("```")[0]
    (tmp_path / "dhn-edge.service").write_text(unit.replace("/opt/dhn-edge/.venv/bin", str(SCRIPTS)))
    done = command(program("systemd-analyze"), "verify", tmp_path / "dhn-edge.service")
    assert (done.returncode, "dhn-edge.service" in done.stderr) == (0, False), done.stderr
