"""One side of a dense SVD at rank 100, as a script: latent|PyTorch FILE.

PyTorch's randomised SVD gets the fewest iterations that bring every value within 1%.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

SHAPE, RANK = (20_000, 4000), 100


def solvers(side: str, x: np.ndarray) -> tuple[list[Callable[[], Any]], str]:
    """Ways to the singular values on the host, to try in turn; and the device's name."""
    if side == "latent":
        import jax  # noqa: PLC0415

        import latent  # noqa: PLC0415

        placed = jax.device_put(x)
        return [lambda: np.asarray(latent.truncated_svd(placed, RANK).s)], jax.default_backend()
    import torch  # noqa: PLC0415

    device = "cuda" if torch.cuda.is_available() else "cpu"
    tensor = torch.tensor(x, device=device)

    def peer(iterations: int) -> Callable[[], Any]:
        return lambda: torch.svd_lowrank(tensor, RANK + 20, iterations)[1][:RANK].cpu().numpy()

    return [peer(iterations) for iterations in (2, 3, 4, 6, 9, 14, 20)], device


def main(side: str, file: str) -> None:
    x = np.random.default_rng(0).standard_normal(SHAPE, np.float32)
    x *= (1 + np.arange(SHAPE[1], dtype=np.float32)) ** -0.5
    truth = np.linalg.eigvalsh(x.T @ x)[::-1][:RANK] ** 0.5
    ways, device = solvers(side, x)
    for solve in ways:
        if (error := float(abs(solve() / truth - 1).max())) <= 0.01:
            break
    times = []
    for _ in range(3):
        began = time.perf_counter()
        solve()
        times.append(time.perf_counter() - began)
    Path(file).write_text(json.dumps([min(times), error, device]))


if __name__ == "__main__":
    main(*sys.argv[1:])
