"""Usage: latent encode RUN FILE [OUTPUT]

Writes the latents of the new rows or documents in FILE. Columns are matched by name.
With --decode, FILE holds latents and the output is the rows that they stand for.

OUTPUT is a table if it ends in .csv or .tsv, an array with .npy, and a strip of images with .png.
With no extension it is a folder: of embeddings.npy and names.txt, or of PNG files for images. Any
other name gives a vector file. Without OUTPUT a table is printed. With --inpaint or --denoise,
a table keeps its other columns.

With an autoencoder, an OUTPUT that ends in .ltz is compressed, and such a FILE is decompressed.
With a VAE, `latent encode RUN --sample=N [OUTPUT]` needs no FILE.
"""

from pathlib import Path
from typing import Any

from absl import flags

import latent
from latent.errors import InputError
from latent.settings import Dense

from . import command

_ACTIONS = "decode", "interpolate", "sample", "compress", "decompress", "denoise", "inpaint"
"""Each is a method of the models that can do it. Encoding is their `encode_file`."""


def main(argv: list[str]) -> None:
    values = flags.FlagValues()
    flags.DEFINE_bool("decode", False, "Turn latents into rows.", values)
    flags.DEFINE_bool("denoise", False, "Write each row's reconstruction.", values)
    flags.DEFINE_bool("inpaint", False, "Fill in empty cells, and what --mask hides.", values)
    flags.DEFINE_string("mask", None, "An image or array, white or 1 where hidden.", values)
    flags.DEFINE_float("step", None, "For a .ltz file: larger is smaller.", flag_values=values)
    flags.DEFINE_integer("interpolate", None, "Steps between FILE's two rows.", 2, 10_000, values)
    flags.DEFINE_integer("sample", None, "Draw this many from the prior.", 1, 10**6, values)
    flags.DEFINE_integer("seed", 0, "For --sample.", 0, flag_values=values)
    flags.DEFINE_string("network", None, "The module:function that the run used.", values)
    flags.DEFINE_bool("overwrite", False, "Replace OUTPUT if it exists.", values)
    flags.DEFINE_string("encoding", None, "The encoding of FILE; by default the run's.", values)
    flags.DEFINE_bool("header", None, "A table has a header; or --noheader.", values)
    flags.DEFINE_enum("missing", None, ["drop", "fill"], "By default as in the run.", values)
    flags.DEFINE_enum(
        "decimal", None, [".", ","], "A table's decimal mark; by default the run's.", values
    )
    command.define_experiment(values)
    if command.show_help(__doc__, values, argv):
        return
    from latent.io import writing  # noqa: PLC0415

    arguments = command.parse(values, argv)
    arguments[1:1] = [""] * bool(values.sample)
    if len(arguments) not in (2, 3):
        raise InputError("Give a run and a file, as in: latent encode RUN new.csv latents.csv")
    source, output = arguments[1], writing.local(arguments[2]) if arguments[2:] else None
    if output and not values.overwrite:
        writing.require_absent(output)
    action, model = _action(source, output, values), latent.load(arguments[0], values.experiment)
    if not hasattr(model, action):
        raise InputError(
            f"A run of {model.record['experiment']} cannot {action.partition('_')[0]}."
        )
    if values.network and hasattr(model, "with_network"):
        model = model.with_network(values.network)
    _perform(action, model, source, output, values)


def _action(source: str, output: Path | None, values: flags.FlagValues) -> str:
    asked = {name: name in values and values[name].value for name in _ACTIONS}
    asked["inpaint"] = asked["inpaint"] or values.mask
    asked["compress"] = output and output.suffix == ".ltz"
    if source.endswith(".ltz"):
        asked |= {"decompress": True, "decode": False}
    if len(actions := [name for name, is_asked in asked.items() if is_asked]) > 1:
        raise InputError(f"Cannot {' and '.join(actions)} at once.")
    if values.step is not None and not asked["compress"]:
        raise InputError("--step is for an OUTPUT that ends in .ltz.")
    return actions[0] if actions else "encode_file"


def _perform(
    action: str, model: Any, source: str, output: Path | None, values: flags.FlagValues
) -> None:
    from latent.io import examples, files, outputs  # noqa: PLC0415

    given = {name: values[name].value for name in ("encoding", "header", "decimal", "missing")}
    options = {name: value for name, value in given.items() if value is not None}
    names, rest = None, None
    if action == "encode_file":
        return outputs.latents(output, *model.encode_file(source, **options))
    if action == "sample":
        x = model.sample(values.sample, values.seed)
    elif action == "decompress":
        with files.find_one(source).open() as stream:
            x, names = model.decompress(stream.read())
    elif action == "decode":  # Latents are read as this command writes them.
        z = examples.read(source, Dense(**options), outputs.latent_layout(model.settings.dim))
        x, names = model.decode(z.x[:]), z.names
    else:
        rows = model.read(source, **options | ({"missing": True} if action == "inpaint" else {}))
        if output and action == "compress":
            return outputs.compressed(output, model.compress(rows, values.step), len(rows.x))
        if action == "interpolate":
            x = model.interpolate(rows, values.interpolate)
        else:
            x = model.inpaint(rows, values.mask) if action == "inpaint" else model.denoise(rows)
            names, rest = rows.names, rows.rest
    return outputs.rows(output, names or list(map(str, range(len(x)))), x, model.layout, rest)


if __name__ == "__main__":
    command.execute(main)
