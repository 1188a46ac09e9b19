import base64
import importlib
import json
import re
import shlex
import tracemalloc

import numpy as np
import pytest

import latent
from latent import report
from latent.methods.align.settings import Align
from latent.methods.autoencoders.settings import VAE
from latent.methods.biggraph import chance
from latent.methods.biggraph.settings import BigGraph
from latent.methods.pca.settings import PCA
from latent.methods.word2vec.settings import Word2Vec
from latent.report import charts, command, maps, stored

ROWS = np.random.default_rng(0).normal(size=(60, 4))


def test_a_run_ends_with_a_page_that_holds_its_figures(tmp_path, texts):
    model = latent.fit.pca(ROWS, dim=2, workdir=tmp_path / "run")
    page = tmp_path / "run/report.html"
    embedded = {base64.b64decode(x) for x in re.findall('base64,(.*?)"', page.read_text())}
    assert embedded == {png.read_bytes() for png in tmp_path.glob("run/figures/*.png")} != set()
    error, variance = (model.results[f"test_{name}"] for name in ("squared_error", "variance"))
    assert f"test_squared_error {error:.4g} {variance:.4g} the mean row" in texts(page, "tr")
    assert texts(page, "pre") == ["latent pca --config.dim=2"] and "from memory" in page.read_text()
    first = page.read_bytes()
    page.unlink()
    assert report.rebuild(tmp_path / "run").read_bytes() == first


def test_a_fault_in_the_report_loses_nothing(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(maps, "of", lambda _: 1 / 0)
    model = latent.fit.pca(ROWS, dim=2, workdir=tmp_path / "run")
    assert latent.load(tmp_path / "run").results == model.results
    assert "division by zero" in caplog.text and not list(tmp_path.glob("run/*.html"))


@pytest.mark.parametrize(
    ("kind", "asked"),
    [
        (Word2Vec, {"data": 'it\'s a "b" $(c) *.txt', "evaluation": "", "dim": 7}),
        (VAE, {"data": "-x", "hidden": "8,4", "alpha": 1e-6, "alpha_curve": False}),
        (PCA, {"data": "[a]=\n.csv", "header": False, "decimal": ",", "whiten": True}),
        (Align, {"data": None, "source": "a b", "target": "é", "reweight": 0.0}),
    ],
)
def test_the_command_asks_for_the_same_run_with_no_spare_flag(store, kind, asked):
    run = stored.read(store({}, kind=kind, **asked))
    _, name, *flags = shlex.split(" ".join(command.words(run)))
    experiment = importlib.import_module(f"experiments.{name}").EXPERIMENT
    given = {field: value for field, value in asked.items() if value is not None}
    assert experiment.parse(flags)[0].to_dict() == experiment.config().to_dict() | given
    assert len(flags) == len(given) and not command.caveats(run)


def test_an_unknown_experiment_gets_every_field_that_was_set():
    record = {"experiment": "new", "config": {"data": "x"}, "requested": {"a": 1, "b": None}}
    words = command.words(stored.StoredRun(None, record, {}))
    assert words == ["latent", "new", "--config.data=x", "--config.a=1"]


def test_what_a_command_cannot_reproduce_is_said(store):
    run = stored.read(store({}, loss=lambda logits, labels: logits))
    run.record["requested"]["retired"] = 1
    assert re.search("loss was a function.*no setting retired", " ".join(command.caveats(run)))
    run = stored.read(store({"coverage": 1.0}, kind=Align, source="a"))
    assert [line.split()[0] for line in command.caveats(run)] == ["target", "test_dictionary"]


def test_results_stand_beside_their_baselines_and_coverage(store, texts):
    results = {
        "precision_at_1": 0.5,
        "cosine_precision_at_1": 0.25,
        "coverage": 0.9,
        "analogy/family_accuracy": None,
        "analogy/family_coverage": 0.0,
        "pca_only": 1.5,
        "tokens": 12345,
    }
    rows = texts(report.rebuild(store(results, kind=Align)), "tr")
    assert {"precision_at_1 0.5 0.25 plain cosine 90.0%", "pca_only 1.5"} <= {*rows}
    assert {"analogy/family_accuracy none 0.0%", "tokens 12,345"} <= {*rows}
    assert not any(row.startswith(("cosine_", "coverage")) for row in rows)


def test_chance_counts_the_candidates_of_each_test_edge(store):
    folder = store({"test_filtered_mrr": 1.0}, kind=BigGraph)
    edges = np.array([[0, 0, 2], [0, 0, 3], [1, 1, 2], [0, 1, 4]])
    np.savez(folder / "model.npz", types=[0, 0, 1, 1, 1, 1], edges=edges, test=edges[:1])
    # The source is one of entities 0 and 1; the destination one of 2, 4 and 5, since 3 is true too.
    found = chance.ranking(stored.read(folder))
    assert found["chance_test_filtered_mrr"] == pytest.approx((3 / 4 + 11 / 18) / 2)
    assert found["chance_test_filtered_hits_at_1"] == pytest.approx((1 / 2 + 1 / 3) / 2)
    assert found["chance_test_filtered_mean_rank"] == 1.75


def test_a_long_curve_keeps_its_spike_and_a_cut_line_is_passed_over(store):
    folder = store(losses=[9.0 if i == 3333 else 1.0 for i in range(5000)])
    with (folder / "metrics.jsonl").open("a") as stream:
        stream.write('{"step": 50000, "lo')
    (chart,) = charts.of({0: stored.read(folder)})
    x, y = min(chart.lines[0].points, key=lambda point: point[1])
    assert len(chart.lines[0].points) < 500 and y < 10
    assert x == pytest.approx(100 * chart.across.shares(33330), abs=0.01)
    assert "not finished" in report.rebuild(folder).read_text()


def test_only_the_rows_that_are_shown_are_read(store):
    folder = store({}, table=(map(str, range(maps.MAX_POINTS)), []))
    np.lib.format.open_memmap(folder / "embeddings.npy", "w+", np.float32, (20_000_000, 8))
    with (folder / "names.txt").open("ab") as stream:
        stream.truncate(200_000_000)
    tracemalloc.start()
    page = report.rebuild(folder).read_text()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6 and "The first 10,000 of 20,000,000 rows" in page


def test_wide_vectors_make_for_fewer_points_not_a_larger_page(store):
    wide = np.random.default_rng(0).normal(size=(2000, 3000))
    assert report.rebuild(store({}, table=(map(str, range(2000)), wide))).stat().st_size < 4.5e6


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("embeddings.npy", b""),
        ("embeddings.npy", b"\x93NUMPY\x01\x00"),
        ("names.txt", b"one\n"),
        ("names.txt", b"\xff\n\n"),
        ("names.json", b"[1]"),
        ("results.json", b"[]"),
        ("config.json", json.dumps({"format_version": 1, "requested": {}}).encode()),
    ],
)
def test_a_damaged_file_is_named(store, name, content):
    folder = store({}, kind=BigGraph, table=("ab", np.eye(2)))
    (folder / name).write_bytes(content)
    with pytest.raises(latent.InputError, match=name):
        report.rebuild(folder)


def test_runs_on_different_data_from_memory_have_no_best(tmp_path):
    x = np.random.default_rng(0).normal(size=(50, 4))
    for name, rows, dim in ("a", x, 1), ("b", x, 3), ("small", x / 100, 1):
        latent.fit.pca(rows, dim=dim, workdir=tmp_path / name)
    page = tmp_path / "page.html"
    assert report.compare([tmp_path / "a", tmp_path / "b"], page).best == 1
    assert report.compare([tmp_path / "b", tmp_path / "small"], page).best is None
