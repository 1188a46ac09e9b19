"""Usage: latent tour [CHAPTER ...]

Shows five ideas on real data, in figures and pictures. The chapters are analogies, interpolation,
spectra, tables and pmi; by default all. The same command resumes, and docs/tour.md explains it.
"""

from absl import flags

from latent.errors import require_choice

from . import command


def main(argv: list[str]) -> None:
    values = flags.FlagValues()
    flags.DEFINE_string("text", None, "A corpus: enwiki if it is at hand, or else text8.", values)
    flags.DEFINE_string("images", "mnist", "Small images of one size.", values)
    flags.DEFINE_string("docs", "20newsgroups", "Documents, as lsa reads them.", values)
    flags.DEFINE_string("workdir", "runs/tour", "The folder for its runs and pictures.", values)
    if argv and command.show_help(__doc__, values, argv):
        return
    asked = command.parse(values, argv)

    from latent.io import datasets, writing  # noqa: PLC0415

    from .tour_chapters import CHAPTERS, Tour  # noqa: PLC0415

    for name in asked:
        require_choice("chapter", name, CHAPTERS)
    text = values.text or ("enwiki" if (datasets.root() / "enwiki").exists() else "text8")
    tour = Tour(text, values.images, values.docs, writing.local(values.workdir))
    for name in asked or CHAPTERS:
        print(f"\n== {CHAPTERS[name].__doc__}\n", flush=True)
        figure, path = CHAPTERS[name](tour), tour.workdir / f"{name}.png"
        with writing.atomic(path) as stream:
            figure.savefig(stream, format="png")
        print(f"\nSee {path}")


if __name__ == "__main__":
    command.execute(main)
