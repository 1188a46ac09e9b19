"""The command that reproduces a run."""

import re
import shlex
from typing import Any

from ..methods import registry
from .stored import StoredRun


def changes(run: StoredRun) -> dict[str, Any]:
    """The data, and the fields that were asked for with other values than today's defaults."""
    config, requested = run.record["config"], run.record["requested"]
    changed = {"data": config.get("data")} | ({} if run.method else requested)
    for name, field in run.fields.items():
        value = requested.get(name, field.default)
        if value != field.default:  # It may have been automatic then, and be fixed now.
            changed[name] = config.get(name) if value is None else value
    return {name: value for name, value in changed.items() if value is not None}


def words(run: StoredRun) -> list[str]:
    """Each is quoted for a POSIX shell."""
    flags = (f"--config.{name}={shlex.quote(str(value))}" for name, value in changes(run).items())
    return [
        "latent",
        shlex.quote(str(run.record.get("origin") or run.record["experiment"])),
        *flags,
    ]


def caveats(run: StoredRun) -> list[str]:
    """Why the command may not be enough."""
    config, experiment, found = run.record["config"], run.record["experiment"], []
    used = *run.inputs, *(run.method.extras_used(run) if run.method else ())
    absent = [name for name in used if config.get(name) is None]
    if {*run.inputs} <= {*absent}:
        found.append(
            "This run names no input file, so the command uses the built-in data. If the data "
            "came from memory instead, give it again to its fitting call with these settings."
        )
    else:
        found += [f"{name} came from memory. Save it, and add --config.{name}." for name in absent]
    if experiment not in registry.BUILT_IN and not run.record.get("origin"):
        found.append(f"{experiment} is not built in. Name it in the command as module:NAME.")
    for name in run.method.settings.function_fields() if run.method else ():
        if re.search(r"^__main__:|:partial$|<\w+>", str(config.get(name))):
            found.append(f"{name} was a function that a command cannot import. Put it in a module.")
    if run.method and (
        gone := [name for name in run.record["requested"] if name not in run.fields]
    ):
        found.append(f"This version of latent has no setting {', '.join(gone)}.")
    return found
