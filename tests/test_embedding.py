"""The library as a guest in another program."""

import multiprocessing
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import dhn_edge
from dhn_training.data.labels import FIRST_LABELS
from helpers import CLIP, SAMPLES, command, drawn, python


def test_eight_threads_equal_the_serial_run(classifier):
    pictures = [drawn(label, 1)[0] for label in FIRST_LABELS] * 4
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(classifier.classify, pictures)) == [classifier.classify(each) for each in pictures]


def test_a_pickled_pipeline_works(pipeline, frame):
    pipeline.process(frame, 0)
    copy = pickle.loads(pickle.dumps(pipeline))
    assert copy.detect(frame) == pipeline.detect(frame)
    assert len(copy.process(frame, 0).signs) == 1


def test_a_classifier_works_after_spawn(classifier, sign):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply_async(classifier.classify, (sign,)).get(60) == classifier.classify(sign)


FORK = """
import os, sys, dhn_edge
classifier = dhn_edge.Classifier(backend="cpu", threads=int(sys.argv[2]))
classifier.classify(sys.argv[1])
if os.fork():
    os.wait()
else:
    try:
        print(classifier.classify(sys.argv[1]).label, flush=True)
    except dhn_edge.DhnError as error:
        print(error, flush=True)
    os._exit(0)
"""


@pytest.mark.parametrize(("threads", "expected"), [(1, "stop"), (2, "before a fork")])
def test_a_forked_child_works_or_raises_at_once(threads, expected):
    assert expected in python(FORK, SAMPLES / "signs" / "stop.png", threads).stdout


GUEST = """
import logging, os, signal, sys, time, warnings, cv2, numpy
def globals_now():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE)]
    return handlers, logging.root.level, logging.root.handlers[:], cv2.getNumThreads(), numpy.geterr(), dict(os.environ)
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
before = globals_now()
import dhn_edge
pipeline = dhn_edge.Pipeline(backend="cpu", threads=2)
next(pipeline.run(sys.argv[1]))
assert os.environ.pop("ORT_DISABLE_TELEMETRY") == "1"
assert globals_now() == before
assert "torch" not in sys.modules
started = time.process_time()
time.sleep(1)
assert time.process_time() - started < 0.1, "idle threads spin"
"""


def test_the_library_changes_nothing_global_and_idles_quietly(tmp_path):
    done = python(GUEST, CLIP, env=os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)})
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert list(tmp_path.iterdir()) == []


def test_a_closed_pipeline_says_so(frame):
    with dhn_edge.Pipeline() as pipeline:
        pass
    with pytest.raises(dhn_edge.DhnError, match="closed"):
        pipeline.detect(frame)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("own_capture_loop.py", [CLIP], ["speed_limit_50", "stop"]),
        ("own_detector.py", [CLIP], ["speed_limit_50"]),
        ("show_speed_limit.py", [CLIP, "DE"], ["50 km/h"]),
        ("yuv_frames.py", [CLIP], ["speed_limit_50"]),
        ("two_cameras.py", [CLIP, CLIP], ["front: stop", "rear: stop"]),
    ],
)
def test_the_sample_programs(name, arguments, expected):
    done = command("python", SAMPLES / name, *arguments)
    assert all(text in done.stdout for text in expected), done.stdout + done.stderr
