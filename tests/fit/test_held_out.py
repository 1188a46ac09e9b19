"""Rows and facts: what is scored was never seen, and what is stored has seen all that it may."""

import json

import numpy as np
import pytest
from PIL import Image

import latent
from experiments import cli
from latent.io import triples

pytestmark = pytest.mark.usefixtures("one_device")

RNG = np.random.default_rng(0)
T = RNG.normal(size=(200, 2))
TABLE = np.column_stack([T[:, 0], T[:, 0] + T[:, 1] / 9, T[:, 1], RNG.normal(size=200)])
QUICK = {
    "pca": {},
    "autoencoder": {"hidden": "8", "epochs": 2, "compress": False},
    "vae": {"hidden": "8", "epochs": 2, "test_samples": 2, "alpha_curve": False},
}
TREE = [(f"n{i}", f"r{i % 2}", f"n{RNG.integers(i)}") for i in range(1, 300)]
GRAPH = {"dim": 32, "epochs": 40, "batch_size": 32}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(x, name="t.csv", labels=None):
    rows = [[*map(repr, row)] for row in x.tolist()]
    header = [f"c{i}" for i in range(x.shape[1])]
    if labels is not None:
        rows, header = [[*row, str(y)] for row, y in zip(rows, labels, strict=True)], [*header, "y"]
    with open(name, "w") as stream:
        stream.writelines(",".join(row) + "\n" for row in [header, *rows])
    return name


@pytest.mark.parametrize("method", ["pca", "autoencoder"])
def test_a_tables_units_change_nothing(method):
    plain = latent.fit.method(method, table(TABLE), dim=2, **QUICK[method])
    mixed = latent.fit.method(method, table(TABLE * [1, 1e4, 0.01, 3]), dim=2, **QUICK[method])
    assert plain.settings.scaling == mixed.settings.scaling == "std"
    assert mixed.results["valid_score"] == pytest.approx(plain.results["valid_score"], rel=0.02)
    assert (
        latent.fit.method(method, TABLE * [1, 1e4, 1, 1], **QUICK[method]).settings.scaling
        == "none"
    )


def test_a_sweep_over_scaling_is_not_won_by_the_widest_column(capsys):
    flags = f"--config.data={table(TABLE * [1, 1, 1, 1e4])}", "--config.dim=1"
    cli.dispatch(["sweep", "pca", *flags, "--grid=scaling=none,std", "--workdir=s"])
    assert capsys.readouterr().out.endswith("--config.scaling=std\n")


def test_no_best_is_named_among_runs_that_took_different_tests(capsys):
    flags = [f"--config.{name}={value}" for name, value in QUICK["autoencoder"].items()]
    flags += [f"--config.data={table(TABLE)}", "--config.noise=gaussian", "--config.refit=false"]
    grids = "--grid=noise_level=0.1,1", "--grid=learning_rate=0.001,0.01"
    cli.dispatch(["sweep", "autoencoder", *flags, *grids, "--workdir=s"])
    out = capsys.readouterr().out
    assert "took 2 different tests" in out and "The best" not in out
    assert latent.report.compare(["s/trial-0000", "s/trial-0002"], "a.html").best is None
    assert latent.report.compare(["s/trial-0000", "s/trial-0001"], "a.html").best is not None


def test_one_column_gives_one_component():
    model = latent.fit.pca(table(TABLE[:, :1]), workdir="run")
    assert model.settings.dim == 1 and model.results["test_squared_error"] < 1e-9


@pytest.mark.parametrize("white", [1, 255])
def test_a_dark_image_encodes_alone_as_in_a_batch(white):
    images = RNG.integers(white + 1, size=(30, 4, 4), dtype=np.uint8)
    images[0] = np.eye(4)
    latent.fit.pca(images, dim=3, workdir="run")
    model = latent.load("run")
    np.testing.assert_allclose(model.encode(images[0]), model.encode(images)[:1], atol=1e-6)
    np.testing.assert_allclose(model.encode(images / white), model.embedding.vectors, atol=1e-5)


def test_copies_of_an_image_under_other_names_stay_together(tmp_path):
    (tmp_path / "photos").mkdir()
    for i, image in enumerate(
        np.tile(RNG.integers(256, size=(12, 6, 6), dtype=np.uint8), (5, 1, 1))
    ):
        Image.fromarray(image).save(f"photos/{i}.png")
    results = latent.fit.pca("photos", dim=11).results
    assert results["test_squared_error"] > 0.5 * results["test_variance"]


