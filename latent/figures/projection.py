"""Places vectors on a map."""

import numpy as np
from jaxtyping import Float

_SAMPLE = 4000
_BLOCK = 16
_PASSES = 6


def project(x: Float[np.ndarray, "n dim"]) -> Float[np.ndarray, "n 2"]:
    """The rows on their two leading principal axes, as closely as a picture needs.

    It is a few passes of subspace iteration over a sample, with no JAX to import or compile.
    """
    rng = np.random.default_rng(0)
    sample = x[rng.permutation(len(x))[:_SAMPLE]]
    mean = sample.mean(0, keepdims=True)
    sample = (sample - mean) / (np.ptp(sample) or 1)
    basis = rng.standard_normal((x.shape[1], _BLOCK), np.float32)
    for _ in range(_PASSES):
        basis = np.linalg.qr(sample.T @ (sample @ basis)).Q
    inside = sample @ basis
    axes = basis @ np.linalg.eigh(inside.T @ inside).eigenvectors[:, :-3:-1]
    axes *= np.sign(np.take_along_axis(axes, abs(axes).argmax(0)[None], 0))
    return np.pad(x @ axes - mean @ axes, [(0, 0), (0, 2 - axes.shape[1])])
