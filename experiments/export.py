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
from latent.io import files, runs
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
    source, output = arguments[0], Path(os.path.abspath(os.path.expanduser(arguments[1])))
    tables = {output: values.table}
    method = registry.of_run(runs.experiment(source), values.experiment)
    for table in method.exports if method and not values.table else ():
        stem, dot, extension = output.name.partition(".")
        tables[output.with_name(f"{stem}-{table}{dot}{extension}")] = table
    for path in () if values.overwrite else tables:
        files.require_absent(path)
    for path, table in tables.items():
        if table:
            whole, limit = (
                latent.load(source, values.experiment).export(table),
                values.table and values.limit,
            )
            embedding = latent.Embedding(whole.names[:limit], whole.vectors[:limit])
        else:
            embedding = latent.Embedding.load(source, values.limit, values.encoding)
        embedding.save(path, values.format)
        print(f"Wrote {len(embedding):,} vectors of {embedding.vectors.shape[1]} reals to {path}")


if __name__ == "__main__":
    command.execute(main)
