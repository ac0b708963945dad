import functools
import http.server
import os
import threading
import time
from contextlib import closing

import cv2
import pytest

from dhn_edge import DhnError
from dhn_edge.sources import open_source
from dhn_edge.sources.addresses import without_secrets
from helpers import CLIP, accepted_labels, assert_one_line_error, command, events_of, road, until
from rtsp import PASSWORD, RtspCamera


@pytest.fixture
def camera(tmp_path, frame, pipeline):
    cv2.imwrite(str(tmp_path / "small.png"), frame)
    served = RtspCamera(tmp_path)
    try:
        served.start(tmp_path / "small.png")
        deadline = time.monotonic() + 20
        while not _answers(pipeline, served.address):
            assert time.monotonic() < deadline, "ffmpeg did not publish"
            time.sleep(0.1)
        yield served
    finally:
        served.kill()


def _answers(pipeline, address):
    try:
        return next(pipeline.run(address))
    except DhnError:
        return None


@pytest.mark.slow
def test_a_stream_survives_a_stall_a_crash_and_a_change_of_size(pipeline, camera, tmp_path):
    results = pipeline.run(camera.address)
    seen = until(results, lambda result: result.events)
    assert PASSWORD not in seen[0].source

    camera.pause()
    stalled = time.monotonic()
    seen += until(results, lambda result: result.health == "lost")
    assert time.monotonic() - stalled < 4
    camera.resume()
    seen += until(results, lambda result: result.events)

    camera.kill()
    seen += until(results, lambda result: result.health == "lost")
    picture, [box] = road("yield", size=(960, 540)).frame(0)
    cv2.imwrite(str(tmp_path / "large.png"), picture)
    camera.start(tmp_path / "large.png")
    seen += until(results, lambda result: result.events)
    results.close()

    assert [change.state for result in seen for change in result.health_events] == ["lost", "back"] * 2
    assert accepted_labels(events_of(seen)) == ["stop", "stop", "yield"]
    assert seen[-1].events[0].box == pytest.approx(box, abs=8)


@pytest.mark.slow
def test_connecting_again_and_again_leaks_nothing(pipeline, camera):
    def in_use():
        return threading.active_count(), len(os.listdir("/proc/self/fd"))  # noqa: PTH208

    before = in_use()
    for _ in range(8):
        assert _answers(pipeline, camera.address)
    assert all(now <= then for now, then in zip(in_use(), before, strict=True))


@pytest.mark.slow
def test_a_wrong_password_is_one_line_that_does_not_show_it(camera):
    done = command("dhn-edge", "run", camera.address.replace(PASSWORD, "wr0ngpass"))
    assert_one_line_error(done, "cannot open", "password")
    assert "wr0ngpass" not in done.stderr


@pytest.mark.slow
def test_a_wrong_password_is_the_cause_of_a_source_that_is_waited_for(camera):
    ready = threading.Event()
    with closing(open_source(camera.address.replace(PASSWORD, "wr0ngpass"), ready, wait_if_absent=True)) as feed:
        assert ready.wait(20)
        lost = feed.poll()
    assert lost.image is None
    assert "password is wrong" in lost.cause
    assert "wr0ngpass" not in lost.cause


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://admin:s3cret@camera/stream",
        "rtsp://admin:p@s3cret@camera/stream",
        "rtsp://admin:a/b#s3cret?@camera/stream",
        "rtsp://admin:with s3cret@camera/stream",
        "http://camera/video.cgi?user=admin&pwd=s3cret",
        "rtsp://camera/user=admin&password=s3cret&channel=1",
        "rtspsrc location=rtsp://camera/stream user-pw=s3cret ! decodebin ! appsink",
    ],
)
def test_secrets_are_taken_out_of_addresses(address):
    assert "s3cret" not in without_secrets(address)
    assert "camera" in without_secrets(address)


class _MotionJpeg(http.server.SimpleHTTPRequestHandler):
    picture = cv2.imencode(".jpg", road("stop").frame(0)[0])[1].tobytes()

    def do_GET(self):
        if self.path != "/live":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(self.picture)}\r\n\r\n".encode()
        for _ in range(200):
            self.wfile.write(header + self.picture + b"\r\n")
            time.sleep(0.03)
        return None


@pytest.fixture
def web():
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(_MotionJpeg, directory=CLIP.parent)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_an_http_camera_is_read(pipeline, web):
    assert accepted_labels(events_of(until(pipeline.run(f"{web}/live"), lambda result: result.events))) == ["stop"]


def test_a_gstreamer_pipeline_is_run_or_refused_by_name(pipeline):
    try:
        assert next(pipeline.run("videotestsrc ! videoconvert ! video/x-raw,format=BGR ! appsink")).image is not None
    except DhnError as error:
        assert "no GStreamer" in str(error)