@pytest.mark.parametrize("method", QUICK)
@pytest.mark.parametrize("changes", [{}, {"learning_rate": 30.0, "weight_decay": 0}])
def test_a_column_that_varies_only_in_a_held_out_row_is_learned(method, changes):
    """At that rate training only does harm, so the first params are kept."""
    x = np.column_stack([TABLE[:, :2], np.zeros(200)])
    x[np.random.default_rng(0).permutation(200)[:20], 2] = 50
    settings = {"dim": 2} | QUICK[method] | ({} if method == "pca" else {"epochs": 60} | changes)
    if method != "pca" and changes:
        settings["epochs"] = 1
    stored = latent.fit.method(method, table(x), **settings)
    blind = latent.fit.method(method, "t.csv", refit=False, **settings)
    errors = [np.mean((m.decode(m.encode("t.csv")) - x)[:, 2] ** 2) for m in (stored, blind)]
    assert errors[0] < 0.3 * errors[1]
    assert (
        stored.results["test_squared_error" if method != "vae" else "test_elbo"]
        == (blind.results["test_squared_error" if method != "vae" else "test_elbo"])
    )


@pytest.mark.parametrize("method", QUICK)
def test_a_given_test_is_never_learned_and_its_overlap_is_told(method):
    tests = np.vstack([TABLE[:5], TABLE[5:20] + 1]), np.vstack([TABLE[:5], TABLE[5:20] * 9])
    a, b = (latent.fit.method(method, {"train": TABLE, "test": x}, **QUICK[method]) for x in tests)
    np.testing.assert_array_equal(a.embedding.vectors[:200], b.embedding.vectors[:200])
    assert a.results["test_rows"] == 20 and a.results["test_overlap"] == 0.25


@pytest.mark.parametrize("method", QUICK)
def test_with_nothing_held_out_there_is_no_score(method):
    results = latent.fit.method(method, TABLE, held_out=0, workdir="run", **QUICK[method]).results
    assert results["train_rows"] == 200 and results["valid_score"] is None
    assert [name for name in results if name.startswith("test_")] == ["test_rows"]
    if method != "pca":
        latent.fit.method(method, TABLE, workdir="refitted", **QUICK[method])
        more = latent.fit.method(
            method, TABLE, init_from="refitted", workdir="more", **QUICK[method]
        )
        assert more.results.keys() == results.keys() and more.results["valid_score"] is None


def test_edited_labels_are_scored_again_with_no_training(monkeypatch):
    def fit(labels, workdir):
        data = table(TABLE, labels=labels)
        return latent.fit.autoencoder(
            data, label_column="y", dim=3, workdir=workdir, **QUICK["autoencoder"]
        )

    expected, first = fit(T[:, 0] > 0, "other"), fit(RNG.integers(2, size=200), "run")
    monkeypatch.setattr(latent.training.loop, "train", None)
    for again in (fit(T[:, 0] > 0, "run"), latent.load("run"), fit(T[:, 0] > 0, "run")):
        assert again.results["probe_accuracy"] == expected.results["probe_accuracy"] > 0.8
        np.testing.assert_array_equal(again.notes["groups"], expected.notes["groups"])
        np.testing.assert_array_equal(again.embedding.vectors, first.embedding.vectors)
    assert first.results["probe_accuracy"] < 0.75


@pytest.mark.parametrize("partitions", [1, 3])
def test_every_fact_is_learned_and_scored_before_that(partitions):
    settings = GRAPH | {"partitions": partitions}
    stored = latent.fit.biggraph(TREE, workdir="a", **settings)
    blind = latent.fit.biggraph(TREE, workdir="b", refit=False, **settings)
    assert stored.results["test_filtered_mrr"] == blind.results["test_filtered_mrr"] < 0.2
    names = stored.names
    held = [(names.entities[s], names.relations[r], names.entities[d]) for s, r, d in stored.test]
    found = [
        np.mean([m.predict(s, r, None, 1)[0].name == d for s, r, d in held])
        for m in (stored, blind)
    ]
    assert found[0] > 0.9 and found[1] < 0.2 and len(stored.trained) == len(TREE)


