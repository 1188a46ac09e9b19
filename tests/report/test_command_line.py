import csv
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import RendererAgg

from experiments import cli
from latent import InputError


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_runs_are_compared_by_what_differs(store, capsys, texts):
    store({"valid_score": 0.25, "tokens": 7}, dim=8, losses=[3, 2])
    store({"valid_score": 0.5}, dim=16, losses=[3, 1])
    store(dim=32, text_field="[bold]\x1b[2J")
    cli.dispatch(["report", "run0", "run1", "run2"])
    assert [line.split() for line in capsys.readouterr().out.splitlines()[:4]] == [
        ["run", "dim", "text_field", "valid_score"],
        ["run0", "8", "text", "0.25"],
        ["run1", "16", "text", "0.5"],
        ["run2", "32", r"'[bold]\x1b[2J'", "-"],
    ]
    page = Path("comparison.html")
    assert re.search('class="best".*?>(run.)<', page.read_text())[1] == "run1"
    assert re.findall('<polyline class="(c.)"', page.read_text()) == ["c0", "c1"]
    assert "tokens 7 - -" in texts(page, "tr")


def test_a_wide_table_is_turned_on_its_side(store, capsys):
    store({}, data="a" * 40, text_field="b" * 40, evaluation="c" * 40), store({})
    cli.dispatch(["report", "run0", "run1"])
    assert capsys.readouterr().out.split()[:6] == ["run", "run0", "run1", "data", "a" * 40, "text"]


def test_no_run_is_best_across_data_sets(store):
    store({"valid_score": 0.25}, data="a")
    store({"valid_score": 0.5}, data="b")
    cli.dispatch(["report", "run0", "run1"])
    assert 'class="best"' not in Path("comparison.html").read_text()


def test_a_sweep_stands_for_its_trials_and_the_best_are_drawn(store, texts):
    for number in range(12):
        store({"valid_score": float(number)}, losses=[1, 2])
    Path("sweep.json").write_text("{}")
    cli.dispatch(["report", ".", "--output=all.html"])
    legend = next(text for text in texts(Path("all.html"), "p") if text.startswith("run"))
    assert {*legend.split()} == {f"run{number}" for number in range(2, 12)}


def test_only_a_page_of_the_same_kind_is_replaced(store):
    store({}), store({})
    for _ in range(2):
        cli.dispatch(["report", "run0"])
        cli.dispatch(["report", "run0", "run1"])
    Path("run1/report.html").write_text("<p>My notes")
    before = {path: path.read_bytes() for path in Path().glob("run?/*.*")}
    for arguments in (
        "run1",
        "run0 run1 --output=run0/report.html",
        "run0 --output=run0/config.json",
    ):
        with pytest.raises(InputError, match=r"exists and is not|no name for a page"):
            cli.dispatch(["report", *arguments.split()])
    assert before == {path: path.read_bytes() for path in Path().glob("run?/*.*")}


def test_the_command_does_not_load_jax(store, python):
    store({}, table=("ab", np.eye(2)))
    process = python("-X", "importtime", "-m", "experiments", "report", "run0")
    printed, imports = process.communicate()
    assert "run0/report.html" in printed and not re.search(r"\| +(jax|matplotlib)$", imports, re.M)


def test_names_stay_text_in_figures_terminals_and_spreadsheets(monkeypatch, capsys):
    drawn, draw = [], RendererAgg.draw_text

    def noted(renderer, context, x, y, text, *rest, ismath, **options):
        drawn.append(None if ismath else text)
        draw(renderer, context, x, y, text, *rest, ismath=ismath, **options)

    monkeypatch.setattr(RendererAgg, "draw_text", noted)
    names = ["=1+1", "[bold]", "$x$", *(f"row{i}" for i in range(17))]
    rows = zip(names, *np.random.default_rng(0).normal(size=(3, 20)), strict=True)
    with open("in.csv", "w", newline="") as stream:
        csv.writer(stream).writerows([("id", "=2+2", r"$\frac$", "c"), *rows])
    cli.dispatch(["pca", "--config.data=in.csv", "--config.dim=2", "--workdir=[bold]"])
    assert {"$x$", r"$\frac$"} <= {*drawn} and "[bold]" in capsys.readouterr().out
    cli.dispatch(["query", "[bold]", "row0", "--k=19"])
    assert "[bold]" in capsys.readouterr().out
    cli.dispatch(["encode", "[bold]", "in.csv", "z.csv"])
    cli.dispatch(["encode", "[bold]", "z.csv", "x.tsv", "--decode"])
    assert "\n'=1+1," in Path("z.csv").read_text()
    assert re.search(r"\t'=2\+2\t.*\n'=1\+1\t", Path("x.tsv").read_text())
