import csv
import pickle
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import dhn_edge
from dhn_edge.review import browsing
from dhn_edge.review.folders import export_folders
from dhn_edge.review.store import ReviewStore
from dhn_training.data.layouts import read_signs
from dhn_training.synthesis.drawing.other_signs import NEAR_MISSES
from helpers import CLIP, ROOT, assert_one_line_error, command, item_of, records, road

AWKWARD_NAME = "<b>/../=1+1"


@pytest.fixture
def store(tmp_path):
    with closing(ReviewStore(tmp_path / "store", create=True)) as opened:
        yield opened


def count(store, table="items"):
    return store.sql.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def record(folder, **options):
    frames = list(road("stop", NEAR_MISSES["ring with an arrow"][1], ahead=18).frames(0.8))
    with dhn_edge.Pipeline(review_dir=folder, review_options=dhn_edge.ReviewOptions(**options)) as pipeline:
        for index, frame in enumerate(frames):
            pipeline.process(frame, index / 30, source="rtsp://user:secret@camera/front")
    return frames, ReviewStore(folder)


def test_a_flagged_track_is_one_item_with_lossless_crops_and_no_frame(tmp_path):
    frames, store = record(tmp_path, spot_check_share=0)
    [item] = browsing.page(store, browsing.Filter())
    assert "unknown_sign" in item["reasons"]
    assert item["model"].startswith("classifier.onnx ")
    assert len(item["candidates"]) == 5
    assert count(store, "frames") == 0
    assert b"secret" not in store.path.read_bytes()
    best, *rest = store.crops(item["id"])
    assert rest
    assert all(len(crop.picture) < len(best.picture) for crop in rest)
    assert best.picture[len(best.picture) // 2].tobytes() in frames[round(item["time"] * 30)].tobytes()


def test_spot_checks_and_frames_are_kept_on_request_and_errors_are_counted(tmp_path):
    _, store = record(tmp_path, spot_check_share=1, keep_frames=True)
    [item] = browsing.page(store, browsing.Filter(reason="spot_check"))
    assert (item["predicted"], count(store, "frames")) == ("stop", 2)
    store.label([item["id"]], "yield")
    assert browsing.overview(store).items() >= {"waiting": 1, "labelled": 1, "checked": 1, "wrong": 1}.items()


def test_the_quota_evicts_the_least_useful_and_never_a_labelled_item(store):
    store.prepare("model", [], quota=250_000)
    labelled = store.add(item_of("stop", reasons=("too_small",)))
    store.label([labelled], "stop")
    useful = store.add(item_of("yield"))
    for seed in range(40):
        store.add(item_of("no_entry", seed, reasons=("blurred",)))
    assert store.path.stat().st_size <= 250_000
    assert 2 < count(store) == count(store, "crops") < 42
    assert store.crops(labelled)
    assert store.crops(useful)
    store.prepare("model", [], quota=1)
    store.add(item_of("yield"))
    assert (count(store), len(store.labelled())) == (1, 1)


def test_undo_takes_back_one_step_at_a_time(store):
    items = [store.add(item_of("stop", seed)) for seed in range(3)]
    store.label(items, None)
    store.label(items[:2], "  my   sign ")
    assert sorted(row["label"] for row in store.labelled()) == ["my sign", "my sign", "stop"]
    assert len(store.undo()) == 2
    assert [row["label"] for row in store.labelled()] == ["stop"] * 3
    assert (len(store.undo()), store.undo(), store.labelled()) == (3, [], [])


def test_the_most_useful_come_first_and_look_alikes_together(store):
    store.add(item_of("yield", reasons=("too_dark",)))
    for seed in range(4):
        store.add(item_of("keep_right", seed))
        example = store.add(item_of("no_entry", seed))
    names = [item["predicted"] for item in browsing.page(store, browsing.Filter())]
    assert names[-1] == "yield"
    assert len(set(names[:4])) == len(set(names[4:8])) == 1
    assert {item["predicted"] for item in browsing.page(store, browsing.Filter(like=example))[:4]} == {"no_entry"}
    assert len(browsing.page(store, browsing.Filter(name="keep_right"))) == 4


def test_merging_adds_no_duplicates_and_keeps_the_later_label(store, tmp_path):
    shared = store.add(item_of("stop"))
    other = ReviewStore(tmp_path / "other", create=True)
    other.merge(store)
    store.label([shared], "earlier")
    other.label([shared], "later")
    other.add(item_of("yield"))
    for expected in ("1 new", "0 new"):
        assert expected in command("dhn-edge", "review", store.path.parent, "--merge", tmp_path / "other").stdout
    assert (count(store), count(store, "crops"), [row["label"] for row in store.labelled()]) == (2, 2, ["later"])


@pytest.mark.parametrize("name", [AWKWARD_NAME, "=1+1", "..", "100%25 größe", "__x"])
def test_any_class_name_stays_text_in_paths_and_csv(store, tmp_path, name):
    item = item_of("stop")
    store.label([store.add(replace(item, crops=item.crops * 2))], name)
    export_folders(store, tmp_path / "out")
    assert {path.parent.parent for path in tmp_path.rglob("*.png")} == {tmp_path / "out"}
    for folder in (tmp_path / "out", store.path.parent):
        first, second = read_signs(folder)
        assert (first.label, first.track) == (name, second.track)
        assert np.array_equal(first.tight, item.crops[0].tight)
    rows = list(csv.DictReader((tmp_path / "out" / "labels.csv").read_text("utf-8-sig").splitlines()))
    assert rows[0]["label"].lstrip("'") == name
    assert not any(cell.startswith("=") for cell in rows[0].values())
    with pytest.raises(dhn_edge.DhnError, match="not an empty folder"):
        export_folders(store, tmp_path / "out")


WRITER = """
import sys, pathlib, pickle
from dhn_edge.review.store import ReviewStore
store, item = ReviewStore(pathlib.Path(sys.argv[1])), pickle.loads(pathlib.Path(sys.argv[2]).read_bytes())
while True:
    print(store.add(item), flush=True)
"""


def test_the_store_is_whole_after_kill_9_during_writes(store, tmp_path):
    (tmp_path / "item").write_bytes(pickle.dumps(item_of("stop")))
    written = []
    for delay in (0, 0.003, 0.011, 0.03):
        line = [sys.executable, "-c", WRITER, store.path.parent, tmp_path / "item"]
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, cwd=ROOT) as writer:
            written.append(writer.stdout.readline().strip())
            time.sleep(delay)
            writer.kill()
    reopened = ReviewStore(store.path.parent)
    assert reopened.sql.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
    assert count(reopened) == count(reopened, "crops")
    assert all(reopened.crops(item) for item in written)


