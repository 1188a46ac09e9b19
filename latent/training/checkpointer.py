"""What a run leaves on disk as it trains: `metrics.jsonl`, `checkpoints/` and `tensorboard/`."""

import functools
import json
import logging
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

from ..errors import InputError
from ..io import writing
from . import devices, integrity, memory

MAX_OVERHEAD = 0.05
"""The share of a run's time that checkpoints may take."""

log = logging.getLogger(__name__)


class Checkpointer:
    """Checkpoints are numbered by the rounds done. The newest two are kept.

    Every process takes part in a checkpoint, and writes its own shards. The leader writes the rest.
    Orbax takes a second to load, which a short run is spared.
    """

    def __init__(self, workdir: Path, seconds: float, tensorboard: bool = False) -> None:
        self._board: Any = _board(workdir) if tensorboard and devices.is_leader() else None
        self._folder = workdir.resolve() / "checkpoints"
        self._metrics = workdir / "metrics.jsonl"
        self._folder.mkdir(parents=True, exist_ok=True)
        self.has_checkpoints = any(path.name.isdecimal() for path in self._folder.iterdir())
        self._seconds = seconds
        self._next = time.monotonic() + seconds

    @functools.cached_property
    def _manager(self) -> Any:
        options = _orbax().CheckpointManagerOptions(
            max_to_keep=2, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        handler = _orbax().StandardCheckpointHandler()  # Or it reads the newest to find one.
        return _orbax().CheckpointManager(self._folder, options=options, item_handlers=handler)

    def resume(self, state: Any, adopt: Callable[[Any], None]) -> list[dict[str, float]]:
        """Has `adopt` take the newest sound state, or else `state`. Cuts the metrics to match."""
        lines = self._metrics.read_bytes().split(b"\n")[:-1] if self._metrics.exists() else []
        done, saved = 0, sorted(self._manager.all_steps() if self.has_checkpoints else ())[::-1]
        for rounds in saved:
            shapes = jax.tree.map(_orbax().utils.to_shape_dtype_struct, state)
            try:
                integrity.require_sound(self._folder / str(rounds))
                # Not strict, because a sharded table's padding depends on the devices.
                wanted = _orbax().args.StandardRestore(shapes, strict=False)
                adopt(self._manager.restore(rounds, args=wanted))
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
        else:
            adopt(state)
        if len(lines) < done:
            raise InputError(f"{self._metrics} is shorter than its checkpoint; it was changed.")
        for rounds in saved:
            if rounds > done:
                self._manager.delete(rounds)
        if devices.is_leader():
            with writing.atomic(self._metrics) as stream:
                stream.writelines(line + b"\n" for line in lines[:done])
        history = [json.loads(line) for line in lines[:done]]
        for metrics in history:
            self._mirror(metrics)
        return history

    def record(self, metrics: dict[str, float]) -> None:
        if devices.is_leader():
            with self._metrics.open("a") as stream:
                stream.write(json.dumps(metrics) + "\n")
        self._mirror(metrics)

    def due(self) -> bool:
        return time.monotonic() >= self._next

    def save(self, rounds: int, state: Callable[[], Any]) -> None:
        manager, began = self._manager, time.monotonic()
        saved = state()
        size = memory.size(saved) // jax.process_count()
        try:
            integrity.require_disk(self._folder, size)
            manager.save(rounds, args=_orbax().args.StandardSave(saved))
        except (OSError, ValueError) as error:  # TensorStore raises the latter.
            raise writing.NotWritten(
                f"No checkpoint can be written in {self._folder}: {error!s:.200}. "
                "Earlier ones are kept, and the same command resumes."
            ) from error
        if devices.is_leader():
            integrity.seal(self._folder / str(rounds))
        now, self.has_checkpoints = time.monotonic(), True
        self._next = now + max(self._seconds, (now - began) / MAX_OVERHEAD)

    def close(self) -> None:
        if "_manager" in vars(self):
            self._manager.close()
        if self._board:
            self._board.close()

    def _mirror(self, metrics: dict[str, float]) -> None:
        for name in metrics.keys() - {"step"} if self._board else ():
            self._board.add_scalar(name, metrics[name], metrics["step"])


def _orbax() -> Any:
    import orbax.checkpoint  # noqa: PLC0415

    return orbax.checkpoint


def _board(workdir: Path) -> Any:
    """Written anew on resuming, so that it holds what `metrics.jsonl` does."""
    try:
        from tensorboardX import SummaryWriter  # noqa: PLC0415
    except ImportError as error:
        raise InputError("tensorboard=true needs the extra of that name: tensorboardX.") from error
    shutil.rmtree(workdir / "tensorboard", ignore_errors=True)
    return SummaryWriter(str(workdir / "tensorboard"), flush_secs=10)
