"""An experiment: from its command line to its fitting call, and to what it prints."""

import dataclasses
import hashlib
import inspect
import json
import os
import re
import runpy
import textwrap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from absl import flags
from ml_collections import ConfigDict, config_dict, config_flags

from latent import fit, settings
from latent.errors import InputError, require_choice

from . import command, show

_MACHINES = (
    "To join several machines, see --coordinator, --processes and --process in docs/scale.md."
)


class Experiment(NamedTuple):
    name: str
    """Of its module, and of its call in `latent.fit`."""
    settings: type[settings.Settings]
    data: str | None
    """What the field `data` means, if there is one."""
    demo: Callable[[], dict[str, Any]]
    """Gives the fitting call's arguments when the config names no input. A sweep reuses them."""
    presets: Mapping[str, Mapping[str, Any]] = {}
    ending: Callable[[Any, bool], None] = show.scores
    """Prints what a person can judge, given the model and whether it is the demo's."""

    def run(self, config: ConfigDict, workdir: Path) -> Any:
        """Fits the model in `workdir`, prints the ending, and returns the model."""
        model = getattr(fit, self.name)(**self.arguments(config), workdir=workdir, verbose=True)
        self.show(model, config, workdir)
        return model

    def arguments(self, config: ConfigDict) -> dict[str, Any]:
        """The fitting call's keywords. If `config` names no input, the demo's fill the gaps."""
        given = config.to_dict()
        demo = self.demo() if self._is_demo(config) else {}
        return given | {name: value for name, value in demo.items() if given.get(name) is None}

    def source(self, config: ConfigDict) -> Any:
        """The fitting call's first argument: the data that `config` names, or the built-in set."""
        return self.arguments(config)[self.inputs[0]]

    def show(self, model: Any, config: ConfigDict, workdir: Path) -> None:
        self.ending(model, self._is_demo(config))
        show.place(Path(workdir))

    @property
    def inputs(self) -> tuple[str, ...]:
        """The fields that name the data."""
        return ("data",) if self.data else ("source", "target")

    def _is_demo(self, config: ConfigDict) -> bool:
        return all(config[name] is None for name in self.inputs)

    def config(self, preset: str | None = None) -> ConfigDict:
        """The defaults, changed by a preset or by a Python file's `get_config()`."""
        config = ConfigDict({"data": config_dict.placeholder(str)} if self.data else {})
        for field in dataclasses.fields(self.settings):
            config[field.name] = config_dict.FieldReference(
                field.default, self.settings.kinds()[field.name]
            )
        if preset is not None:
            if not preset.endswith(".py"):
                require_choice("preset", preset, self.presets)
            changes = dict(self.presets.get(preset) or _read_config(preset))
            if self.data and (data := changes.pop("data", None)) is not None:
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
        config, workdir = self.parse(argv)
        self.run(config, Path(workdir or self.workdir(config)).expanduser())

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
        text = json.dumps(fields, sort_keys=True, default=settings.plain)
        source = config[self.inputs[0]]
        data = re.sub(r"\W+", "-", Path(source or "demo").name.partition(".")[0])[:40]
        parts = self.name, data.strip("-"), hashlib.sha256(text.encode()).hexdigest()[:8]
        return Path("runs", "-".join(filter(None, parts)))

    def help(self) -> str:
        entries = [("data", self.data)] if self.data else []
        bases = [
            base for base in (settings.Training, settings.Dense) if base in self.settings.mro()
        ]
        shared = {f.name for base in (settings.Settings, *bases) for f in dataclasses.fields(base)}
        for field in sorted(dataclasses.fields(self.settings), key=lambda f: f.name in shared):
            choices = ", ".join(field.metadata.get("choices", ()))
            meaning = field.metadata["meaning"] + (f" [{choices}]" if choices else "")
            entries.append(
                (field.name + _default(field, self.settings.kinds()[field.name]), meaning)
            )
        indent = {"initial_indent": " " * 6, "subsequent_indent": " " * 6}
        return "\n".join(
            [
                f"{inspect.getdoc(self.settings)}\n",
                f"Usage: latent {self.name} [--config=PRESET|FILE.py] [--config.FIELD=VALUE ...] "
                "[--workdir=DIR]\n",
                f"Presets: {', '.join(self.presets) or 'none'}\n\nFields:",
                *(f"  --config.{a}\n{textwrap.fill(b, 80, **indent)}" for a, b in entries),  # type: ignore[arg-type]
                f"\n{_MACHINES}",
            ]
        )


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
