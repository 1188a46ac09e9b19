import functools
import hashlib
import http.server
import tarfile
import threading

import numpy as np
import pytest

from latent import InputError
from latent.io import datasets


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The one file of the data set `tiny`, on a loopback server."""
    (tmp_path / "tiny.txt").write_bytes(b"a b")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}/tiny.txt"
        download = datasets.Download(url, "sha256:" + hashlib.sha256(b"a b").hexdigest())
        monkeypatch.setattr(datasets, "DOWNLOADS", {"tiny": (download,)})
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield tmp_path / "tiny.txt"
        server.shutdown()


def test_a_name_is_downloaded_once(served, data_dir):
    (file,) = datasets.find("tiny")
    assert (data_dir / "tiny/tiny.txt").read_bytes() == b"a b"
    served.unlink()
    assert datasets.find("tiny") == [file]


def test_a_wrong_checksum_leaves_nothing_to_read(served, data_dir):
    served.write_bytes(b"a")
    with pytest.raises(InputError, match="checksum"):
        datasets.find("tiny")
    assert not [path for path in data_dir.rglob("*") if path.is_file() and path.stat().st_size]


def test_a_failed_download_says_what_to_put_where_and_takes_a_compressed_copy(served, data_dir):
    served.unlink()
    with pytest.raises(InputError, match=rf"tiny\.txt in {data_dir / 'tiny'}"):
        datasets.find("tiny")
    (data_dir / "tiny/tiny.txt.gz").touch()
    assert [file.suffix for file in datasets.find("tiny")] == [".txt"]


def test_an_archive_gives_its_splits_and_nothing_else(served, data_dir):
    with tarfile.open(served.with_name("g.tgz"), "w:gz") as tar:
        for name in ("G/x-train.txt", "../../valid.txt", "test.txt", "G/._x-test.txt", "G/README"):
            tar.add(served, name)
    url = datasets.DOWNLOADS["tiny"][0].url.replace("tiny.txt", "g.tgz")
    datasets.DOWNLOADS.update(
        g=(datasets.Download(url, None, 3),), cut=(datasets.Download(url, None, 4),)
    )
    expected = [str(data_dir / "g" / f"{split}.txt") for split in ("test", "train", "valid")]
    assert [file.path for file in datasets.find("g")] == expected
    with pytest.raises(InputError, match="3 lines or edges, and not 4"):
        datasets.find("cut")


def test_mistyped_names_and_paths_get_the_nearest(served):
    with pytest.raises(InputError, match="Did you mean 'tiny'"):
        datasets.find("tinny")
    with pytest.raises(InputError, match=r"Did you mean 'tiny\.txt'"):
        datasets.find(served.with_name("tny.txt"))


def test_a_web_page_is_not_kept_as_data(served, data_dir):
    served.write_text("<!DOCTYPE html>\n<html><body>This domain is for sale</body></html>")
    datasets.DOWNLOADS["tiny"] = (datasets.DOWNLOADS["tiny"][0]._replace(checksum=None),)
    with pytest.raises(InputError, match="gave a web page"):
        datasets.find("tiny")
    assert not (data_dir / "tiny/tiny.txt").exists()


def test_a_graphs_edges_are_counted_before_it_is_kept(served, data_dir):
    parts = {"data": [1, 1, 1], "indices": [1, 0, 2], "indptr": [0, 1, 3, 3], "shape": [3, 3]}
    np.savez(served.with_name("g.npz"), **{f"adj_{name}": x for name, x in parts.items()})
    url = datasets.DOWNLOADS["tiny"][0].url.replace("tiny.txt", "g.npz")
    datasets.DOWNLOADS.update(
        g=(datasets.Download(url, None, 2),), cut=(datasets.Download(url, None, 3),)
    )
    assert [file.name for file in datasets.find("g")] == ["g.npz"]
    with pytest.raises(InputError, match="2 lines or edges"):
        datasets.find("cut")
    assert not (data_dir / "cut/g.npz").exists()
