"""What every command shares: the process's set-up, flags, and errors as one line."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence

from absl import flags

from latent.errors import Diverged, InputError, suggest

from . import cache, machines

HELP = ("-h", "--help", "-help")


def execute(main: Callable[[list[str]], None], argv: Sequence[str] | None = None) -> None:
    """Runs a command as the whole of this process."""
    sys.path.append(os.getcwd())  # So that module:function finds a user's own file.
    log = logging.getLogger("latent")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    with cache.kept(), machines.stopping_together():
        _guarded(main, list(sys.argv[1:] if argv is None else argv))


def _guarded(main: Callable[[list[str]], None], argv: list[str]) -> None:
    try:
        main(machines.join(argv))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, Diverged, OSError, MemoryError) as error:
        sys.exit(f"latent: {' '.join(str(error).splitlines()) or type(error).__name__}")
    except KeyboardInterrupt as stop:
        saved = " The same command resumes from the checkpoint." if stop.args else ""
        print(f"latent: Stopped.{saved}", file=sys.stderr)
        sys.exit(128 + (stop.args[0] if stop.args else signal.SIGINT))


def parse(values: flags.FlagValues, argv: list[str], others: Sequence[str] = ()) -> list[str]:
    """Sets the flags, and returns the other arguments. `others` are suggested too."""
    try:
        return values(["latent", *argv])[1:]
    except flags.UnrecognizedFlagError as error:
        name = f"--{error.flagname}"
        nested = [f"--{other}" for other in others if other.endswith(f".{error.flagname}")]
        hint = suggest(nested[0] if nested else name, [f"--{f}" for f in (*values, *others)])
        raise InputError(f"Unknown flag {name}.{hint}") from error
    except flags.Error as error:
        raise InputError(str(error)) from error


def show_help(usage: str | None, values: flags.FlagValues, argv: list[str]) -> bool:
    """Prints a tool's help if it was asked for, or if there are no arguments."""
    if argv and not set(argv) & set(HELP):
        return False
    print(usage)
    for name in values:
        default = "" if values[name].default is None else f"={values[name].default}"
        print(f"  --{name + default:17} {values[name].help}")
    return True


def define_experiment(values: flags.FlagValues) -> None:
    """The flag of every tool that opens a whole run."""
    flags.DEFINE_string("experiment", None, "module:NAME, for a run of your own method.", values)


def define_reading(values: flags.FlagValues) -> None:
    """The flags of every tool that opens an embedding."""
    flags.DEFINE_integer("limit", None, "Read only this many rows.", 1, flag_values=values)
    flags.DEFINE_string("encoding", "utf-8", "The encoding of a vector file.", values)
