"""Named vectors on disk: a run's folder, word2vec text and binary, GloVe and fastText `.vec`."""

import itertools
import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Float

from ..errors import InputError, require_choice
from . import files, runs

Named = tuple[list[str], Float[np.ndarray, "names dim"]]

FORMATS = ("text", "binary", "npy")
MAX_DIM = 100_000

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\d{1,18})[ \t]+(\d{1,18})[ \t\r]*\n")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:[-+]?(?:nan|inf|infinity))"
_ROWS = 8192

log = logging.getLogger(__name__)


def read(
    location: files.Location | files.File, limit: int | None = None, encoding: str = "utf-8"
) -> Named:
    """The first `limit` names and rows. A repeated name keeps its first row."""
    if limit is not None and limit < 1:
        raise InputError(f"limit is {limit}; it must be at least 1.")
    path = Path(str(location)).expanduser()
    if (path / "embeddings.npy").exists() or (path.is_dir() and not any(path.glob("*.vec*"))):
        names, vectors = _read_folder(path, limit)
    else:
        file = location if isinstance(location, files.File) else files.find_one(location)
        _refuse_npy(path)
        binary = encoding.lower()[:6] not in ("utf-16", "utf-32") and _is_binary(file)
        names, vectors = (_read_binary if binary else _read_text)(file, limit, encoding)
    if not (finite := np.isfinite(vectors).all(1)).all():
        raise InputError(f"{location}: the vector of {names[finite.argmin()]!r} is not finite.")
    first = dict(zip(reversed(names), range(len(names) - 1, -1, -1), strict=True))
    if len(first) < len(names):
        log.warning("%s: left out %d rows with repeated names.", location, len(names) - len(first))
        rows = sorted(first.values())
        return [names[row] for row in rows], vectors[rows]
    return names, vectors


def is_declared(file: files.File) -> bool:
    """Whether a file's name, or a header that its next line fits, says that it holds vectors."""
    with file.open() as stream:
        header, row = _HEADER.match(stream.readline(100)), stream.readline(1 << 22)
    is_glove = "glove" in file.name.lower()
    fits = header and len(row.split()) == int(header[2]) + 1 > 2
    return file.suffix in (".bin", ".vec") or is_glove or bool(fits)


def write(
    location: files.Location, names: Sequence[str], vectors: np.ndarray, format: str | None = None
) -> None:
    """By default a name with `.bin` is binary, one with no extension a folder, any other text."""
    path = Path(location).expanduser()
    _refuse_npy(path)
    suffixes = path.suffixes
    format = format or ("binary" if ".bin" in suffixes else "text" if suffixes else "npy")
    require_choice("format", format, FORMATS)
    if format == "npy":
        runs.require_none(path)
        return write_folder(path, names, vectors)
    _require_fit(names, r"[ \t-\r\0\ufeff]|^$", "Rename it, or use the npy format.")
    with files.atomic(path) as stream:
        stream.write(b"%d %d\n" % vectors.shape)
        for start in range(0, len(names), _ROWS):
            block = np.ascontiguousarray(vectors[start : start + _ROWS], "<f4")
            rows = map(np.ndarray.tobytes, block) if format == "binary" else _decimals(block)
            pairs = zip(names[start : start + _ROWS], rows, strict=True)
            stream.write(b"".join(b"%s %s\n" % (name.encode(), row) for name, row in pairs))
    return None


def _decimals(block: np.ndarray) -> list[bytes]:
    """Each row in the fewest digits that read back to the same bits."""
    numbers = pa.array(block.ravel()).cast(pa.string())
    rows = pa.FixedSizeListArray.from_arrays(numbers, block.shape[1]).cast(pa.list_(pa.string()))
    return pc.binary_join(rows, " ").cast(pa.binary()).to_pylist()


def write_folder(folder: Path, names: Sequence[str], vectors: np.ndarray) -> None:
    _require_fit(names, r"[\n\r\0\ufeff]|^$", "Rename it.")
    folder.mkdir(parents=True, exist_ok=True)
    with (
        files.atomic(folder / "names.txt") as names_file,
        files.atomic(folder / "embeddings.npy") as vectors_file,
    ):
        names_file.write("".join(name + "\n" for name in names).encode())
        np.save(vectors_file, vectors.astype(np.float32, copy=False))


