"""What a method declares of itself. Commands and reports read this without loading JAX."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..settings import Settings

if TYPE_CHECKING:
    from absl.flags import FlagValues

    from ..report.stored import StoredRun
    from .model import Model
    from .run import Stages


class Score(NamedTuple):
    """How a report shows one of a run's results."""

    baselines: Mapping[str, str] = {}
    """The results that stand beside it, each with its label."""
    coverage: str = ""
    """The result that gives the share of the questions that could be asked."""
    headline: bool = False
    detail: bool = False
    """Whether it is folded away."""


class Map(NamedTuple):
    """One of a report's interactive maps."""

    title: str = "Map"
    tables: Mapping[str, str] = {"": ""}
    """The folders of the run whose vectors share the map, by their names in its legend."""
    groups: str = "groups"
    """The stored array that colours the rows of a single table."""
    notes: Callable[["StoredRun", list[str]], list[str]] = lambda run, names: []
    """A line of text for each of those names."""


class Query(NamedTuple):
    """The questions of `latent query` that are particular to a method."""

    usage: str
    answer: Callable[[str, list[str], "FlagValues"], Iterable[str] | None]
    """From a run, a question and the flags to lines; or to None, for one about its embedding."""
    define: Callable[["FlagValues"], None] = lambda values: None
    """Adds the flags of a built-in method."""


class Method(NamedTuple):
    """A way to learn a representation. Code may be given as `module:name`, to load when needed."""

    name: str
    settings: type[Settings]
    """Its docstring describes the method."""
    stages: str | Callable[..., "Stages"]
    """Takes a `Run`, and the `inputs` and `extras` by keyword; and reads them."""
    model: str | type["Model"] = "latent.methods.model:EmbeddingModel"
    data: str = "A file, a folder or a data set's name."
    """What `--config.data` may name."""
    inputs: tuple[str, ...] = ("data",)
    extras: tuple[str, ...] = ()
    """Optional inputs. Like the others, they may be files or be in memory."""
    scores: Mapping[str, Score] = {}
    chance: str | Callable[["StoredRun"], Mapping[str, float]] = lambda run: {}
    """Baselines that a report works out from a stored run."""
    extras_used: Callable[["StoredRun"], Iterable[str]] = lambda run: ()
    maps: Sequence[Map] = (Map(),)
    query: str | Query | None = None
    exports: tuple[str, ...] = ()
    """The tables that `latent export` writes beside the embedding."""
    shared_step: tuple[str, ...] = ()
    """Trials that differ only in these fields take the same step, and train under one `vmap`."""
    origin: str = ""
    """The `module:NAME` by which a user's method was found."""

    @property
    def summary(self) -> str:
        return inspect.getdoc(self.settings) or ""