@pytest.mark.parametrize("partitions", [1, 3])
def test_a_given_test_of_facts_is_never_learned_and_its_overlap_is_told(partitions):
    test = [(d, r, s) for s, r, d in TREE[:3]] + [("n298", "r0", "n299")]
    data, settings = (
        {"train": TREE, "test": test},
        {"dim": 8, "epochs": 1, "partitions": partitions},
    )
    model = latent.fit.biggraph(data, workdir="run", **settings)
    assert model.results["test_overlap"] == 0.75 and len(model.trained) == len(TREE)
    assert not triples.contains(model.trained, model.test).any()
    assert "share of the test" in latent.report.rebuild("run").read_text()


@pytest.mark.parametrize("partitions", [1, 3])
def test_with_no_facts_held_out_there_is_no_score(partitions, capsys):
    with open("facts.tsv", "w") as stream:
        stream.writelines("\t".join(fact) + "\n" for fact in TREE)
    flags = "biggraph", "--config.data=facts.tsv", "--config.dim=8", "--config.epochs=1"
    cli.dispatch(
        [*flags, "--config.held_out=0", f"--config.partitions={partitions}", "--workdir=a"]
    )
    cli.dispatch([*flags, "--config.init_from=a", "--workdir=b"])
    for run in "ab":
        with open(f"{run}/results.json") as stream:
            results = json.load(stream)
        assert results["train_edges"] == len(TREE) and results["valid_score"] is None
    assert capsys.readouterr().out.count("No edges were held out") == 2


def test_no_fact_is_held_out_that_a_vector_file_or_a_mirror_gives_away():
    quick, mirrored = {"dim": 8, "epochs": 1}, [fact[::-1] for fact in TREE]
    latent.fit.biggraph(TREE, workdir="run", **quick).embedding.save("vectors.txt")
    for start, facts in ("vectors.txt", TREE), ("run", mirrored):
        results = latent.fit.biggraph(facts, init_from=start, **quick).results
        assert results["valid_score"] is None and not results["test_edges"]
    given = {"train": mirrored[5:], "test": mirrored[:5]}
    assert latent.fit.biggraph(given, init_from="run", **quick).results["test_overlap"] == 1


@pytest.mark.parametrize("is_first_whole", [False, True])
def test_a_chain_of_runs_knows_its_filled_rows(is_first_whole):
    gaps = np.where(np.arange(800).reshape(200, 4) % 7, TABLE, np.nan)
    quick = QUICK["autoencoder"] | {"missing": "fill"}
    first = (TABLE[:50], QUICK["autoencoder"]) if is_first_whole else (gaps[:50], quick)
    latent.fit.autoencoder(first[0], workdir="a", **first[1])
    latent.fit.autoencoder(gaps, workdir="b", init_from="a", **quick)
    assert latent.fit.autoencoder(gaps, init_from="b", **quick).results["train_rows"] == 200


def test_a_given_validation_part_is_kept_and_then_learned():
    valid = np.vstack([TABLE[:5], TABLE[5:50] + 1])
    model = latent.fit.pca({"train": TABLE, "valid": valid}, dim=2)
    assert [model.results[f"{part}_rows"] for part in ("train", "valid", "test")] == [180, 50, 20]
    assert 0 < model.results["valid_overlap"] <= 0.1
    np.testing.assert_allclose(model.params.mean, np.vstack([TABLE, valid]).mean(0), atol=1e-5)
    assert latent.fit.pca({"valid": valid, "test": TABLE}, dim=2).results["train_rows"] == 45


def test_edited_display_names_reach_a_finished_run():
    for label in "Ann", "Anne":
        data = {"train": TREE, "entity_labels": {"n1": label}}
        latent.fit.biggraph(data, workdir="run", dim=8, epochs=1)
        assert latent.load("run").names.label("n1") == label


def test_a_tiny_graph_in_partitions_keeps_a_fact_to_train_on():
    facts = [("a", "r", "b"), ("b", "r", "a"), ("b", "r", "c")]
    assert (
        len(latent.fit.biggraph(facts, workdir="run", dim=8, epochs=1, partitions=2).trained) == 3
    )


def test_an_arrays_units_name_no_best_scaling(capsys):
    np.save("x.npy", TABLE * [1, 1, 1, 1e4])
    cli.dispatch(["sweep", "pca", "--config.data=x.npy", "--grid=scaling=none,std", "--workdir=s"])
    assert "took 2 different tests" in capsys.readouterr().out
