"""Usage: latent query RUN|FILE QUESTION

  king                     the nearest names
  king - man + woman       arithmetic on unit vectors
  man : king :: woman      an analogy
  king ~ queen             the cosine of two names

Of a knowledge graph, with _ or '?' for the part to predict:

  SOURCE RELATION _        likewise _ RELATION DESTINATION, and SOURCE _ DESTINATION
  SOURCE RELATION DESTINATION   the score of one fact

Of an alignment:

  perro                    its translations, from whichever side has the name

Of an LSA run:

  "free text"              the nearest documents, with snippets
  --like=ID                the documents nearest to that one
  --topic=N                the words of most weight in a topic
  --words QUESTION         a question about words, as above; arithmetic needs no flag

Put spaces around the signs, and `--` before a name that starts with a dash.
"""

from absl import flags

import latent
from latent.errors import InputError, suggest

from . import command, show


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
    flags.DEFINE_string("triples", None, "Score the facts in this file.", values)
    flags.DEFINE_string("columns", None, "That file's columns, in order.", values)
    flags.DEFINE_bool("header", None, "That file has a header; or --noheader.", values)
    flags.DEFINE_string("scorer", None, "The module:function that the run used.", values)
    flags.DEFINE_string("like", None, "The id of a document.", values)
    flags.DEFINE_integer("topic", None, "A topic's number, from 0.", flag_values=values)
    flags.DEFINE_bool("words", False, "Ask an LSA run about words.", values)
    command.define_reading(values)
    if command.show_help(__doc__, values, argv):
        return
    arguments = command.parse(values, argv)
    if arguments and (values.triples or _is_fact(arguments[0], arguments[1:])):
        return _ask_graph(arguments[0], arguments[1:], values)
    if arguments and _is_search(arguments[0], arguments[1:], values):
        return _search(arguments[0], " ".join(arguments[1:]), values)
    if len(arguments) == 2 and _holds(arguments[0], "align"):
        return _translate(latent.load(arguments[0]), arguments[1], values.k)
    if len(arguments) < 2:
        raise InputError("Give a run and a question, as in: latent query RUN king - man + woman")
    embedding = latent.Embedding.load(arguments[0], values.limit, values.encoding)
    for name, score in answer(embedding, arguments[1:], values.k, values.method):
        print(f"{score:6.3f}  {name}")
    return None


def _holds(run: str, experiment: str) -> bool:
    from latent.io import runs  # noqa: PLC0415

    return runs.holds(run, experiment)


def _translate(model: "latent.fit.AlignModel", name: str, k: int) -> None:
    sides = [reverse for reverse in (False, True) if name in (model.source, model.target)[reverse]]
    if not sides:
        hint = suggest(name, {*model.source, *model.target}, 3)
        raise InputError(f"{name!r} is in neither embedding.{hint}")
    for reverse in sides:
        print(f"{name}, from {'target to source' if reverse else 'source to target'}:")
        for other, score in model.translate(name, k, reverse):
            print(f"{score:6.3f}  {other}")


def _is_fact(run: str, question: list[str]) -> bool:
    is_triple = len(question) == 3 and question[1] not in ("+", "-", "~")
    return is_triple and _holds(run, "biggraph")


def _is_search(run: str, question: list[str], values: flags.FlagValues) -> bool:
    signs = set(" ".join(question).split()[1::2])
    is_arithmetic = signs and signs <= {"+", "-", "~", ":", "::"}
    if _holds(run, "lsa"):
        return not (values.words or is_arithmetic)
    if values.like is not None or values.topic is not None:
        raise InputError(f"{run} is not an lsa run, so it has no documents or topics.")
    return False


def _search(run: str, text: str, values: flags.FlagValues) -> None:
    if [bool(text), values.like is not None, values.topic is not None].count(True) != 1:
        raise InputError("Give one of a text, --like and --topic.")
    model = latent.load(run)
    if values.topic is None:
        show.hits(model.search(text, values.k) if text else model.similar(values.like, values.k))
    else:
        for word, weight in model.topic(values.topic, values.k):
            print(f"{weight:6.3f}  {word}")


def _ask_graph(run: str, question: list[str], values: flags.FlagValues) -> None:
    from . import graph_query  # noqa: PLC0415

    if values.triples and question:
        raise InputError("Give a question or --triples, not both.")
    model = latent.load(run)
    if not isinstance(model, latent.fit.GraphModel):
        raise InputError(f"{run} is not a biggraph run, so it cannot score triples.")
    model = model.with_scorer(values.scorer if model.settings.scorer else None)
    if set(question) & set(graph_query.OPEN):
        graph_query.complete(model, question, values.k)
    else:
        layout = {name: values[name].value for name in ("columns", "header", "encoding")}
        graph_query.score(model, values.triples or [question], **layout)


if __name__ == "__main__":
    command.execute(main)
