"""What a run leaves on disk as it trains: `metrics.jsonl` and `checkpoints/`."""

import json
import logging
import time
from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp

from ..errors import InputError
from ..io import files

MAX_OVERHEAD = 0.05
"""The share of a run's time that checkpoints may take."""

log = logging.getLogger(__name__)


class Journal:
    """Checkpoints are numbered by the rounds done. The newest two are kept."""

    def __init__(self, workdir: Path, seconds: float) -> None:
        self._metrics = workdir / "metrics.jsonl"
        options = ocp.CheckpointManagerOptions(
            max_to_keep=2, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        self._manager = ocp.CheckpointManager(
            workdir.resolve() / "checkpoints",
            options=options,
            item_handlers=ocp.StandardCheckpointHandler(),  # Or it reads the newest to find one.
        )
        self._seconds = seconds
        self._next = time.monotonic() + seconds

    def resume(self, state: Any) -> tuple[Any, list[dict[str, float]]]:
        """The newest readable state, or else `state`, with the metrics cut back to match."""
        lines = self._metrics.read_bytes().split(b"\n")[:-1] if self._metrics.exists() else []
        shapes = jax.tree.map(ocp.utils.to_shape_dtype_struct, state)
        done, saved = 0, sorted(self._manager.all_steps(), reverse=True)
        for rounds in saved:
            try:
                state = self._manager.restore(rounds, args=ocp.args.StandardRestore(shapes))
            except Exception as error:  # Orbax and TensorStore raise many kinds.
                if rounds == saved[-1]:
                    raise InputError(
                        f"No checkpoint in {self._manager.directory} can be read "
                        f"({type(error).__name__}). Delete that folder to start again."
                    ) from error
                log.warning("Checkpoint %d is damaged; trying the one before.", rounds)
            else:
                done = rounds
                break
        if len(lines) < done:
            raise InputError(f"{self._metrics} is shorter than its checkpoint; it was changed.")
        for rounds in saved:
            if rounds > done:
                self._manager.delete(rounds)
        with files.atomic(self._metrics) as stream:
            stream.writelines(line + b"\n" for line in lines[:done])
        return state, [json.loads(line) for line in lines[:done]]

    def record(self, metrics: dict[str, float]) -> None:
        with self._metrics.open("a") as stream:
            stream.write(json.dumps(metrics) + "\n")

    def due(self) -> bool:
        return time.monotonic() >= self._next

    def save(self, rounds: int, state: Any) -> None:
        if rounds in self._manager.all_steps():
            return
        began = time.monotonic()
        self._manager.save(rounds, args=ocp.args.StandardSave(state))
        now = time.monotonic()
        self._next = now + max(self._seconds, (now - began) / MAX_OVERHEAD)

    def close(self) -> None:
        self._manager.close()
