"""Data sets by name: found in the data folder, or downloaded there and checked."""

import contextlib
import json
import logging
import os
import re
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import platformdirs

from ..errors import InputError
from . import files, formats, writing

log = logging.getLogger(__name__)


class _Unfit(ValueError):
    """What was downloaded is not the data."""


class Download(NamedTuple):
    url: str
    checksum: str | None
    lines: int | None = None
    """Where no checksum is published, how many lines but for comments, or edges, it has in all."""
    members: tuple[str, ...] = ("train.txt", "valid.txt", "test.txt")
    """The ends of the names of the files to take from an archive."""

    saved_as: str = ""

    @property
    def name(self) -> str:
        return self.saved_as or self.url.rpartition("/")[2]

    @property
    def is_archive(self) -> bool:
        return self.url.endswith((".tar.gz", ".tgz"))

    @property
    def stems(self) -> set[str]:
        return set(map(_stem, self.members if self.is_archive else [self.name]))


_GENSIM = "https://raw.githubusercontent.com/piskvorky/gensim/4.4.0/gensim/test/test_data/"

_META = "https://dl.fbaipublicfiles.com/"
_CONVE = "https://github.com/TimDettmers/ConvE/raw/master/"
_CODEX = "https://raw.githubusercontent.com/tsafavi/codex/master/data/triples/codex-s/"
_GRAPHS = {
    "fb15k-237": ("FB15k-237", "311df7930f842a02979eaa7a802484a6afe62303c07f915f1e6edbc30cbe05e8"),
    "wn18rr": ("WN18RR", "1eb9152f804c140d163462c0d49f65e5a0b30ab5fbb375c5e3353c11a6249060"),
    "umls": ("umls", "26223aa91f0ec8db2324e0f489b9a4425e04d1d0df72ce5cfd62af4b91aee6fd"),
    "kinships": ("kinship", "a3cb9ca67213eb38133aebc12901195e283d844ebd59f1a6cbf2d4fa12ced4e6"),
    "nations": ("nations", "feb3e3e027103089934ea7dfb67d2048d8a43e65d6757a86f2e037acb66f640b"),
}
_SMART = "https://ir.dcs.gla.ac.uk/resources/test_collections/"
_IDX = ("train-images-idx3", "train-labels-idx1", "t10k-images-idx3", "t10k-labels-idx1")
_IMAGES = {
    "mnist": (
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3",
        "ec29112dd5afa0611ce80d1b7f02629c",
    ),
    "fashion-mnist": (
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    ),
}
_SNAP = "https://snap.stanford.edu/data/bigdata/communities/"
_PLAIN_GRAPHS = {
    "cora": (
        Download(
            "https://github.com/shchur/gnn-benchmark/raw/master/data/npz/cora.npz", None, 5278
        ),
    ),
    "blogcatalog": (
        Download(
            "https://raw.githubusercontent.com/phanein/deepwalk/master/example_graphs/blogcatalog.mat",
            "sha256:d4f4fb89ce1ccd4b7e2a183386c000773cc9362cc61f1be5b246a6d9c259da8f",
        ),
    ),
    "com-dblp": (
        Download(f"{_SNAP}com-dblp.top5000.cmty.txt.gz", None, 5000),
        Download(f"{_SNAP}com-dblp.ungraph.txt.gz", None, 1_049_866),
    ),
}
"""The edges come last. A folder that has them is complete, even with no labels."""

