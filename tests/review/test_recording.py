"""No flagged sign is lost while there is room for it, and each loss is counted."""

import pickle
import threading
from dataclasses import replace

import numpy as np
import pytest

import dhn_edge
from dhn_edge.review import backlog
from dhn_edge.review.recorder import ReviewWriter
from helpers import CLIP, command, item_of, python, records


def count(store):
    return store.sql.execute("SELECT count(*) FROM items").fetchone()[0]


def writer_for(store, classifier, **options):
    return ReviewWriter(store.path.parent, dhn_edge.ReviewOptions(**options), classifier)


@pytest.mark.slow
def test_tracks_that_end_together_are_all_kept_even_past_the_memory_limit(store, classifier):
    writer, item = writer_for(store, classifier), item_of("stop")
    large = replace(item, frame=np.zeros((2160, 3840, 3), np.uint8))
    for each in [item] * 200 + [large] * 8:
        writer.submit(each)
    writer.close()
    assert (count(store), writer.lost) == (208, 0)


@pytest.mark.parametrize("labelled", [False, True])
def test_what_the_quota_takes_is_counted(store, classifier, caplog, labelled):
    item = item_of("stop")
    if labelled:
        store.label([store.add(item) for _ in range(20)], "stop")
    before, writer = count(store), writer_for(store, classifier, quota_mb=0.1)
    for _ in range(20):
        writer.submit(item)
    writer.close()
    assert writer.lost == 20 - (count(store) - before) > 0
    assert "--review-quota" in caplog.text
    assert f"{writer.lost} items for review were lost" in caplog.text


def test_a_locked_store_neither_stops_the_start_nor_holds_up_recognition(store, frame):
    store.sql.execute("BEGIN EXCLUSIVE")
    options = dhn_edge.ReviewOptions(spot_check_share=1)
    with dhn_edge.Pipeline(review_dir=store.path.parent, review_options=options) as pipeline:
        clip = [frame] * 6
        assert [sum(len(result.events) for result in pipeline.run(clip)) for _ in range(3)] == [1, 1, 1]
        threading.Timer(1, store.sql.execute, ["COMMIT"]).start()
    assert count(store) == 3


def test_a_store_that_stays_locked_costs_bounded_memory_and_time(store, classifier, monkeypatch):
    item = item_of("stop")
    for name, value in {"_MOST_BYTES": 3 * item.nbytes, "_STALLED_AFTER": 0.05, "_PATIENCE_AT_THE_END": 0}.items():
        monkeypatch.setattr(backlog, name, value)
    writer = pickle.loads(pickle.dumps(writer_for(store, classifier)))
    store.sql.execute("BEGIN EXCLUSIVE")
    for _ in range(10):
        writer.submit(item)
    assert writer.lost == 6
    writer.close()
    assert writer.lost == 10


def test_settings_of_the_wrong_kind_are_named(tmp_path, classifier):
    for words, call in {
        "quota": lambda: dhn_edge.ReviewOptions(quota_mb="a"),
        "spot checks": lambda: dhn_edge.ReviewOptions(spot_check_share=None),
        "review_dir": lambda: ReviewWriter(3, dhn_edge.ReviewOptions(), classifier),
        "review_options": lambda: ReviewWriter(tmp_path, {"quota_mb": 5}, classifier),
    }.items():
        with pytest.raises(dhn_edge.DhnError, match=words):
            call()


UNCLOSED = """
import os, pathlib, pickle, sys, dhn_edge
from dhn_edge.review.recorder import ReviewWriter
writer = ReviewWriter(sys.argv[1], dhn_edge.ReviewOptions(), dhn_edge.Classifier(backend="cpu"))
item = pickle.loads(pathlib.Path(sys.argv[2]).read_bytes())
for _ in range(10):
    writer.submit(item)
child = os.fork()
for _ in range(5):
    writer.submit(item)
if not child:
    os._exit(0)
"""


def test_nothing_is_lost_or_doubled_by_a_fork_or_by_ending_without_close(store, tmp_path):
    (tmp_path / "item").write_bytes(pickle.dumps(item_of("stop")))
    done = python(UNCLOSED, store.path.parent, tmp_path / "item")
    assert (done.returncode, count(store)) == (0, 20), done.stderr


def limited_to(size):
    """A limit on file size makes writes fail as a full disk does, and needs no privileges."""
    resource = pytest.importorskip("resource")
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.mark.slow
def test_recognition_goes_on_when_the_disk_is_full(store):
    store.label([store.add(item_of("stop"))], "stop")
    arguments = ("run", CLIP, "--jsonl", "-", "--review-dir", store.path.parent, "--review-share", "1")
    done = command("dhn-edge", *arguments, preexec_fn=limited_to(store.path.stat().st_size + 8192))
    assert done.returncode == 0, done.stderr
    assert {"speed_limit_50", "stop"} <= {sign["label"] for sign in records(done.stdout, "sign")}
    assert "items for review were lost" in done.stderr
    assert store.sql.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
    assert len(store.labelled()) == 1


FULL_AT_FIRST = """
import contextlib, pathlib, pickle, resource, sys, dhn_edge
from dhn_edge.review.store import ReviewStore
options = dhn_edge.ReviewOptions(quota_mb=7, spot_check_share=1)
clip = [pickle.loads(pathlib.Path(sys.argv[2]).read_bytes())] * 6
with dhn_edge.Pipeline(backend="cpu", review_dir=sys.argv[1], review_options=options) as pipeline:
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    list(pipeline.run(clip))
with contextlib.closing(ReviewStore(pathlib.Path(sys.argv[1]))) as store:
    print(*store.sql.execute("SELECT count(*), predicted FROM items").fetchone(), store.quota())
"""


def test_a_pipeline_starts_on_a_full_disk_and_records_once_there_is_room(tmp_path, frame):
    (tmp_path / "frame").write_bytes(pickle.dumps(frame))
    done = python(FULL_AT_FIRST, tmp_path / "new", tmp_path / "frame", preexec_fn=limited_to(0))
    assert done.stdout == "1 stop 7000000\n", done.stderr
    assert "free space" in done.stderr
