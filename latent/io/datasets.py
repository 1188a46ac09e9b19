"""Data sets by name: found in the data folder, or downloaded there and checked."""

import os
import re
import tarfile
from pathlib import Path
from typing import NamedTuple

import platformdirs

from ..errors import InputError
from . import files


class Download(NamedTuple):
    url: str
    checksum: str | None
    lines: int | None = None
    """Where no checksum is published, how many lines the data has in all."""

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def is_archive(self) -> bool:
        """Whether it is a tar file that holds the three splits."""
        return self.url.endswith((".tar.gz", ".tgz"))

    @property
    def stems(self) -> set[str]:
        return {"train", "valid", "test"} if self.is_archive else {self.name.partition(".")[0]}


_GENSIM = "https://raw.githubusercontent.com/piskvorky/gensim/4.4.0/gensim/test/test_data/"

_CONVE = "https://github.com/TimDettmers/ConvE/raw/master/"
_CODEX = "https://raw.githubusercontent.com/tsafavi/codex/master/data/triples/codex-s/"
_GRAPHS = {
    "fb15k-237": ("FB15k-237", "311df7930f842a02979eaa7a802484a6afe62303c07f915f1e6edbc30cbe05e8"),
    "wn18rr": ("WN18RR", "1eb9152f804c140d163462c0d49f65e5a0b30ab5fbb375c5e3353c11a6249060"),
    "umls": ("umls", "26223aa91f0ec8db2324e0f489b9a4425e04d1d0df72ce5cfd62af4b91aee6fd"),
    "kinships": ("kinship", "a3cb9ca67213eb38133aebc12901195e283d844ebd59f1a6cbf2d4fa12ced4e6"),
    "nations": ("nations", "feb3e3e027103089934ea7dfb67d2048d8a43e65d6757a86f2e037acb66f640b"),
}
_SPLIT = re.compile(r"(?:^|[/-])((?:train|valid|test)\.txt)$")

DOWNLOADS: dict[str, tuple[Download, ...]] = {
    **{
        name: (Download(f"{_CONVE}{archive}.tar.gz", f"sha256:{checksum}"),)
        for name, (archive, checksum) in _GRAPHS.items()
    },
    "fb15k": (Download("https://dl.fbaipublicfiles.com/starspace/fb15k.tgz", None, 592_213),),
    "codex-s": tuple(
        Download(f"{_CODEX}{split}.txt", None, lines)
        for split, lines in {"train": 32_888, "valid": 1827, "test": 1828}.items()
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
    name = os.fspath(data)
    if os.path.exists(name) or not name.replace("-", "").replace("_", "").isalnum():
        return files.find(name)
    if name in DOWNLOADS:
        _download(name)
    elif not (root() / name).exists():
        known = [*DOWNLOADS, *(folder.name for folder in root().glob("*/"))]
        raise InputError(
            f"{files.missing(name, known)} To use it as a data set's name, put its files in "
            f"{root() / name}."
        )
    return files.find(root() / name)


def _download(name: str) -> None:
    """Fetches the files that are absent. A user's own copy may be compressed in any way."""
    folder = root() / name
    present = {path.name.partition(".")[0] for path in folder.glob("*")}
    absent = [file for file in DOWNLOADS[name] if not file.stems <= present]
    for file in absent:
        try:
            _fetch(file, folder)
        except (OSError, ValueError, EOFError, tarfile.TarError) as error:
            cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
            urls = " and ".join(file.url for file in absent)
            what = f"train.txt, valid.txt and test.txt from {urls}" if file.is_archive else urls
            raise InputError(
                f"Cannot download {name} ({cause}). Put {what} in {folder}."
            ) from error


def _fetch(file: Download, folder: Path) -> None:
    import pooch  # noqa: PLC0415

    # A killed download must not leave a piece where it would be read as data.
    fetched = Path(pooch.retrieve(file.url, file.checksum, file.name, folder / ".partial"))
    try:
        parts = _splits(fetched) if file.is_archive else {file.name: fetched.read_bytes()}
    finally:
        fetched.unlink()
    if file.lines not in (None, sum(len(part.splitlines()) for part in parts.values())):
        raise ValueError("It has another number of lines.")
    for name, content in parts.items():
        with files.atomic(folder / name) as stream:
            stream.write(content)


def _splits(archive: Path) -> dict[str, bytes]:
    """Nothing is unpacked by the archive's own paths, which could lead anywhere."""
    with tarfile.open(archive) as tar:
        return {
            split[1]: stream.read()
            for member in tar
            if (split := _SPLIT.search(member.name)) and "/._" not in "/" + member.name
            if member.isfile() and (stream := tar.extractfile(member))
        }
