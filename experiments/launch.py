"""An experiment: from its command line to its fitting call, and to what it prints."""

import dataclasses
import hashlib
import importlib
import json
import os
import re
import runpy
import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from absl import flags
from ml_collections import ConfigDict, config_dict, config_flags

from latent.errors import InputError, require_choice
from latent.methods import Method, registry
from latent.settings import Dense, Settings, Training, plain

from . import command

if TYPE_CHECKING:
    from latent.methods.model import Model

Presets = Mapping[str, Mapping[str, Any]]
"""The fields that differ from the defaults, under each preset's name."""

_MACHINES = (
    "To join several machines, see --coordinator, --processes and --process in docs/scale.md."
)


class Experiment(NamedTuple):
    method: Method
    demo: Callable[[], dict[str, Any]] | None = None
    """Gives the fitting call's arguments when the config names no input. A sweep reuses them."""
    presets: Presets = {}
    examples: Sequence[str] = ()
    """What the demo's ending asks the model about."""

    def run(self, config: ConfigDict, workdir: Path) -> "Model":
        """Fits the model in `workdir`, prints the ending, and returns the model."""
        arguments = self.arguments(config)
        from latent.methods import run  # noqa: PLC0415

        model = run.fit(self.method, arguments, workdir, verbose=True)
        self.show(model, config, Path(workdir))
        return model

    def arguments(self, config: ConfigDict) -> dict[str, Any]:
        """The fitting call's keywords. If `config` names no input, the demo's fill the gaps."""
        given = config.to_dict()
        if not self._is_demo(config):
            return given
        if not self.demo:
            raise InputError(
                f"{self.name} has no built-in data. Give --config.{self.method.inputs[0]}."
            )
        return given | {name: x for name, x in self.demo().items() if given.get(name) is None}

    def source(self, config: ConfigDict) -> object:
        """The fitting call's first argument: the data that `config` names, or the built-in set."""
        return self.arguments(config)[self.method.inputs[0]]

    def show(self, model: "Model", config: ConfigDict, workdir: Path) -> None:
        print("", *model.summary(self.examples if self._is_demo(config) else ()), sep="\n")
        print(f"\nThe run is in {workdir}", *sorted(workdir.glob("figures/*.png")), sep="\n  ")
        if (page := workdir / "report.html").exists():
            print(f"Its report is {page}")
        else:
            print("It has no report. `latent report` on that folder writes one.")

    @property
    def name(self) -> str:
        """As a command has it."""
        return self.method.origin or self.method.name

    @property
    def settings(self) -> type[Settings]:
        return self.method.settings

    def _is_demo(self, config: ConfigDict) -> bool:
        return all(config[name] is None for name in self.method.inputs)

    def config(self, preset: str | None = None) -> ConfigDict:
        """The defaults, changed by a preset or by a Python file's `get_config()`."""
        config = ConfigDict(
            {"data": config_dict.placeholder(str)} if "data" in self.method.inputs else {}
        )
        for field in dataclasses.fields(self.settings):
            config[field.name] = config_dict.FieldReference(
                field.default, self.settings.kinds()[field.name]
            )
        if preset is not None:
            if not preset.endswith(".py"):
                require_choice("preset", preset, self.presets)
            changes = dict(self.presets.get(preset) or _read_config(preset))
            if "data" in config and (data := changes.pop("data", None)) is not None:
                config.data = os.fspath(data)
            checked = self.settings.of(changes)
            for name in changes:
                value = getattr(checked, name)
                if callable(value):
                    del config[name]
                config[name] = value
        return config.lock()

    def main(self, argv: list[str]) -> None:
        if set(argv) & set(command.HELP):
            print(self.help())
            return
        from latent.io import writing  # noqa: PLC0415

        config, workdir = self.parse(argv)
        self.run(config, writing.local(workdir or self.workdir(config)))

    def parse(self, argv: list[str]) -> tuple[ConfigDict, str | None]:
        """The checked config that those flags give, and any `--workdir`."""
        first = flags.FlagValues()
        flags.DEFINE_string("config", None, "", flag_values=first)
        flags.DEFINE_string("workdir", None, "", flag_values=first)
        try:
            rest = first(["latent", *argv], known_only=True)[1:]
        except flags.Error as error:
            raise InputError(str(error)) from error
        config = _override(self.config(first["config"].value), rest)
        self.settings.of({name: value for name, value in config.items() if name != "data"})
        return config, first["workdir"].value

    def workdir(self, config: ConfigDict) -> Path:
        """A folder under runs/, named from the fields that were changed and bear on the result."""
        usual, free = self.config(), self.settings.free_fields()
        fields = {k: v for k, v in config.items() if v != usual[k] and k not in free}
        text = json.dumps(fields, sort_keys=True, default=plain)
        source = config[self.method.inputs[0]]
        data = re.sub(r"\W+", "-", Path(source or "demo").name.partition(".")[0])[:40]
        parts = self.method.name, data.strip("-"), hashlib.sha256(text.encode()).hexdigest()[:8]
        return Path("runs", "-".join(filter(None, parts)))

    def help(self) -> str:
        entries = [("data", self.method.data)] if "data" in self.method.inputs else []
        bases = (base for base in (Settings, Training, Dense) if issubclass(self.settings, base))
        shared = {name for base in bases for name in base.kinds()}
        for field in sorted(dataclasses.fields(self.settings), key=lambda f: f.name in shared):
            choices = ", ".join(field.metadata.get("choices", ()))
            meaning = field.metadata["meaning"] + (f" [{choices}]" if choices else "")
            entries.append(
                (field.name + _default(field, self.settings.kinds()[field.name]), meaning)
            )
        return "\n".join(
            [
                f"{self.method.summary}\n",
                f"Usage: latent {self.name} [--config=PRESET|FILE.py] [--config.FIELD=VALUE ...] "
                "[--workdir=DIR]\n",
                f"Presets: {', '.join(self.presets) or 'none'}\n\nFields:",
                *(
                    f"  --config.{a}\n{textwrap.indent(textwrap.fill(b, 74), ' ' * 6)}"
                    for a, b in entries
                ),
                f"\n{_MACHINES}",
            ]
        )


