import jax
import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

import latent
from experiments import cli
from latent import align
from latent.methods.align.fit import Stages
from latent.search import unit

RNG = np.random.default_rng(0)


def space(n=400, dim=12):
    """Clustered and uneven, as embeddings are."""
    x = RNG.normal(size=(n, dim)) + 1.5 * RNG.normal(size=(15, dim))[RNG.integers(15, size=n)]
    return np.float32(x * np.arange(1, dim + 1) ** -0.5)


X, ORDER = space(), RNG.permutation(400)
ROTATION = np.linalg.qr(RNG.normal(size=(12, 12)))[0]
SOURCE = latent.Embedding([f"s{i}" for i in range(400)], X)
TARGET = latent.Embedding([f"t{i}" for i in ORDER], X[ORDER] @ ROTATION)
PAIRS = [(f"s{i}", f"t{i}") for i in range(400)]


def test_procrustes_is_scipys_and_plain_reweighting_is_procrustes():
    y = space()
    expected = orthogonal_procrustes(X, y)[0]
    np.testing.assert_allclose(align.procrustes(X, y), expected, atol=1e-4)
    np.testing.assert_allclose(
        align.reweighted(X, y, False, 0.0), [expected, np.eye(12)], atol=1e-4
    )


def test_csls_matches_its_definition():
    x, y = unit(X[:50]), unit(space(70))
    cosines = x @ y.T
    r_x, r_y = (np.sort(c)[:, -10:].mean(1) for c in (cosines, cosines.T))
    expected = 2 * cosines - r_x[:, None] - r_y
    scores, ids = align.csls(x, y, align.crowding(x, y), align.crowding(y, x), 3)
    np.testing.assert_array_equal(ids, np.argsort(-expected)[:, :3])
    np.testing.assert_allclose(scores, -np.sort(-expected)[:, :3], atol=1e-5)


def test_induction_agrees_with_exact_csls_in_both_directions():
    x, y = unit(space(600)), unit(space(300))
    r_x, r_y = align.crowding(x, y), align.crowding(y, x)
    sources, targets = align.induce(x, y)
    assert np.mean(targets[:600] == align.csls(x, y, r_x, r_y)[1][:, 0]) > 0.97
    assert np.mean(sources[600:] == align.csls(y, x, r_y, r_x)[1][:, 0]) > 0.97


def test_csls_of_200_000_words_a_side_needs_under_2_gb():
    x = jax.ShapeDtypeStruct((200_000, 300), np.float32)
    r = jax.ShapeDtypeStruct((200_000,), np.float32)
    for lowered in (
        align.induce.lower(x, x),
        align.crowding.lower(x, x),
        jax.jit(align.csls).lower(x, x, r, r),
    ):
        memory = lowered.compile().memory_analysis()
        assert memory.temp_size_in_bytes + memory.argument_size_in_bytes < 2e9


def test_a_planted_rotation_is_recovered_exactly_and_queried_both_ways(tmp_path, capsys):
    model = latent.fit.align(
        SOURCE, TARGET, test_dictionary=[*PAIRS, ("s1", "x"), ("x", "y")], workdir=tmp_path / "run"
    )
    np.testing.assert_allclose(model.params["rotation"], ROTATION, atol=1e-4)
    assert (model.results["precision_at_1"], model.results["coverage"]) == (1, 400 / 401)
    assert (tmp_path / "run/dictionary.txt").read_text().startswith("s0\tt0\t")
    for word, translation in [("s7", "t7"), ("t9", "s9")]:
        cli.dispatch(["query", str(tmp_path / "run"), word, "--k=1"])
        assert capsys.readouterr().out.split()[-1] == translation


