"""The `latent` command. It imports JAX only once there is work to do."""

import ast
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path

from latent.errors import require_choice

from . import command


def _experiments() -> Iterator[tuple[str, str]]:
    """Each module here that defines `EXPERIMENT`, with the first line of its docstring."""
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py")):
        if b"\nEXPERIMENT = " in (source := path.read_bytes()):
            yield path.stem, (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]


EXPERIMENTS = dict(_experiments())
TOOLS = {
    "sweep": "Run an experiment over a grid or random draws of its settings.",
    "query": "Ask a run or a vector file for neighbours, analogies, documents and facts.",
    "encode": "Turn new rows into latents, and latents into rows.",
    "export": "Write a run's vectors in the word2vec text or binary format.",
    "report": "Rebuild a run's report, or compare runs.",
    "tour": "Show five ideas on real data, with ranks and pictures.",
}
COMMANDS = EXPERIMENTS | TOOLS


def dispatch(argv: list[str]) -> None:
    if not argv or argv[0] in command.HELP:
        print("Usage: latent COMMAND [--help]")
        for title, commands in ("Experiments", EXPERIMENTS), ("Tools", TOOLS):
            print(f"\n{title}:", *(f"  {a:12} {b}" for a, b in commands.items()), sep="\n")
        return
    require_choice("command", argv[0], COMMANDS)
    importlib.import_module(f".{argv[0]}", __package__).main(argv[1:])


def main() -> None:
    command.execute(dispatch, sys.argv[1:])
