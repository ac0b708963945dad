import functools
import http.server
import os
import threading
import time
from contextlib import closing
from unittest import mock

import cv2
import pytest

from dhn_edge import DhnError
from dhn_edge.sources import open_source
from dhn_edge.sources.addresses import without_secrets
from helpers import accepted_labels, assert_one_line_error, command, events_of, ffmpeg, road, until
from rtsp import PASSWORD, RtspCamera


@pytest.fixture
def camera(tmp_path, frame, pipeline, request):
    cv2.imwrite(str(tmp_path / "small.png"), frame)
    served = RtspCamera(tmp_path, getattr(request, "param", "tcp"))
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
@pytest.mark.parametrize("camera", ["udp"], indirect=True)
def test_a_camera_that_offers_only_udp_is_read(pipeline, camera):
    assert accepted_labels(events_of(until(pipeline.run(camera.address), lambda result: result.events))) == ["stop"]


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
    with closing(open_source(camera.address.replace(PASSWORD, "wr0ngpass"), ready, among_others=True)) as feed:
        assert ready.wait(20)
        lost = feed.poll()
    assert lost.frame is None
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
def web(tmp_path):
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(_MotionJpeg, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_an_http_camera_is_read(pipeline, web):
    assert accepted_labels(events_of(until(pipeline.run(f"{web}/live"), lambda result: result.events))) == ["stop"]


@pytest.fixture
def segments(tmp_path, frame):
    """The lines of a finished HLS playlist of four 2 s segments, at 10 frames a second."""
    cv2.imwrite(str(tmp_path / "road.png"), frame)
    encoding = "-t 8 -vf noise=alls=4:allf=t -preset ultrafast -g 20 -pix_fmt yuv420p -hls_time 2 -hls_list_size 0"
    ffmpeg("-loop", 1, "-framerate", 10, "-i", tmp_path / "road.png", *encoding.split(), tmp_path / "whole.m3u8")
    return (tmp_path / "whole.m3u8").read_text().splitlines(keepends=True)


@pytest.mark.slow
def test_live_hls_is_played_at_its_pace_and_is_not_lost_between_segments(pipeline, web, segments, tmp_path):
    def publish(count):
        (tmp_path / "next").write_text("".join(segments[: segments.index(f"whole{count - 1}.ts\n") + 1]))
        (tmp_path / "next").replace(tmp_path / "live.m3u8")

    publish(1)
    results = pipeline.run(f"{web}/live.m3u8")
    seen = [next(results)]
    late = threading.Timer(3.5, publish, [2])
    late.start()
    seen += until(results, lambda result: result.frame + result.dropped >= 35)
    results.close()
    late.join()
    assert {result.health for result in seen} == {"ok"}
    assert seen[-1].dropped < 15
    assert accepted_labels(events_of(seen)) == ["stop"]


@pytest.mark.slow
def test_finished_hls_is_a_recording(pipeline, web, segments):
    results = [result for result in pipeline.run(f"{web}/whole.m3u8") if result.image is not None]
    assert [result.time for result in results] == pytest.approx([index / 10 for index in range(80)])


GSTREAMER = "videotestsrc pattern=red ! videoconvert ! video/x-raw,format=BGR,width=320,height=240 ! appsink"


def test_a_gstreamer_pipeline_is_refused_by_name_where_opencv_has_none(pipeline, monkeypatch):
    monkeypatch.setattr(cv2, "getBuildInformation", lambda: "    GStreamer:                   NO")
    with pytest.raises(DhnError, match=r"no GStreamer.*fdsink \| dhn-edge run -"):
        next(pipeline.run(GSTREAMER))


def test_a_gstreamer_pipeline_is_handed_to_opencv_where_it_has_it(pipeline, frame, monkeypatch):
    capture = mock.Mock(**{"return_value.read.side_effect": lambda: time.sleep(0.01) or (True, frame)})
    monkeypatch.setattr(cv2, "getBuildInformation", lambda: "    GStreamer:                   YES (1.24.2)")
    monkeypatch.setattr(cv2, "VideoCapture", capture)
    assert (next(pipeline.run(GSTREAMER)).image == frame).all()
    capture.assert_called_once_with(GSTREAMER, cv2.CAP_GSTREAMER)
