"""Random integers that NumPy and JAX compute alike, bit for bit, so a batch is drawn by either.

Each is a keyed hash of its place. That is ample for sampling, and costs a few vector operations.
A key is two uint32, and the draws are arrays of its library. Use each key once.
"""

import math
from typing import Any

import numpy as np

from . import arrays

Key = Any

RANGE = 1 << 32
"""`bits` are uniform below this."""


def key(*numbers: int) -> Key:
    """A NumPy key from a seed, and any numbers that set this use of it apart."""
    return np.random.SeedSequence([len(numbers), *numbers]).generate_state(2)


def seeded(seed: Any) -> Key:
    """A key from a 32-bit seed, which may be traced."""
    return fold(np.zeros(2, np.uint32), seed)


def key_from(rng: np.random.Generator) -> Key:
    return rng.integers(RANGE, size=2, dtype=np.uint32)


def fold(key: Key, number: Any) -> Key:
    """Another key for each number, which may be traced."""
    xp = arrays.library(key, number)
    return _hash(
        key, 2 * xp.asarray(number).astype(np.uint32)[None] + xp.arange(2, dtype=np.uint32)
    )


def split(key: Key, count: int) -> Key:
    return bits(key, (count, 2))


def bits(key: Key, shape: tuple[int, ...]) -> Any:
    """Uniform uint32, no two of which are equal."""
    return _hash(key, arrays.library(key).arange(math.prod(shape), dtype=np.uint32)).reshape(shape)


def below(key: Key, limits: Any) -> Any:
    """A uniform int32 below each of the positive `limits`."""
    return (bits(key, limits.shape) % limits.astype(np.uint32)).astype(np.int32)


def permutation(key: Key, n: int) -> Any:
    return bits(key, (n,)).argsort().astype(np.int32)


def centred(key: Key, shape: tuple[int, ...]) -> Any:
    """Uniform reals of mean 0 and variance 1."""
    return bits(key, shape).view(np.int32).astype(arrays.real()) * (12**0.5 / RANGE)


def thresholds(shares: np.ndarray) -> np.ndarray:
    """What `bits` are at or below with those probabilities."""
    return np.minimum(shares.astype(float) * RANGE, RANGE - 1).astype(np.uint32)


def _hash(key: Key, x: Any) -> Any:
    """MurmurHash3's finaliser with the key mixed in. Each step can be undone, so none collide."""
    x += key[0]
    x ^= x >> 16
    x *= np.uint32(0x85EBCA6B)
    x += key[1]
    x ^= x >> 13
    x *= np.uint32(0xC2B2AE35)
    x ^= x >> 16
    return x
