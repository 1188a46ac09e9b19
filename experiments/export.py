"""Usage: latent export RUN|FILE OUTPUT

OUTPUT is word2vec binary if its name has .bin, a folder of embeddings.npy and names.txt if it
has no extension, and otherwise word2vec text. Add .gz, .bz2 or .xz to compress a file.
"""

from pathlib import Path

from absl import flags

import latent
from latent.errors import InputError

from . import command


def main(argv: list[str]) -> None:
    values = flags.FlagValues()
    flags.DEFINE_enum("format", None, ["text", "binary", "npy"], "Whatever the name.", values)
    flags.DEFINE_enum("table", None, ["input", "output", "mean"], "Of a word2vec run.", values)
    flags.DEFINE_bool("overwrite", False, "Replace OUTPUT if it exists.", values)
    command.define_reading(values)
    if command.show_help(__doc__, values, argv):
        return
    arguments = command.parse(values, argv)
    if len(arguments) != 2:
        raise InputError("Give a run and an output, as in: latent export RUN vectors.txt")
    source, output = arguments
    if Path(output).exists() and not values.overwrite:
        raise InputError(f"{output} exists. Choose another name, or pass --overwrite.")
    if values.table:
        whole = latent.load(source).export(values.table)
        embedding = latent.Embedding(whole.names[: values.limit], whole.vectors[: values.limit])
    else:
        embedding = latent.Embedding.load(source, values.limit, values.encoding)
    embedding.save(output, values.format)
    print(f"Wrote {len(embedding):,} vectors of {embedding.vectors.shape[1]} reals to {output}")


if __name__ == "__main__":
    command.execute(main)
