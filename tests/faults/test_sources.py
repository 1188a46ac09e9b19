"""Downloads that break off, and archives that are not what they should be."""

import http.server
import io
import tarfile
import threading
import zipfile

import pytest

from latent import InputError
from latent.io import datasets, documents

BODY = b"some words\n" * 20_000
FETCH = """
import sys
from latent.io import datasets
datasets.DOWNLOADS["tiny"] = (datasets.Download(sys.argv[1], None),)
datasets.find("tiny")
"""


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        self.send_response(200)
        self.send_header("Content-Length", str(len(server.body)))
        self.end_headers()
        self.wfile.write(server.body[: server.sent])
        server.has_sent.set()
        server.may_close.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """Sends the first `sent` bytes of `body`, from loopback, for a data set with no checksum."""
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.sent = BODY, None
        server.has_sent, server.may_close = threading.Event(), threading.Event()
        server.may_close.set()
        server.url = f"http://127.0.0.1:{server.server_port}/tiny.txt"
        monkeypatch.setattr(datasets, "DOWNLOADS", {"tiny": (datasets.Download(server.url, None),)})
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.may_close.set()
        server.shutdown()


def kept(folder):
    return {p.name: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.name != ".lock"}


def test_a_download_that_breaks_off_is_never_taken_for_the_data(server, data_dir):
    server.sent = len(BODY) // 2
    with pytest.raises(InputError, match=r"Cannot download tiny .* Put http"):
        datasets.find("tiny")
    assert not kept(data_dir)
    server.sent = None
    datasets.find("tiny")
    assert kept(data_dir) == {"tiny.txt": BODY}


def test_the_piece_of_a_killed_download_is_cleared_away(server, data_dir, python):
    server.sent = len(BODY) // 2
    server.may_close.clear()
    process = python("-c", FETCH, server.url)
    has_begun = server.has_sent.wait(600)
    process.kill()
    process.communicate()
    assert has_begun and len(kept(data_dir)) == 1 and "tiny.txt" not in kept(data_dir)
    server.sent = None
    server.may_close.set()
    datasets.find("tiny")
    assert kept(data_dir) == {"tiny.txt": BODY}


def test_a_link_in_a_downloaded_archive_is_not_followed(server, data_dir, tmp_path):
    (tmp_path / "outside.txt").write_text("mine")
    link = tarfile.TarInfo("train.txt")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "outside.txt")
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w:gz") as tar:
        tar.addfile(link)
    server.body = stream.getvalue()
    datasets.DOWNLOADS["tiny"] = (datasets.Download(server.url + ".tgz", None, None, (link.name,)),)
    with pytest.raises(InputError, match="Cannot download"):
        datasets.find("tiny")
    assert not kept(data_dir)


@pytest.mark.parametrize("name", ["../b.txt", "a/../../b.txt", "/b.txt", "..\\b.txt"])
def test_a_zip_whose_paths_leave_its_folder_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "notes.zip", "w") as archive:
        archive.writestr("a.txt", "one")
        archive.writestr(name, "two")
    with pytest.raises(InputError, match=r"notes\.zip has the path .* leads out"):
        documents.of(tmp_path / "notes.zip")
    assert [path.name for path in tmp_path.iterdir()] == ["notes.zip"]
