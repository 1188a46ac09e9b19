"""Usage: latent report RUN... [--output=PAGE.html]

With one run, writes its report.html again. With several, or with a sweep's folder, prints the
settings that differ beside the results, and writes one page that also overlays the curves.
"""

from pathlib import Path

from absl import flags

from latent import report
from latent.errors import InputError

from . import command

COMPARISON = "comparison.html"


def main(argv: list[str]) -> None:
    values = flags.FlagValues()
    meaning = f"The page; by default the run's own, or {COMPARISON} in this folder."
    flags.DEFINE_string("output", None, meaning, values)
    command.define_experiment(values)
    if command.show_help(__doc__, values, argv):
        return
    named = [Path(argument).expanduser() for argument in command.parse(values, argv)]
    if not named:
        raise InputError("Give one run or several, as in: latent report runs/a runs/b")
    folders = list(dict.fromkeys(run for folder in named for run in _runs(folder)))
    if len(folders) == 1:
        page = report.rebuild(folders[0], values.output, values.experiment)
    else:
        page = Path(values.output or COMPARISON)
        print(report.compare(folders, page, values.experiment), end="\n\n")
    print(f"The report is {page}")


def _runs(folder: Path) -> list[Path]:
    """The trials that a sweep has begun, or else the folder itself."""
    trials = sorted(folder.glob("*/config.json")) if (folder / "sweep.json").exists() else []
    return [config.parent for config in trials] or [folder]


if __name__ == "__main__":
    command.execute(main)