DOWNLOADS: dict[str, tuple[Download, ...]] = {
    **{
        name: (Download(f"{_CONVE}{archive}.tar.gz", f"sha256:{checksum}"),)
        for name, (archive, checksum) in _GRAPHS.items()
    },
    "fb15k": (Download(f"{_META}starspace/fb15k.tgz", None, 592_213),),
    "codex-s": tuple(
        Download(f"{_CODEX}{split}.txt", f"sha256:{checksum}")
        for split, checksum in {
            "train": "64f93b7f314f3936a6f65739721429db3f6a7c8f5a1e1104ec3bb544f7434f59",
            "valid": "3831c0e57daef03c3a18cdd1a72e370b496f696c5218883d35c7d2ab8a6a772c",
            "test": "27127fcb34688c4778e88a39ef3c9b540807da846021e9d9685660ac1838aca1",
        }.items()
    ),
    **{
        name: tuple(
            Download(f"{home}{file}-ubyte.gz", f"md5:{checksum}")
            for file, checksum in zip(_IDX, checksums, strict=True)
        )
        for name, (home, *checksums) in _IMAGES.items()
    },
    "med": (Download(f"{_SMART}medl/med.tar.gz", None, 24_066, ("MED.ALL", "MED.QRY", "MED.REL")),),
    "cisi": (
        Download(f"{_SMART}cisi/cisi.tar.gz", None, 113_386, ("CISI.ALL", "CISI.QRY", "CISI.REL")),
    ),
    **_PLAIN_GRAPHS,
    **{
        f"fasttext-{language}": (
            Download(f"{_META}fasttext/vectors-wiki/wiki.{language}.vec", None),
        )
        for language in ("en", "es", "de")
    },
    "dictionaries": tuple(
        Download(
            f"{_META}arrival/dictionaries/{pair}.{span}.txt", None, saved_as=f"{pair}.{part}.txt"
        )
        for pair in ("en-es", "en-de")
        for part, span in {"train": "0-5000", "test": "5000-6500"}.items()
    ),
    "text8": (
        Download(
            "https://github.com/RaRe-Technologies/gensim-data/releases/download/text8/text8.gz",
            "md5:68799af40b6bda07dfa47a32612e5364",
        ),
    ),
    "word-eval": (
        Download(
            _GENSIM + "questions-words.txt",
            "sha256:8c29b3332afc46f3fb8be04cb5297bf96f39aa7131272dff57869b4485b22a36",
        ),
        Download(
            _GENSIM + "wordsim353.tsv",
            "sha256:f92a022fc2537793a15bc3a8c162ebcd74990e033a228bb6388cb71e4c0b1e1d",
        ),
        Download(
            _GENSIM + "simlex999.txt",
            "sha256:d5e0501971478a511430ee880bd0121e94ac701ba86d90544d83e6d2ba3db05d",
        ),
    ),
}


def root() -> Path:
    """$LATENT_DATA_DIR, or the user's cache folder."""
    return Path(os.environ.get("LATENT_DATA_DIR") or platformdirs.user_cache_dir("latent"))


def find(data: files.Location) -> list[files.File]:
    """The files at a path, glob or URL, or else those of the data set of that name."""
    return files.find(place(data))


def place(data: files.Location) -> files.Location:
    """`data`; or for NAME, that data set's folder; or for NAME/STEM, its files of that stem."""
    name, _, stem = os.fspath(data).partition("/")
    is_name = not os.path.exists(name) and name.replace("-", "").replace("_", "").isalnum()
    if not is_name or (stem and name not in DOWNLOADS and not (root() / name).exists()):
        return data
    if name in DOWNLOADS:
        _download(name)
    elif name == "20newsgroups":
        _newsgroups(root() / name)
    elif not (root() / name).exists():
        known = [*DOWNLOADS, *(folder.name for folder in root().glob("*/"))]
        raise InputError(
            f"{files.missing(name, known)} To use it as a data set's name, put its files in "
            f"{root() / name}."
        )
    return root() / name / (stem and f"{stem}.*")


