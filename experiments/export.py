"""Usage: latent export RUN|FILE OUTPUT

OUTPUT is word2vec binary if its name has .bin, a folder of embeddings.npy and names.txt if it
has no extension, and otherwise word2vec text. Add .gz, .bz2 or .xz to compress a file.
A knowledge graph's relations go beside it, to OUTPUT-relations.
"""

import os
from pathlib import Path

from absl import flags

import latent
from latent.errors import InputError
from latent.io import runs, writing
from latent.methods import registry

from . import command


def main(argv: list[str]) -> None:
    values = flags.FlagValues()
    flags.DEFINE_enum("format", None, ["text", "binary", "npy"], "Whatever the name.", values)
    flags.DEFINE_string(
        "table", None, "Another of the run's tables, such as mean or documents.", values
    )
    flags.DEFINE_bool("overwrite", False, "Replace OUTPUT if it exists.", values)
    command.define_reading(values)
    command.define_experiment(values)
    if command.show_help(__doc__, values, argv):
        return
    arguments = command.parse(values, argv)
    if len(arguments) != 2:
        raise InputError("Give a run and an output, as in: latent export RUN vectors.txt")
    source, output = arguments[0], Path(os.path.abspath(writing.local(arguments[1])))
    tables = {output: values.table}
    method = registry.of_run(runs.experiment(source), values.experiment)
    for table in method.exports if method and not values.table else ():
        tables[_beside(output, table)] = table
    for path in () if values.overwrite else tables:
        writing.require_absent(path)
    for path in (_beside(output, table) for each in registry.built_in() for table in each.exports):
        if path not in tables and path.exists() and output.exists():
            raise InputError(f"{path} goes with the old {output}. Remove it, or use another name.")
    embeddings = {path: _read(source, table, values) for path, table in tables.items()}
    with writing.together():
        for path, embedding in embeddings.items():
            embedding.save(path, values.format)
    for path, embedding in embeddings.items():
        print(f"Wrote {len(embedding):,} vectors of {embedding.vectors.shape[1]} reals to {path}")


def _beside(output: Path, table: str) -> Path:
    stem, dot, extension = output.name.partition(".")
    return output.parent / f"{stem}-{table}{dot}{extension}"


def _read(source: str, table: str | None, values: flags.FlagValues) -> "latent.Embedding":
    if not table:
        return latent.Embedding.load(source, values.limit, values.encoding)
    whole = latent.load(source, values.experiment).export(table)
    limit = values.limit if values.table else None
    return latent.Embedding(whole.names[:limit], whole.vectors[:limit])


if __name__ == "__main__":
    command.execute(main)
