import pickle
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

import dhn_edge
from dhn_edge.review import browsing, classes
from dhn_edge.review.store import ReviewStore
from dhn_training.synthesis.drawing.other_signs import HELD_OUT
from helpers import CLIP, ROOT, assert_one_line_error, command, item_of, road


@pytest.fixture
def van(tmp_path):
    with closing(ReviewStore(tmp_path / "van", create=True)) as opened:
        yield opened


def count(store, table="items"):
    return store.sql.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def record(store, **options):
    frames = list(road("stop", HELD_OUT["ring with a logo"], ahead=18).frames(0.8))
    with dhn_edge.Pipeline(review_dir=store.path.parent, review_options=dhn_edge.ReviewOptions(**options)) as pipeline:
        for index, frame in enumerate(frames):
            pipeline.process(frame, index / 30, source="rtsp://user:secret@camera/front")
    return frames


def test_a_flagged_track_is_one_item_with_lossless_crops_and_no_frame(store):
    frames = record(store, spot_check_share=0)
    [item] = browsing.page(store, browsing.Filter())
    assert "unknown_sign" in item["reasons"]
    assert item["model"].startswith("classifier.onnx ")
    assert store.sql.execute("SELECT json_array_length(candidates) FROM items").fetchone()[0] == 5
    assert count(store, "frames") == 0
    assert b"secret" not in store.path.read_bytes()
    best, *rest = store.crops(item["id"])
    assert rest
    assert all(len(crop.picture) < len(best.picture) for crop in rest)
    assert best.picture[len(best.picture) // 2].tobytes() in frames[round(item["time"] * 30)].tobytes()


def test_spot_checks_and_frames_are_kept_on_request_and_errors_are_counted(store):
    record(store, spot_check_share=1, keep_frames=True)
    [item] = browsing.page(store, browsing.Filter(reason="spot_check"))
    assert (item["prediction"], count(store, "frames")) == ("stop", 2)
    store.label([item["id"]], "yield")
    assert classes.overview(store).items() >= {"waiting": 1, "labelled": 1, "checked": 1, "wrong": 1}.items()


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
    names = [item["prediction"] for item in browsing.page(store, browsing.Filter())]
    assert names[-1] == "yield"
    assert len(set(names[:4])) == len(set(names[4:8])) == 1
    assert {item["prediction"] for item in browsing.page(store, browsing.Filter(like=example))} == {"no_entry"}
    assert len(browsing.page(store, browsing.Filter(name="keep_right"))) == 4


def test_confirming_changes_no_label_and_gives_none_to_a_sign_without_a_prediction(store):
    corrected, plain = store.add(item_of("stop")), store.add(item_of("stop"))
    nameless = [store.add(item_of("stop", reasons=(reason,))) for reason in ("unknown_sign", "not_a_sign")]
    store.label([corrected], "yield")
    assert store.label([corrected, plain, *nameless], None).changed == [plain]
    assert store.label_counts() == {"stop": 1, "yield": 1}


def test_a_store_of_release_0_1_opens_whole_and_unchanged(old_store):
    before = old_store.path.read_bytes()
    spellings = {"no parking": 2, "No Parking": 1, "Stop": 1, "Not a sign": 1, "labels.csv": 1}
    assert old_store.label_counts() == spellings
    items = [item for labelled in (False, True) for item in browsing.page(old_store, browsing.Filter(labelled))]
    assert [len(old_store.crops(item["id"])) for item in items] == [1] * 7
    assert count(old_store, "frames") == 1
    assert old_store.path.read_bytes() == before
    assert len(old_store.undo()) == 1
    assert "labels.csv" not in old_store.label_counts()


def test_merging_adds_no_duplicates_and_keeps_the_later_label(store, van):
    shared = store.add(item_of("stop"))
    van.merge(store)
    store.label([shared], "earlier")
    van.label([shared], "later")
    van.add(item_of("yield"))
    for expected in ("1 new", "0 new"):
        assert expected in command("dhn-edge", "review", store.path.parent, "--merge", van.path.parent).stdout
    assert (count(store), count(store, "crops"), store.label_counts()) == (2, 2, {"later": 1})
    store.undo()
    assert store.label_counts() == {"earlier": 1}


@pytest.mark.parametrize("clock_lost_the_date", [False, True])
def test_a_label_that_was_taken_back_stays_so_after_merging_either_way(store, van, monkeypatch, clock_lost_the_date):
    item = item_of("stop")
    van.label([van.add(item)], "wrong")
    store.merge(van)
    if clock_lost_the_date:
        monkeypatch.setattr(time, "time", lambda: 0)
    van.undo()
    van.prepare("model", [], quota=1)
    van.add(item)
    van.merge(store)
    store.merge(van)
    assert store.label_counts() == van.label_counts() == {}


def test_a_store_is_taken_whole_from_a_run_that_is_recording(store, van):
    item, done = item_of("stop"), threading.Event()

    def keep_recording():
        with closing(ReviewStore(van.path.parent)) as recording:
            while not done.wait(0.01):
                recording.add(item)

    recorder = threading.Thread(target=keep_recording)
    recorder.start()
    try:
        while count(store) < 10 and recorder.is_alive():
            store.merge(van)
            assert count(store) == count(store, "crops")
    finally:
        done.set()
        recorder.join()
    assert count(store) >= 10
    assert store.sql.execute("PRAGMA integrity_check").fetchone()[0] == "ok"


def test_a_torn_copy_is_refused_and_none_of_it_is_merged(store, van):
    van.add(item_of("stop"))
    early = van.path.read_bytes()
    for _ in range(5):
        van.add(item_of("yield"))
    half = len(early) // 8192 * 4096
    van.path.write_bytes(early[:half] + van.path.read_bytes()[half:])
    assert_one_line_error(command("dhn-edge", "review", store.path.parent, "--merge", van.path.parent), "damaged")
    assert count(store) == 0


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
    with closing(ReviewStore(store.path.parent)) as reopened:
        assert reopened.sql.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
        assert count(reopened) == count(reopened, "crops")
        assert all(reopened.crops(item) for item in written)


def test_a_bad_store_shows_at_the_start(tmp_path):
    (tmp_path / "file").write_text("in the way")
    assert_one_line_error(command("dhn-edge", "run", CLIP, "--review-dir", tmp_path / "file"), "review store")
    assert_one_line_error(command("dhn-edge", "review", tmp_path), "holds no review store")
    with closing(sqlite3.connect(tmp_path / "review.sqlite")) as newer:
        newer.execute("PRAGMA user_version = 99")
    with pytest.raises(dhn_edge.DhnError, match="format version 99"):
        dhn_edge.Pipeline(review_dir=tmp_path)
