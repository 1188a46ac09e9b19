"""Keeps the rows that earlier runs trained on out of a continued run's held-out rows."""

import hashlib
import logging

import numpy as np

from ..errors import InputError
from ..io.examples import Examples, Rows, Split

log = logging.getLogger(__name__)


def hashes(x: Rows) -> np.ndarray:
    """64 bits for each row, from its numbers in float32."""
    odd = np.frombuffer(hashlib.shake_128(b"rows").digest(8 * x.shape[1]), "<u8") | np.uint64(1)
    words = (np.ascontiguousarray(block, np.float32).view(np.uint32) for block in x.blocks())
    return np.concatenate([(block ^ (block >> 15)) @ odd for block in words])


def trained(rows: np.ndarray, split: Split, earlier: np.ndarray) -> np.ndarray:
    """The hashes that later runs must not hold out. A row that is held out here may be again."""
    held = rows[np.concatenate([split.valid, split.test])]
    return np.setdiff1d(np.concatenate([rows[split.train], earlier]), held)


def apart(found: Examples, split: Split, is_seen: np.ndarray, seed: int) -> Split:
    """`split`; or if it holds out a row that was seen, one that draws from the other rows."""
    if not (is_seen[split.valid].any() or is_seen[split.test].any()):
        return split
    given = np.zeros(0, int) if found.test is None else found.test[~is_seen[found.test]]
    pool = np.random.default_rng(seed).permutation(np.setdiff1d(np.flatnonzero(~is_seen), given))
    size = min(len(split.valid), len(pool) // 3)
    if not size:
        raise InputError("init_from has trained on nearly all these rows, so none can be held out.")
    valid, test = np.sort(pool[:size]), given if len(given) else np.sort(pool[size : 2 * size])
    log.info(f"Holding out only rows that init_from did not train on: {size:,} and {len(test):,}.")
    return Split(np.setdiff1d(np.arange(len(is_seen)), np.concatenate([valid, test])), valid, test)
