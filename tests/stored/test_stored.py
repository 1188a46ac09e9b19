"""Runs that an earlier release wrote still open. make.py says how they were made."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

import latent
from experiments import cli
from latent import report
from tests.stored import make

pytestmark = pytest.mark.usefixtures("one_device")
each_run = pytest.mark.parametrize("name", make.CALLS)


@pytest.fixture(autouse=True)
def expected(tmp_path, monkeypatch):
    """Unpacks the runs and their inputs into the current folder, and gives the old answers."""
    with tarfile.open(make.ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_text())


def assert_agrees(found, wanted, where=""):
    """Floats agree to rounding, and all else exactly. A dict may have gained keys."""
    if isinstance(wanted, dict):
        for key in wanted:
            assert_agrees(found[key], wanted[key], f"{where}/{key}")
    elif isinstance(wanted, list):
        for place, pair in enumerate(zip(found, wanted, strict=True)):
            assert_agrees(*pair, f"{where}/{place}")
    elif isinstance(wanted, float):
        assert found == pytest.approx(wanted, rel=1e-4, abs=1e-5), where
    else:
        assert found == wanted, where


def assert_whole(name, model, expected):
    found, wanted = make.answers(name, model), expected[name]["answers"]
    assert (found["results"], found["embedding"]) == (wanted["results"], wanted["embedding"])
    assert_agrees(found, wanted)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@each_run
def test_a_run_opens_whole_and_so_does_its_saved_copy(name, expected):
    model = latent.load(name)
    assert_whole(name, model, expected)
    model.save("copy")
    assert_whole(name, latent.load("copy"), expected)


@each_run
def test_the_same_call_reopens_a_run_and_changes_nothing(name, expected):
    before = contents(name)
    assert_whole(name, make.fit(name), expected)
    assert contents(name) == before


@each_run
def test_the_commands_query_export_and_report_a_run(name, expected):
    assert make.query(name) == expected[name]["query"]
    cli.dispatch(["export", name, "vectors.bin"])
    exported, wanted = latent.Embedding.load("vectors.bin"), expected[name]["answers"]["embedding"]
    assert list(exported.names) == wanted["names"]
    np.testing.assert_array_equal(exported.vectors, wanted["vectors"])
    cli.dispatch(["report", name, "--output=page.html"])
    page = report.rebuild(name).read_text()
    assert page == Path("page.html").read_text()
    assert "valid_score" in page and "not finished" not in page


def test_an_unfinished_run_goes_on_from_its_checkpoint(expected, caplog):
    metrics = Path("unfinished/metrics.jsonl")
    before = metrics.read_text()
    model = latent.fit.vae(workdir="unfinished", **make.UNFINISHED)
    assert "may flatter" in caplog.text
    assert metrics.read_text().startswith(before) and metrics.read_text() != before
    assert_agrees(make.answers("vae", model)["embedding"], expected["unfinished"]["embedding"])


def test_a_continued_run_holds_out_no_row_that_an_old_one_may_have_left_unlisted():
    header, *rows = Path("table.csv").read_text().splitlines(keepends=True)
    Path("twice.csv").write_text(header + "".join(rows) + "".join("x" + row for row in rows))
    settings = make.CALLS["autoencoder"] | {"data": "twice.csv", "init_from": "autoencoder"}
    assert latent.fit.autoencoder(**settings).results["valid_score"] is None
