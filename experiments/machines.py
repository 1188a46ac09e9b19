"""Joins several processes in one run, through `jax.distributed`, when flags ask for that."""

import contextlib
import logging
import os
import sys
import traceback
from collections.abc import Iterator
from typing import Any

from absl import flags

from latent.errors import InputError

HEARTBEAT_SECONDS = 60
"""A process that is silent for this long counts as dead, and the others stop."""


def join(argv: list[str]) -> list[str]:
    """Acts on this module's flags, and returns the other arguments."""
    values = flags.FlagValues()
    flags.DEFINE_string("coordinator", None, "HOST:PORT of process 0, or auto.", values)
    flags.DEFINE_integer("processes", None, "How many there are.", 1, flag_values=values)
    flags.DEFINE_integer("process", None, "This one's number, from 0.", 0, flag_values=values)
    if not any(
        argument.lstrip("-").partition("=")[0] in values and argument[0] == "-" for argument in argv
    ):
        return argv
    try:
        rest = values(["latent", *argv], known_only=True)[1:]
    except flags.Error as error:
        raise InputError(str(error)) from error
    _initialize(values.coordinator, values.processes, values.process)
    return rest


def _initialize(address: str | None, count: int | None, number: int | None) -> None:
    options: dict[str, Any] = {"heartbeat_timeout_seconds": HEARTBEAT_SECONDS}
    options["shutdown_timeout_seconds"] = 24 * 3600  # The others wait while the leader writes.
    if address and address.rpartition(":")[2].isdecimal() and count and number in range(count):
        options |= {"coordinator_address": address, "num_processes": count, "process_id": number}
        # By default JAX listens on every interface, and may ask a cloud's metadata service.
        options |= {"coordinator_bind_address": address, "cluster_detection_method": "deactivate"}
    elif (address, count, number) != ("auto", None, None):
        raise InputError(
            "Give --coordinator=HOST:PORT with --processes and a --process below it; or under "
            "Slurm or on a TPU, only --coordinator=auto."
        )
    import jax  # noqa: PLC0415

    jax.config.update("jax_enable_preemption_service", False)  # The loop handles SIGTERM itself.
    try:
        jax.distributed.initialize(**options)
    except (ValueError, RuntimeError) as error:
        raise InputError(f"The processes cannot be joined: {error}") from error
    if jax.process_index():  # Only the leader tells the results.
        logging.getLogger("latent").setLevel(logging.WARNING)
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115


@contextlib.contextmanager
def stopping_together() -> Iterator[None]:
    """A joined process that fails leaves at once. JAX would wait for the others."""
    try:
        yield
    except BaseException as error:
        if not _is_joined():
            raise
        status = error.code if isinstance(error, SystemExit) else error
        if isinstance(error, sys.modules["jax"].errors.JaxRuntimeError):
            cause = str(error).partition("\n")[0]
            status = (
                f"latent: Another process may have stopped. The same command resumes. {cause:.300}"
            )
        if isinstance(status, BaseException):
            traceback.print_exception(status)
        elif isinstance(status, str):
            print(status, file=sys.stderr)
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status if isinstance(status, int) else 1)


def _is_joined() -> bool:
    return "jax" in sys.modules and sys.modules["jax"].distributed.is_initialized()