def _download(name: str) -> None:
    """Fetches the files that are absent. A user's own copy may be compressed in any way."""
    folder = root() / name
    absent = [file for file in DOWNLOADS[name] if _is_absent(file, folder)]
    if name in _PLAIN_GRAPHS and ("edges" in _stems(folder) or DOWNLOADS[name][-1] not in absent):
        return
    for file in absent:
        try:
            with _scratch(folder) as scratch:
                if _is_absent(file, folder):  # Another process may have fetched it meanwhile.
                    _fetch(file, folder, scratch)
        except (OSError, ValueError, EOFError, zlib.error, tarfile.TarError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            cause = "its checksum is wrong" if type(error) is ValueError else cause
            cause = str(error) if isinstance(error, _Unfit) else cause
            urls = " and ".join(file.url for file in absent)
            what = f"{', '.join(file.members)} from {urls}" if file.is_archive else urls
            raise InputError(
                f"Cannot download {name} ({cause}). Put {what} in {folder}."
            ) from error


def _stems(folder: Path) -> set[str]:
    return {_stem(path.name) for path in folder.glob("*")}


def _is_absent(file: Download, folder: Path) -> bool:
    return not file.stems <= _stems(folder)


@contextlib.contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """A hidden folder, so that a killed download leaves no piece to be read as data.

    One process uses it at a time, and clears away any such piece.
    """
    import filelock  # noqa: PLC0415

    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / ".lock"):
        shutil.rmtree(folder / ".partial", ignore_errors=True)
        try:
            yield folder / ".partial"
        finally:
            shutil.rmtree(folder / ".partial", ignore_errors=True)


def _fetch(file: Download, folder: Path, scratch: Path) -> None:
    import pooch  # noqa: PLC0415

    log.info(f"Downloading {file.url}")
    pooch.get_logger().setLevel(logging.WARNING)
    fetched = Path(pooch.retrieve(file.url, file.checksum, file.name, scratch))
    with fetched.open("rb") as stream:
        if formats.by_bytes(stream) in ("HTML", "XML"):
            raise _Unfit("the address gave a web page")
    parts = [fetched]
    if file.is_archive:
        members = _members(fetched, file.members)
        if members.keys() != {*file.members}:
            raise _Unfit("it lacks a file")
        parts = [scratch / name for name in members]
        for part in parts:
            part.write_bytes(members[part.name])
    if file.lines and (count := sum(map(_count, map(files.find_one, parts)))) != file.lines:
        raise _Unfit(f"it has {count:,} lines or edges, and not {file.lines:,}")
    for part in parts:
        writing.make_lasting(part)
        part.replace(folder / part.name)


def _count(file: files.File) -> int:
    """Its lines but for comments; or the undirected edges in an `.npz`."""
    if file.suffix != ".npz":
        with file.open() as stream:
            return sum(not line.startswith(b"# ") for line in stream)
    from scipy.sparse import triu  # noqa: PLC0415

    from . import array_files  # noqa: PLC0415

    with files.decoding(file):
        a = array_files.adjacency(array_files.by_name(file))
    return triu(a + a.T, 1).nnz


def _members(archive: Path, wanted: tuple[str, ...]) -> dict[str, bytes]:
    """Nothing is unpacked by the archive's own paths, which could lead anywhere."""
    with tarfile.open(archive) as tar:
        return {
            name: stream.read()
            for member in tar
            for name in wanted
            if re.search(f"(^|[/-]){re.escape(name)}$", member.name)
            and "/._" not in f"/{member.name}"
            if member.isfile() and (stream := tar.extractfile(member))
        }


def _stem(name: str) -> str:
    """A file's name, whichever way its text is separated and compressed."""
    return re.sub(r"(\.(txt|tsv|csv|parquet|gz|bz2|xz|zip))+$", "", name)


def _newsgroups(folder: Path) -> None:
    """scikit-learn fetches and checks these."""
    from sklearn.datasets import fetch_20newsgroups  # noqa: PLC0415

    for split in ("train", "test"):
        if any(folder.glob(f"{split}.*")):
            continue
        try:
            found = fetch_20newsgroups(data_home=folder / ".source", subset=split, n_retries=1)
        except OSError as error:
            raise InputError(
                f"Cannot download 20newsgroups ({type(error).__name__}). Put train.jsonl and "
                f"test.jsonl, with the fields label and text, in {folder}."
            ) from error
        with writing.atomic(folder / f"{split}.jsonl") as stream:
            for text, label in zip(found.data, found.target, strict=True):
                record = {"label": found.target_names[label], "text": text}
                stream.write(json.dumps(record).encode() + b"\n")