def _read_folder(folder: Path, limit: int | None) -> Named:
    if not (folder / "embeddings.npy").exists():
        raise InputError(f"{folder} has no embeddings.npy: it is not a finished run.")
    try:
        vectors = np.load(folder / "embeddings.npy", mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise InputError(f"{folder / 'embeddings.npy'} cannot be read: {error}") from error
    text = "".join(block for _, block in files.blocks(files.find_one(folder / "names.txt")))
    names = list(filter(None, text.split("\n")))
    if vectors.ndim != 2 or len(names) != len(vectors):
        raise InputError(f"{folder} has {len(names)} names for vectors of shape {vectors.shape}.")
    return names[:limit], np.array(vectors[:limit], np.float32)


def _is_binary(file: files.File) -> bool:
    """Binary has a header, and then bytes where text would have a row of decimals."""
    with file.open() as stream:
        head = stream.read(1 << 16)
    if not (header := _HEADER.match(head)):
        return False
    row = head[header.end() :].lstrip().partition(b" ")[2]
    decimals = re.match(rb"[^\0\n]*?\d[-+.\deE]* *\r?(\n|$)", row)
    is_text = decimals and len(decimals[0].split()) >= min(int(header[2]), 1000)
    return not is_text and bool(re.search(rb"[^\t\r\n -~]", row[: 4 * int(header[2])]))


def _read_binary(file: files.File, limit: int | None, encoding: str) -> Named:
    with file.open() as stream:
        count, dim = map(int, stream.readline().removeprefix(b"\xef\xbb\xbf").split())
        _require_dim(file, dim)
        wanted = min(count, limit or count)
        names: list[str] = []
        numbers, data, at = bytearray(), b"", 0
        while len(names) < wanted:
            space = data.find(b" ", at)
            if space < 0 or space + 1 + 4 * dim > len(data):
                more = stream.read(files.BLOCK)
                if not more or len(data) - at > files.BLOCK:
                    raise InputError(f"{file} ends after {len(names)} of its {count} vectors.")
                data, at = data[at:] + more, 0
                continue
            try:
                names.append(data[at:space].lstrip(b"\n").decode(encoding))
            except (UnicodeError, LookupError) as error:
                raise InputError(
                    f"{file}, vector {len(names) + 1}: the name is not {encoding}; set `encoding`."
                ) from error
            at = space + 1 + 4 * dim
            numbers += data[space + 1 : at]
        if wanted == count and (data[at:] + stream.read(16)).strip():
            raise InputError(f"{file} holds more than the {count} vectors that its header gives.")
    return names, np.frombuffer(numbers, "<f4").reshape(-1, dim)


def _read_text(file: files.File, limit: int | None, encoding: str) -> Named:
    lines = files.lines(file, encoding)
    number, first = next(lines, (0, ""))
    if header := _HEADER.match(first.encode() + b"\n"):
        count, dim = int(header[1]), int(header[2])
    else:  # GloVe
        fields = reversed(first.split()[1:])
        count, dim = None, len(list(itertools.takewhile(re.compile(_NUMBER).fullmatch, fields)))
        lines = itertools.chain([(number, first)], lines)
    _require_dim(file, dim)
    names, blocks, lines = [], [np.empty((0, dim), np.float32)], itertools.islice(lines, limit)
    while block := list(itertools.islice(lines, _ROWS)):
        block_names, vectors = _parse(block, dim, file)
        names += block_names
        blocks.append(vectors)
    if count is not None and len(names) != min(count, limit or count):
        raise InputError(f"{file} has {len(names)} vectors, but its header gives {count}.")
    return names, np.concatenate(blocks)


def _parse(lines: list[tuple[int, str]], dim: int, file: files.File) -> Named:
    """The last `dim` fields of a line are its numbers, so a name may hold spaces."""
    texts = pc.ascii_trim_whitespace(pa.array([text for _, text in lines], pa.large_string()))
    fields = pc.ascii_split_whitespace(texts, max_splits=dim, reverse=True)
    names = pc.list_element(fields, 0)
    try:
        numbers = pc.list_slice(fields, 1).flatten().cast(pa.float32())
        # A name that ends in a number is as likely a row with a number too many.
        if not pc.any(pc.match_substring_regex(names, rf"[ \t]({_NUMBER})$")).as_py():
            return names.to_pylist(), numbers.to_numpy().reshape(len(lines), dim)
    except ValueError:
        pass
    if len(lines) == 1:
        raise InputError(f"{file}, line {lines[0][0]}: expected a name and {dim} numbers.")
    _parse(lines[: len(lines) // 2], dim, file)  # Halve the block to find the line at fault.
    return _parse(lines[len(lines) // 2 :], dim, file)


def _require_fit(names: Sequence[str], unfit: str, remedy: str) -> None:
    if (name := next(filter(re.compile(unfit).search, names), None)) is not None:
        raise InputError(f"This format cannot hold the name {name!r}. {remedy}")


def _refuse_npy(path: Path) -> None:
    if path.suffix == ".npy":
        raise InputError(f"{path} has no place for names. Name a folder, which adds names.txt.")


def _require_dim(file: files.File, dim: int) -> None:
    if not 0 < dim <= MAX_DIM:
        raise InputError(
            f"{file} is not a vector file: it must start with `count dim`, or with a name and "
            f"its numbers, of which there may be 1 to {MAX_DIM:,}."
        )