def find(name: str) -> Experiment:
    """A built-in experiment by its name, or a user's method as `module:NAME`."""
    if (method := registry.find(name)).origin:
        return Experiment(method)
    return importlib.import_module(f".{name}", __package__).EXPERIMENT


def _default(field: dataclasses.Field, kind: type) -> str:
    """None is a choice made from the data, but for free text and where the meaning explains it."""
    if field.default is not None:
        return f"={field.default}"
    is_free_text = kind is str and not field.metadata.get("choices")
    return "" if is_free_text or "by default" in field.metadata["meaning"] else " (automatic)"


def _read_config(path: str) -> Mapping[str, Any]:
    if not os.path.isfile(path):
        from latent.io.files import missing  # noqa: PLC0415

        raise missing(path)
    get_config = runpy.run_path(path).get("get_config")
    config = get_config() if callable(get_config) else None
    if not isinstance(config, Mapping | ConfigDict):
        raise InputError(f"{path} must define get_config(), which returns the fields to change.")
    return config


def _override(config: ConfigDict, argv: list[str]) -> ConfigDict:
    for argument in argv:
        if field := re.match(r"--?(?:no)?config\.([^=]*)", argument):
            require_choice("field", field[1], list(config))
    values = flags.FlagValues()
    holder = config_flags.DEFINE_config_dict("config", config, flag_values=values, sys_argv=argv)
    others = ["workdir", *(f"config.{name}" for name in config)]
    if extra := command.parse(values, argv, others):
        first = "data" if "data" in config else "source"
        raise InputError(
            f"Unexpected argument {extra[0]!r}. Give it as --config.{first}={extra[0]}"
        )
    return holder.value
