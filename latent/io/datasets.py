"""Data sets by name: found in the data folder, or downloaded there and checked."""

import os
from pathlib import Path
from typing import NamedTuple

import platformdirs

from ..errors import InputError
from . import files


class Download(NamedTuple):
    url: str
    checksum: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


_GENSIM = "https://raw.githubusercontent.com/piskvorky/gensim/4.4.0/gensim/test/test_data/"

DOWNLOADS = {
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
    absent = [file for file in DOWNLOADS[name] if file.name.partition(".")[0] not in present]
    for file in absent:
        import pooch  # noqa: PLC0415

        try:
            # A killed download must not leave a piece where it would be read as data.
            fetched = pooch.retrieve(file.url, file.checksum, file.name, folder / ".partial")
            os.replace(fetched, folder / file.name)
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
            urls = " and ".join(file.url for file in absent)
            raise InputError(
                f"Cannot download {name} ({cause}). Put {urls} in {folder}."
            ) from error