def test_recognition_goes_on_when_the_disk_is_full(store):
    """A limit on file size makes writes fail as a full disk does, and needs no privileges."""
    resource = pytest.importorskip("resource")
    store.label([store.add(item_of("stop"))], "stop")
    limit = store.path.stat().st_size + 8192
    arguments = ("run", CLIP, "--jsonl", "-", "--review-dir", store.path.parent, "--review-share", "1")
    done = command("dhn-edge", *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert (done.returncode, len(records(done.stdout, "sign"))) == (0, 5), done.stderr
    assert "items for review were lost" in done.stderr
    assert store.sql.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
    assert len(store.labelled()) == 1


def test_a_locked_store_does_not_hold_up_recognition(store, frame):
    pipeline = dhn_edge.Pipeline(
        review_dir=store.path.parent, review_options=dhn_edge.ReviewOptions(spot_check_share=1)
    )
    store.sql.execute("BEGIN EXCLUSIVE")
    assert [len(result.events) for _ in range(3) for result in pipeline.run([frame])] == [1, 1, 1]
    store.sql.execute("COMMIT")
    pipeline.close()
    assert count(store) == 3


def test_a_bad_store_shows_at_the_start(tmp_path):
    (tmp_path / "file").write_text("in the way")
    assert_one_line_error(command("dhn-edge", "run", CLIP, "--review-dir", tmp_path / "file"), "review store")
    assert_one_line_error(command("dhn-edge", "review", tmp_path), "holds no review store")
    sqlite3.connect(tmp_path / "review.sqlite").execute("PRAGMA user_version = 99")
    with pytest.raises(dhn_edge.DhnError, match="format version 99"):
        dhn_edge.Pipeline(review_dir=tmp_path)
