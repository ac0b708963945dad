"""Live cameras. The device is the only thing that is faked."""

import sys
import threading
import time
from pathlib import Path

import cv2
import pytest

from dhn_edge import Camera, DhnError
from dhn_edge.cli import doctor
from helpers import accepted_labels, events_of, road, until


class FakeCameras:
    """Stands in for cv2.VideoCapture. A device delivers 30 frames a second while it has a picture."""

    def __init__(self):
        self.pictures, self.settings, self.open_handles = {}, {}, 0

    def __call__(self, device, api=cv2.CAP_ANY):
        self.api = api
        return _Handle(self, device)


class _Handle:
    def __init__(self, cameras, device):
        self.cameras, self.device, self.count = cameras, device, 0
        cameras.open_handles += 1

    def isOpened(self):
        return self.device in self.cameras.pictures

    def set(self, setting, value):
        self.cameras.settings[setting] = value

    def get(self, setting):
        return self.cameras.settings.get(setting, -1)

    def read(self):
        time.sleep(1 / 30)
        self.count += 1
        picture = self.cameras.pictures.get(self.device)
        return (False, None) if picture is None else (True, cv2.add(picture, (self.count % 2,) * 4))

    def release(self):
        self.cameras.open_handles -= 1


@pytest.fixture
def cameras(monkeypatch, frame):
    fakes = FakeCameras()
    fakes.pictures[0] = frame
    monkeypatch.setattr(cv2, "VideoCapture", fakes)
    return fakes


def test_a_slow_consumer_gets_fresh_frames_and_a_count_of_the_dropped(pipeline, cameras):
    ages = []
    for result in pipeline.run(0):
        ages.append(result.age)
        if len(ages) == 8:
            break
        time.sleep(0.2)
    assert sorted(ages)[-2] < 0.3
    assert result.dropped >= 20
    assert abs(result.captured_at - time.time()) < 5
    assert cameras.open_handles == 0


def test_the_doctor_names_the_size_of_a_camera_that_works(cameras, monkeypatch):
    monkeypatch.setattr(Path, "glob", lambda *_: [Path("/dev/video0")])
    monkeypatch.setattr(doctor.os, "access", lambda *_: True)
    assert list(doctor._cameras()) == [doctor.Finding("ok", "camera 0 gives 640x360")]


@pytest.mark.parametrize("wish", [{"size": 720}, {"size": "1280x720"}, {"format": 4}])
def test_a_setting_in_the_wrong_form_is_refused_by_name(wish):
    with pytest.raises(DhnError, match=next(iter(wish))):
        Camera(0, **wish)


def test_an_unplugged_camera_is_lost_and_comes_back_at_another_size(pipeline, cameras):
    results = pipeline.run(0)
    [first] = events_of(until(results, lambda result: result.events))
    del cameras.pictures[0]
    lost = until(results, lambda result: result.health == "lost")[-1]
    assert (lost.image, [change.state for change in lost.health_events]) == (None, ["lost"])

    cameras.pictures[0], [box] = road("stop", size=(960, 540)).frame(0)
    back = until(results, lambda result: result.events)
    results.close()
    assert [change.state for result in back for change in result.health_events] == ["back"]
    assert back[-1].events[0].track_id != first.track_id
    assert back[-1].events[0].box == pytest.approx(box, abs=6)


def test_a_missing_camera_does_not_hold_up_another(pipeline, cameras):
    results = pipeline.run({"front": 0, "rear": 1})
    seen = until(results, lambda result: result.source == "rear")
    assert seen[-1].health == "lost"
    assert accepted_labels(events_of(seen)) == ["stop"]
    cameras.pictures[1] = road("yield").frame(0)[0]
    assert accepted_labels(events_of(until(results, lambda result: result.events))) == ["yield"]
    results.close()


def test_a_lone_missing_camera_is_an_error(pipeline, cameras):
    with pytest.raises(DhnError, match="cannot open camera 3"):
        next(pipeline.run(3))


def test_size_rate_and_format_reach_the_device(pipeline, cameras):
    next(pipeline.run(Camera(0, size=(1280, 720), fps=60, format="MJPG")))
    assert list(cameras.settings.values()) == [cv2.VideoWriter.fourcc(*"MJPG"), 1280, 720, 60]
    assert cameras.api == (cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY)


def test_stopping_reports_the_open_tracks(pipeline, cameras):
    stop = threading.Event()
    results = pipeline.run(0, stop=stop)
    assert next(results).events == ()
    stop.set()
    assert accepted_labels(events_of(results)) == ["stop"]
