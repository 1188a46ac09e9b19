"""The benchmark's VAE in PyTorch, for 28 x 28 images, as a script that needs no latent: FOLDER."""

import itertools
import json
import math
import sys
import time
from pathlib import Path
from typing import Any


def networks(config: dict) -> tuple[Any, Any]:
    from torch import nn  # noqa: PLC0415

    def mlp(*widths: int) -> list:
        return [m for a, b in itertools.pairwise(widths) for m in (nn.Linear(a, b), nn.SiLU())][:-1]

    def conv(a: int, b: int) -> Any:
        return nn.Conv2d(a, b, 3, padding=1)

    (a, b), k = map(int, config["hidden"].split(",")), config["dim"]
    if config["network"] == "mlp":
        return nn.Sequential(*mlp(784, a, b, 2 * k)), nn.Sequential(*mlp(k, b, a, 784))
    down = [
        nn.PixelUnshuffle(2),
        conv(4, a),
        nn.SiLU(),
        nn.PixelUnshuffle(2),
        conv(4 * a, b),
        nn.SiLU(),
    ]
    up = [nn.SiLU(), conv(b, 4 * a), nn.PixelShuffle(2), nn.SiLU(), conv(a, 4), nn.PixelShuffle(2)]
    return (
        nn.Sequential(nn.Unflatten(1, (1, 28, 28)), *down, nn.Flatten(), *mlp(49 * b, 256, 2 * k)),
        nn.Sequential(*mlp(k, 256, 49 * b), nn.Unflatten(1, (b, 7, 7)), *up, nn.Flatten()),
    )


def main(folder: Path) -> None:
    import numpy as np  # noqa: PLC0415
    import torch  # noqa: PLC0415

    config = json.loads((folder / "run/config.json").read_text())["config"]
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    train, test = (torch.tensor(np.load(folder / "rows.npz")[part]) for part in ("train", "test"))
    (encoder, decoder), mean, size = networks(config), train.mean(0), config["batch_size"]
    start = torch.logit(mean, 1e-3)
    adam = torch.optim.Adam(
        [*encoder.parameters(), *decoder.parameters()], config["learning_rate"], fused=True
    )
    steps = config["epochs"] * math.ceil(len(train) / size)
    schedule, times = torch.optim.lr_scheduler.CosineAnnealingLR(adam, steps), []

    def loss(x: Any) -> Any:
        x = (torch.rand_like(x) < x).float()
        mu, log_std = encoder(x - mean).chunk(2, 1)
        logits = decoder(mu + log_std.exp() * torch.randn_like(mu)) + start
        fit = torch.nn.functional.binary_cross_entropy_with_logits(logits, x, reduction="sum")
        return (fit + ((mu**2 + (2 * log_std).exp() - 1) / 2 - log_std).sum()) / len(x)

    for _ in range(config["epochs"]):
        began = time.monotonic()
        for rows in torch.randperm(len(train)).split(size):
            adam.zero_grad()
            loss(train[rows]).backward()
            adam.step()
            schedule.step()
        start.sum().item()  # Waits for the device.
        times.append(time.monotonic() - began)
    with torch.no_grad():
        elbo = -float(np.mean([loss(x).item() for x in test.split(500)]))
    results = {"train_rows": len(train), "examples_per_second": len(train) / np.median(times)}
    (folder / "peer.json").write_text(json.dumps(results | {"test_elbo": elbo}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
