"""Holding data out: which rows, tokens, documents, edges and facts a method may not train on.

It is NumPy alone, and lies below the readers because `io.triples.read` gives a graph already split.
"""

import hashlib
import logging
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .errors import InputError

log = logging.getLogger(__name__)


class Split(NamedTuple):
    """The numbers of the items in each part, in rising order."""

    train: np.ndarray
    valid: np.ndarray
    test: np.ndarray


def rows(count: int, given: np.ndarray, seed: int) -> Split:
    """A tenth of the rows, up to 5,000, to validate; likewise to test, if none are `given`."""
    order = np.random.default_rng(seed).permutation(np.delete(np.arange(count), given))
    size = min(5000, math.ceil(len(order) / 10))
    valid, test, train = np.split(order, [size, size if len(given) else 2 * size])
    if len(train) < 2:
        raise InputError(f"{len(order)} rows are too few to set some aside for testing.")
    return Split(np.sort(train), np.sort(valid), given if len(given) else np.sort(test))


def hashes(blocks: Iterable[np.ndarray], width: int) -> np.ndarray:
    """64 bits for each row, from its numbers in float32."""
    odd = np.frombuffer(hashlib.shake_128(b"rows").digest(8 * width), "<u8") | np.uint64(1)
    words = (np.ascontiguousarray(block, np.float32).view(np.uint32) for block in blocks)
    return np.concatenate([(block ^ (block >> 15)) @ odd for block in words])


def learned(hashed: np.ndarray, split: Split, earlier: np.ndarray) -> np.ndarray:
    """The hashes that later runs must not hold out. A row that is held out here may be again."""
    held = hashed[np.concatenate([split.valid, split.test])]
    return np.setdiff1d(np.concatenate([hashed[split.train], earlier]), held)


def unseen(split: Split, given: np.ndarray, is_seen: np.ndarray, seed: int) -> Split:
    """`split`; or if it holds out a row that was seen, one that draws from the other rows."""
    if not (is_seen[split.valid].any() or is_seen[split.test].any()):
        return split
    given = given[~is_seen[given]]
    pool = np.random.default_rng(seed).permutation(np.setdiff1d(np.flatnonzero(~is_seen), given))
    size = min(len(split.valid), len(pool) // 3)
    if not size:
        raise InputError("init_from has trained on nearly all these rows, so none can be held out.")
    valid, test = np.sort(pool[:size]), given if len(given) else np.sort(pool[size : 2 * size])
    log.info(f"Holding out only rows that init_from did not train on: {size:,} and {len(test):,}.")
    return Split(np.setdiff1d(np.arange(len(is_seen)), np.concatenate([valid, test])), valid, test)
