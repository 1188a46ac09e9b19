"""Usage: latent query RUN|FILE QUESTION

  king                     the nearest names
  king - man + woman       arithmetic on unit vectors
  man : king :: woman      an analogy
  king ~ queen             the cosine of two names

{others}

Put spaces around the signs, and `--` before a name that starts with a dash.
"""

from absl import flags

import latent
from latent.errors import InputError
from latent.io import runs
from latent.methods import custom, registry, summaries
from latent.methods.method import Query

from . import command


def answer(
    embedding: "latent.Embedding", question: list[str], k: int = 10, method: str = "3cosadd"
) -> list[tuple[str, float]]:
    """Names and signs alternate, so a name that looks like a sign is still a name."""
    terms = [term for part in question for term in ([part] if part in embedding else part.split())]
    names, signs = terms[::2], terms[1::2]
    if len(terms) % 2:
        if signs == ["~"]:
            return [(" ".join(terms), embedding.similarity(*names))]
        if signs == [":", "::"]:
            return embedding.analogy(names[0], names[1], names[2], k, method)
        if set(signs) <= {"+", "-"}:
            signed = list(zip(["+", *signs], names, strict=True))
            plus, minus = ([name for s, name in signed if s == sign] for sign in "+-")
            if method == "3cosadd":
                return embedding.arithmetic(plus, minus, k)
            if (len(plus), len(minus)) == (2, 1):
                return embedding.analogy(minus[0], plus[0], plus[1], k, method)
            raise InputError("3cosmul needs an analogy, such as: king - man + woman")
    raise InputError(f"Cannot read {' '.join(terms)!r}. Try the form: king - man + woman")


def main(argv: list[str]) -> None:
    values = flags.FlagValues()
    flags.DEFINE_integer("k", 10, "How many answers.", lower_bound=1, flag_values=values)
    flags.DEFINE_enum("method", "3cosadd", ["3cosadd", "3cosmul"], "For analogies.", values)
    command.define_reading(values)
    command.define_experiment(values)
    queries: dict[str, Query] = {
        m.name: custom.imported(m.query) for m in registry.built_in() if m.query
    }
    owners = dict.fromkeys(values, "")
    for name, query in queries.items():
        query.define(values)
        owners = dict.fromkeys(values, name) | owners
    others = "\n\n".join(query.usage for query in queries.values())
    if command.show_help(str(__doc__).format(others=others), values, argv):
        return
    run, *question = command.parse(values, argv) or [""]
    method = registry.of_run(runs.experiment(run), values.experiment)
    for flag, owner in owners.items():
        if values[flag].present and owner not in ("", method and method.name):
            raise InputError(f"--{flag} is for a run of {owner}, and {run} is not one.")
    own = method and custom.imported(method.query)
    if (lines := own and own.answer(run, question, values)) is None:
        if not question:
            raise InputError(
                "Give a run and a question, as in: latent query RUN king - man + woman"
            )
        embedding = latent.Embedding.load(run, values.limit, values.encoding)
        lines = summaries.ranked(answer(embedding, question, values.k, values.method))
    for line in lines:
        print(line)


if __name__ == "__main__":
    command.execute(main)
