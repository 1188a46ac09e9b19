"""Fills the templates, and writes the pages."""

import base64
import functools
import logging
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from ..errors import InputError
from ..figures import COLOURS
from ..io import files, writing
from ..methods import Method
from . import charts, command, maps, scores, stored
from .comparison import Comparison

NAME = "report.html"

log = logging.getLogger(__name__)


def write(folder: Path, method: Method | None, results: stored.Results) -> None:
    """The page of a run that is finishing. A fault here is a warning: the model must be kept."""
    try:
        _write_run(stored.read(folder, method, results), folder / NAME)
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        log.warning(f"The run has no report ({cause}). `latent report` tries again.")


def rebuild(
    run: files.Location, output: files.Location | None = None, method: str | Method | None = None
) -> Path:
    """Writes a stored run's page, by default as its `report.html`, and says where.

    With a user's own `method`, the page of its run explains the fields and picks out the scores.
    """
    found = stored.read(run, method)
    return _write_run(found, Path(output or found.folder / NAME))


def compare(
    runs: Sequence[files.Location], output: files.Location, method: str | Method | None = None
) -> Comparison:
    """Writes one page about all the `runs`. The result prints as a table."""
    if not runs:
        raise InputError("Give some runs to compare.")
    found = Comparison([stored.read(run, method) for run in runs])
    drawn = charts.of({colour: found.runs[place] for place, colour in found.drawn.items()})
    _render("comparison", Path(output), comparison=found, charts=drawn)
    return found


def _write_run(run: stored.StoredRun, path: Path) -> Path:
    pictures = sorted(run.folder.glob("figures/[!.]*.png"))
    return _render(
        "run",
        path,
        run=run,
        name=run.folder.resolve().name,
        summary=run.method.summary if run.method else "",
        scores=scores.arrange(run),
        charts=charts.of({0: run}),
        maps=maps.of(run),
        figures={file.stem: base64.b64encode(file.read_bytes()).decode() for file in pictures},
    )


def _render(kind: str, path: Path, **values: Any) -> Path:
    path, mark = writing.local(path), f"latent {kind} report"
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} is no name for a page. End it with .html.")
    if path.exists() and not _has_mark(path, mark):
        raise InputError(f"{path} exists and is not a {mark}. Move it, or choose another output.")
    page = _templates().get_template(f"{kind}.html").render(mark=mark, **values)
    with writing.atomic(path) as stream:
        stream.write(page.encode(errors="backslashreplace"))
    return path


def _has_mark(path: Path, mark: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return f'<meta name="generator" content="{mark}">'.encode() in stream.read(256)


@functools.cache
def _templates() -> jinja2.Environment:
    folder = resources.files(__package__) / "templates"
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["number"] = scores.number
    templates.globals |= {
        "asset": lambda name: (folder / name).read_text("utf-8"),
        "colours": COLOURS,
        "command": command,
    }
    return templates
