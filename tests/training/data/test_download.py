import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from dhn_edge import DhnError
from dhn_training.data.downloads import Archive, fetch
from helpers import assert_one_line_error, command

CONTENT = np.random.default_rng(0).bytes(300_000)


def zipped(name="set/picture.ppm"):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, CONTENT)
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * server.resumes
        server.starts.append(start)
        self.send_response(server.status or (206 if start else 200))
        self.send_header("Content-Length", str(len(server.body) - start))
        self.end_headers()
        self.wfile.write(server.body[start : server.cut])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as serving:
        vars(serving).update(body=zipped(), cut=None, status=None, resumes=True, starts=[])
        serving.address = f"http://127.0.0.1:{serving.server_port}"
        threading.Thread(target=serving.serve_forever, args=(0.01,), daemon=True).start()
        yield serving
        serving.shutdown()


def archive_on(server):
    return Archive(server.address, "set.zip", hashlib.md5(server.body).hexdigest())


def test_the_command_fetches_once_and_replaces_nothing(server, tmp_path):
    arguments = ("dhn-train", "download", "gtsdb", "-o", tmp_path, "--mirror", server.address)
    assert command(*arguments).stdout.strip() == str(tmp_path)
    assert (tmp_path / "set/picture.ppm").read_bytes() == CONTENT
    (tmp_path / "set/picture.ppm").write_text("edited")
    assert command(*arguments).returncode == 0
    assert (server.starts, (tmp_path / "set/picture.ppm").read_text()) == ([0], "edited")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["FullIJCNN2013.zip", "set"]


@pytest.mark.parametrize("resumes", [True, False])
def test_a_broken_download_is_finished_by_the_next_try(server, tmp_path, resumes):
    server.cut, server.resumes = 3 << 16, resumes  # whole blocks
    with pytest.raises(DhnError, match="resume"):
        fetch(archive_on(server), tmp_path, None)
    server.cut = None
    fetch(archive_on(server), tmp_path, None)
    assert server.starts == [0, (3 << 16) * resumes]
    assert (tmp_path / "set/picture.ppm").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("body", "md5", "cause"),
    [
        (zipped(), "0" * 32, "MD5"),
        (b"<html>Sign in</html>", None, "not a whole zip"),
        (zipped().replace(CONTENT[:8], bytes(8)), None, "damaged"),
        (zipped("../outside"), None, "out of the folder"),
    ],
    ids=["another file", "a web page", "damaged", "paths that escape"],
)
def test_a_bad_archive_leaves_nothing(server, tmp_path, body, md5, cause):
    server.body = body
    with pytest.raises(DhnError, match=cause):
        fetch(Archive(server.address, "set.zip", md5), tmp_path / "data", None)
    assert list(tmp_path.rglob("*")) == [tmp_path / "data"]


def test_a_missing_archive_is_one_line(server, tmp_path):
    server.status = 404
    assert_one_line_error(command("dhn-train", "download", "-o", tmp_path, "--mirror", server.address), "404")
