"""Usage: latent encode RUN FILE [OUTPUT]

Writes the latents of the new rows or documents in FILE. Columns are matched by name.
With --decode, FILE holds latents and the output is the rows that they stand for.

OUTPUT is a table if it ends in .csv or .tsv, and an array if it ends in .npy. With no extension
it is a folder: of embeddings.npy and names.txt, or of PNG files for decoded images. Any other
name gives a vector file. Without OUTPUT a table is printed.
"""

from pathlib import Path
from typing import Any

from absl import flags

import latent
from latent.errors import InputError
from latent.settings import Dense

from . import command


def main(argv: list[str]) -> None:
    values = flags.FlagValues()
    flags.DEFINE_bool("decode", False, "Turn latents into rows.", values)
    flags.DEFINE_bool("overwrite", False, "Replace OUTPUT if it exists.", values)
    flags.DEFINE_string("encoding", "utf-8", "The encoding of FILE.", values)
    flags.DEFINE_bool("header", None, "A table has a header; or --noheader.", values)
    flags.DEFINE_enum("decimal", None, [".", ","], "A table's decimal mark.", values)
    if command.show_help(__doc__, values, argv):
        return
    arguments = command.parse(values, argv)
    if len(arguments) not in (2, 3):
        raise InputError("Give a run and a file, as in: latent encode RUN new.csv latents.csv")
    output = Path(arguments[2]).expanduser() if arguments[2:] else None
    if output and output.exists() and not values.overwrite:
        raise InputError(f"{output} exists. Choose another name, or pass --overwrite.")
    _encode(latent.load(arguments[0]), arguments[1], output, values)


def _encode(model: Any, source: str, output: Path | None, values: flags.FlagValues) -> None:
    from latent.fit.dense import DenseModel  # noqa: PLC0415
    from latent.io import documents, examples, outputs  # noqa: PLC0415

    options: dict[str, Any] = {
        name: values[name].value for name in ("encoding", "header", "decimal")
    }
    if model.record["experiment"] == "lsa" and not values.decode:
        found = documents.of(source, values.encoding, model.settings.text_field)
        outputs.latents(output, [d.id for d in found], model.encode(d.text for d in found))
    elif not isinstance(model, DenseModel):
        verb = "decode" if values.decode else "encode new input"
        raise InputError(f"A {model.record['experiment']} run cannot {verb}.")
    elif values.decode:
        z = examples.read(source, Dense(**options), outputs.latent_layout(model.settings.dim))
        outputs.rows(output, z.row_names, model.decode(z.x[:]), model.layout)
    else:
        rows = model.read(source, **options)
        outputs.latents(output, rows.row_names, model.encode(rows))


if __name__ == "__main__":
    command.execute(main)
