"""A stream's search is spread over frames, and that costs no sign. The networks are the bundled ones."""

import math

import cv2
import numpy as np
import pytest

import dhn_edge
from dhn_edge.backends import Network
from dhn_edge.detection.networks import Networks
from dhn_edge.detection.tiles import sweep
from dhn_edge.imaging.frames import Frame
from helpers import accepted_labels, events_of, road
from sightings import Drive, sighting

EMPTY = road(size=(1280, 720)).frame(0)[0]
_PICTURE, [(_X1, _Y1, _X2, _Y2)] = road("stop").frame(0)
STOP = cv2.resize(_PICTURE[_Y1:_Y2, _X1:_X2], (56, 56))


def with_sign(left, picture=EMPTY):
    picture = picture.copy()
    picture[200:256, left : left + 56] = STOP
    return picture


def play(pipeline, frames, fps=30):
    return [pipeline.process(frame, index / fps) for index, frame in enumerate(frames)]


@pytest.fixture
def runs(monkeypatch):
    """The kind of each network that is run, and its first input."""
    made, run = [], Network.run

    def recorded(network, inputs):
        made.append((network.spec.kind, next(iter(inputs.values()))))
        return run(network, inputs)

    monkeypatch.setattr(Network, "run", recorded)
    return made


@pytest.mark.parametrize("size", [(640, 360), (1280, 720), (719, 1279), (3840, 2160), (100, 40)])
@pytest.mark.parametrize("turns", [2, 3, 4])
def test_the_strips_of_a_sweep_leave_no_column_out(size, turns):
    frame, searched = Frame(np.zeros((*size[::-1], 3), np.uint8)), np.zeros(size[0], bool)
    for tile in (tile for turn in range(turns) for tile in sweep(frame, turn, turns) if tile.level == 0):
        columns = np.arange(tile.box[0], tile.box[2])
        searched[columns[(columns >= tile.zone[0]) & (columns <= tile.zone[2])]] = True
    assert searched.all()


@pytest.mark.parametrize("fps", [10, 20, 30, 60])
@pytest.mark.parametrize("left", [4, 340, 710, 1080, 1220])
def test_a_sign_is_found_within_a_tenth_of_a_second_wherever_it_appears(pipeline, left, fps):
    for before in range(2, 6):
        results = play(pipeline, [EMPTY] * before + [with_sign(left)] * 8, fps)
        shown = [bool(result.signs) for result in results[before:]]
        assert shown.index(True) / fps <= 0.101
        assert all(shown[shown.index(True) :])
        assert accepted_labels(events_of([*results, pipeline.finish()])) == ["stop"]


@pytest.mark.parametrize("left", [100, 500, 850, 1180])
def test_a_frame_after_a_cut_or_a_gap_is_searched_whole(pipeline, left):
    assert play(pipeline, [EMPTY] * 3 + [with_sign(left, cv2.flip(EMPTY, 0))])[-1].signs
    pipeline.finish()
    play(pipeline, [EMPTY] * 3)
    assert pipeline.process(with_sign(left), 0.3).signs


def test_a_settled_sign_is_followed_in_every_frame_and_read_in_few(runs, pipeline):
    results = play(pipeline, [with_sign(300 + 6 * step) for step in range(48)])
    assert all(abs(result.signs[0].box[0] - 300 - 6 * step) <= 6 for step, result in enumerate(results))
    assert accepted_labels(events_of(results)) == ["stop"]
    assert 12 <= sum(kind == "classifier" for kind, _ in runs) <= 24
    assert sum(canvas.size // 3 for kind, canvas in runs if kind == "finder") < 0.5 * 48 * 640 * 360


def test_a_sign_is_read_again_at_once_after_one_glimpse_of_a_plate():
    drive = Drive().show(0.5, sighting("speed_limit_50"))
    [track] = drive.stream._tracker._tracks
    assert track.watch(15, 1 / 30, 4).read_from == math.inf
    drive.frame(sighting("speed_limit_50", conditions=("unread_plate",)))
    assert (track.conditions, track.watch(16, 1 / 30, 4).read_from) == ((), 0)


def test_on_a_gpu_cameras_share_each_trip_and_get_their_own_results(monkeypatch, runs):
    def signs_of_cameras():
        with dhn_edge.Pipeline(backend="cpu") as pipeline:
            runs.clear()
            results = list(pipeline.run({f"{left}": [with_sign(left)] * 8 for left in (100, 500, 900)}))
        return {
            (result.source, event.prediction.label, round(event.box[0], -2))
            for result in results
            for event in result.events
        }

    expected = {(f"{left}", "stop", left) for left in (100, 500, 900)}
    assert signs_of_cameras() == expected
    monkeypatch.setattr(Networks, "on_gpu", True)
    assert signs_of_cameras() == expected
    canvases = [canvas.shape for kind, canvas in runs if kind == "finder"]
    assert len(canvases) == 8
    assert len(set(canvases)) <= 4
    assert max(len(crops) for kind, crops in runs if kind == "classifier") >= 3


def test_no_network_runs_under_a_streams_lock(monkeypatch):
    locks, seen, run = [], set(), Network.run

    def noted(network, inputs):
        seen.update((network.spec.kind, lock.locked()) for lock in locks)
        return run(network, inputs)

    monkeypatch.setattr(Network, "run", noted)
    with dhn_edge.Pipeline(backend="cpu") as pipeline:
        pipeline.process(EMPTY, 0)
        locks.append(pipeline._streams["frames"]._lock)
        pipeline.process(with_sign(500), 1)
    assert seen == {("finder", False), ("classifier", False)}
