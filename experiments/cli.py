"""The `latent` command. It imports JAX only once there is work to do."""

import importlib
import sys

from latent.errors import require_choice
from latent.methods import registry

from . import command

EXPERIMENTS = tuple(registry.BUILT_IN)
TOOLS = {
    "sweep": "Run an experiment over a grid or random draws of its settings.",
    "query": "Ask a run or a vector file for neighbours, analogies, documents and facts.",
    "encode": "Turn new rows into latents, and latents into rows.",
    "export": "Write a run's vectors in the word2vec text or binary format.",
    "report": "Rebuild a run's report, or compare runs.",
    "tour": "Show five ideas on real data, with ranks and pictures.",
}
COMMANDS = (*EXPERIMENTS, *TOOLS)


def dispatch(argv: list[str]) -> None:
    if not argv or argv[0] in command.HELP:
        methods = {method.name: method.summary for method in registry.built_in()}
        print("Usage: latent COMMAND [--help]")
        for title, commands in {
            "Experiments": methods | {"module:NAME": "A method of your own."},
            "Tools": TOOLS,
        }.items():
            print(f"\n{title}:", *(f"  {a:12} {b}" for a, b in commands.items()), sep="\n")
    elif ":" in argv[0]:
        from . import launch  # noqa: PLC0415

        launch.find(argv[0]).main(argv[1:])
    else:
        require_choice("command", argv[0], COMMANDS)
        importlib.import_module(f".{argv[0]}", __package__).main(argv[1:])


def main() -> None:
    command.execute(dispatch, sys.argv[1:])
