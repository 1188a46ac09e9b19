"""The command that reproduces a run."""

import re
import shlex
from typing import Any

from .stored import Run


def changes(run: Run) -> dict[str, Any]:
    """The data, and the fields that were asked for with other values than today's defaults."""
    config, requested = run.record["config"], run.record["requested"]
    changed = {"data": config.get("data")} | ({} if run.kind else requested)
    for name, field in run.fields.items():
        value = requested.get(name, field.default)
        if value != field.default:  # It may have been automatic then, and be fixed now.
            changed[name] = config.get(name) if value is None else value
    return {name: value for name, value in changed.items() if value is not None}


def words(run: Run) -> list[str]:
    """Each is quoted for a POSIX shell."""
    flags = (f"--config.{name}={shlex.quote(str(value))}" for name, value in changes(run).items())
    return ["latent", shlex.quote(run.record["experiment"]), *flags]


def caveats(run: Run) -> list[str]:
    """Why the command may not be enough."""
    config, found = run.record["config"], []
    inputs = ["source", "target"] if "source" in config else ["data"]
    absent = [name for name in inputs if config.get(name) is None]
    if absent == inputs:
        found.append(
            "This run names no input file, so the command uses the built-in data. If the data "
            f"came from memory instead, give it again to latent.fit.{run.record['experiment']} "
            "with these settings."
        )
    else:
        used = {"train_dictionary": config.get("mode") == "supervised"}
        used["test_dictionary"] = "source" in config and "coverage" in run.results
        absent += [name for name, is_used in used.items() if is_used and config.get(name) is None]
        found += [f"{name} came from memory. Save it, and add --config.{name}." for name in absent]
    for name in run.kind.function_fields() if run.kind else ():
        if re.search(r"^__main__:|:partial$|<\w+>", str(config.get(name))):
            found.append(f"{name} was a function that a command cannot import. Put it in a module.")
    if run.kind and (gone := [name for name in run.record["requested"] if name not in run.fields]):
        found.append(f"This version of latent has no setting {', '.join(gone)}.")
    return found