def test_unrelated_spaces_with_no_pairs_are_refused_and_leave_no_run(tmp_path):
    other = latent.Embedding(TARGET.names, space())
    with pytest.raises(latent.NotAligned, match="do not align"):
        latent.fit.align(SOURCE, other, workdir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_seeds_come_from_a_dictionary_or_shared_names_and_never_from_the_test(tmp_path):
    noisy = np.c_[TARGET.vectors + 0.05 * RNG.normal(size=X.shape), np.zeros(400)]
    (tmp_path / "train.csv").write_text("".join(f"{a},{b}\n" for a, b in PAIRS[:150]))
    target, test = latent.Embedding(TARGET.names, noisy), PAIRS[100:]
    model = latent.fit.align(
        SOURCE, target, train_dictionary=tmp_path / "train.csv", test_dictionary=test
    )
    assert model.results["seed_pairs"] == 100 and model.results["precision_at_1"] > 0.95
    renamed = latent.Embedding([f"s{i}" if i < 100 else f"t{i}" for i in ORDER], noisy)
    results = latent.fit.align(SOURCE, renamed, mode="identical", test_dictionary=test).results
    assert results["precision_at_1"] > 0.95


def noise(prefix, n, dim=30, copies=1):
    vectors = np.random.default_rng(ord(prefix)).normal(size=(n // copies, dim))
    return latent.Embedding([f"{prefix}{i}" for i in range(n)], np.tile(vectors, (copies, 1)))


def translations(model):
    return [(name, found) for name, found, _ in model.dictionary]


def test_reweighting_without_whitening_weighs_by_correlation_not_by_spread():
    found = align.reweighted(X, X @ np.float32(ROTATION), False, 0.5)
    np.testing.assert_allclose(found, [ROTATION, np.eye(12)], atol=1e-3)


@pytest.mark.parametrize("names", [3, 20])
def test_a_dictionary_between_unrelated_spaces_gives_the_map_that_fits_all_of_it(names):
    spaces, pairs = (noise("s", names), noise("t", names)), PAIRS[:names]
    model = latent.fit.align(*spaces, train_dictionary=pairs, restarts=2)
    assert translations(model) == pairs
    assert model.results["valid_names"] == -(-names // 5)
    scored = latent.fit.align(*spaces, train_dictionary=pairs, restarts=2, refit=False)
    assert scored.results["valid_score"] == model.results["valid_score"]
    assert names < 20 or translations(scored) != pairs


@pytest.mark.parametrize(("count", "held_out"), [(1, None), (100, 0)])
def test_with_no_pair_held_out_there_is_a_map_and_no_score(count, held_out):
    model = latent.fit.align(
        SOURCE, TARGET, train_dictionary=PAIRS[:count], held_out=held_out, restarts=2
    )
    assert model.results["valid_score"] is None and translations(model)[0] == PAIRS[0]


@pytest.mark.parametrize("kind", ["plain", "copies", "mirrored", "identical"])
def test_noise_scores_as_noise(kind):
    copies = 4 if kind == "copies" else 1
    source, target = noise("s", 400, 100, copies), noise("t", 400, 100, copies)
    options = {"train_dictionary": PAIRS}
    if kind == "mirrored":
        target = source
        options["train_dictionary"] = [(f"s{i}", f"s{i ^ 1}") for i in range(400)]
    if kind == "identical":
        target, options = latent.Embedding(source.names, target.vectors), {"mode": "identical"}
    assert latent.fit.align(source, target, restarts=2, **options).results["valid_score"] < 0.06


def test_runs_take_the_same_test_unless_their_held_out_pairs_differ():
    def test(**options):
        return latent.fit.align(SOURCE, TARGET, refinements=0, **options).record["validation"]

    given = {"train_dictionary": PAIRS[:200]}
    assert test(**given) == test(**given, whiten=False, reweight=1.0, refine_words=50)
    assert len({test(**given), test(**given, seed=1), test(**given, held_out=0.5), test()}) == 4


def test_an_edited_test_dictionary_rescores_and_never_counts_a_seed(tmp_path, monkeypatch):
    def fit(test):
        options = {"train_dictionary": PAIRS[:150], "test_dictionary": test, "workdir": tmp_path}
        return latent.fit.align(SOURCE, TARGET, **options)

    first = fit(PAIRS[100:200])
    monkeypatch.delattr(Stages, "_fitted")
    edited = fit([*PAIRS[:50], *PAIRS[100:125], *((f"s{i}", "t0") for i in range(200, 225))])
    assert (first.results["precision_at_1"], first.results["valid_score"]) == (1, 1)
    assert edited.results["precision_at_1"] == edited.results["test_overlap"] == 0.5
    assert edited.record["validation"] == first.record["validation"]
    assert latent.load(tmp_path).results == edited.results
    assert fit(PAIRS[100:200]).results == first.results


def test_with_no_dictionary_the_score_rises_with_accuracy_and_not_with_overfitting():
    x = unit(np.random.default_rng(0).normal(size=(400, 40)))
    source = latent.Embedding(SOURCE.names, x)
    names = *SOURCE.names[:80], *(f"t{i}" for i in range(80, 400))
    target = latent.Embedding(names, x + 1.1 * unit(noise("t", 400, 40).vectors))
    few, many = (
        latent.fit.align(
            source, target, mode="identical", test_dictionary=PAIRS[80:], refine_words=words
        )
        for words in (80, 400)
    )
    assert few.record["validation"] == many.record["validation"]
    for name in "precision_at_1", "valid_score":
        assert few.results[name] < many.results[name]
