import json
import sys

import jax
import numpy as np
import optax
import pytest

import latent
from latent import InputError
from latent.io import runs

pytestmark = pytest.mark.usefixtures("one_device")


def hinge(logits, labels):
    return jax.nn.relu(1 - (2 * labels - 1) * logits)


@pytest.fixture(scope="module")
def trained(topics, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("run")
    return latent.fit.word2vec(topics, workdir=workdir, dim=16, epochs=8, evaluation=""), workdir


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("loss", ["shared", "per_pair", "softmax"])
def test_every_mode_learns_planted_topics(topics, purity, architecture, loss):
    model = latent.fit.word2vec(topics, architecture=architecture, loss=loss, dim=16, epochs=12)
    assert purity(model.embedding) > 0.95
    assert model.results["valid_score"] > 0.9


@pytest.mark.parametrize(
    "settings", [{"loss": hinge}, {"optimizer": optax.adam, "learning_rate": 0.05}]
)
def test_a_users_own_loss_or_optimiser_trains(topics, purity, settings):
    assert purity(latent.fit.word2vec(topics, dim=16, epochs=12, **settings).embedding) > 0.95


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.97, 0.01, 0.01, 0.01]], ids=["tiny", "skewed"])
def test_tiny_and_skewed_vocabularies_stay_near_their_best_loss(architecture, shares):
    words = np.random.default_rng(0).choice(list("abcd")[: len(shares)], 60_000, p=shares)
    model = latent.fit.word2vec([words], architecture=architecture, subsample=0, epochs=4)
    assert model.results["train_loss"] < 2.8  # Independent words cannot do better than about 2.7.
    assert np.abs(model.params).max() < 3


def test_a_corpus_of_one_short_sentence_trains():
    model = latent.fit.word2vec(["One fish, two fish."], epochs=5)
    assert model.embedding.names == ("fish", "one", "two")
    assert model.results["train_loss"] < 6 * np.log(2)


def test_load_and_save_give_the_whole_model(trained, tmp_path):
    model, workdir = trained
    model.save(tmp_path / "copy")
    for loaded in map(latent.load, (workdir, tmp_path / "copy")):
        assert (loaded.settings, loaded.results) == (model.settings, model.results)
        np.testing.assert_equal(loaded.vocabulary, model.vocabulary)
        np.testing.assert_array_equal(loaded.params, model.params)
    np.testing.assert_array_equal(latent.Embedding.load(workdir).vectors, model.params.u)
    np.testing.assert_array_equal(model.export("output").vectors, model.params.v)
    np.testing.assert_allclose(model.export("mean").vectors, np.mean(model.params, 0), atol=1e-6)
    with pytest.raises(InputError, match="already holds"):
        model.save(workdir)


def test_a_workdir_is_never_overwritten(trained, topics, tmp_path):
    model, workdir = trained
    same = {"workdir": workdir, "dim": 16, "epochs": 8, "evaluation": ""}
    with pytest.raises(InputError, match="dim=16, not 8"):
        latent.fit.word2vec(topics, **same | {"dim": 8})
    with pytest.raises(InputError, match="other input"):
        latent.fit.word2vec(topics[::-1], **same)
    with runs.claim(workdir), pytest.raises(InputError, match="in use"):
        latent.fit.word2vec(topics, **same)
    assert latent.fit.word2vec(topics, **same).results == model.results
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="not a run"):
        latent.fit.word2vec(topics, workdir=tmp_path)


def test_opening_a_run_imports_nothing_that_it_names(trained, tmp_path):
    trained[0].save(tmp_path)
    record = json.loads((tmp_path / "config.json").read_text())
    record["config"]["loss"] = "this:s"
    (tmp_path / "config.json").write_text(json.dumps(record))
    assert latent.load(tmp_path).settings.loss == "this:s"
    assert "this" not in sys.modules


@pytest.mark.parametrize("source", ["run", "file"])
@pytest.mark.parametrize("freeze", [False, True])
def test_init_from_places_a_new_word_among_the_old(trained, topics, tmp_path, source, freeze):
    old, start = trained
    if source == "file":
        old.embedding.save(start := tmp_path / "v.bin")
    text = [[w.replace("t0w0", "new") for w in line] for line in topics if line[0] < "t7"]
    model = latent.fit.word2vec(text, init_from=start, freeze=freeze, epochs=8)
    assert model.embedding.names == (*old.embedding.names, "new")
    assert model.embedding.nearest("new", 1)[0][0].startswith("t0")
    np.testing.assert_array_equal(model.embedding["t7w1"], old.embedding["t7w1"])
    assert np.array_equal(model.params.u[:-1], old.params.u) == freeze


def test_evaluation_runs_when_its_files_are_at_hand_and_never_fails_for_want_of_them(data_dir):
    text, settings = ["a b c d"] * 5, {"epochs": 1, "dim": 4}
    assert (
        "analogy_accuracy" not in latent.fit.word2vec(text, evaluation="absent", **settings).results
    )
    (data_dir / "word-eval").mkdir()
    (data_dir / "word-eval/q.txt").write_text("a b c d\na b c z\n")
    results = latent.fit.word2vec(text, **settings).results
    assert (results["analogy_accuracy"], results["analogy_coverage"]) == (1, 0.5)


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (["a", "b"], {}, "no word has a context"),
        (["a b"], {"dims": 3}, "Did you mean 'dim'"),
        (["a b"], {"window": 0}, "from 1 to"),
        (["a b"], {"epochs": 1.5}, "type int"),
        (["a b"], {"learning_rate": float("nan")}, "at least 0"),
        (["a b"], {"loss": "absent:f"}, "Cannot import"),
    ],
)
def test_bad_requests_are_refused_and_leave_no_folder(tmp_path, text, settings, message):
    with pytest.raises(InputError, match=message):
        latent.fit.word2vec(text, workdir=tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize(("window", "negatives"), [(20, 5), (10, 15), (2, 50)])
def test_the_automatic_rate_suits_wide_windows_and_many_negatives(architecture, window, negatives):
    words = (np.random.default_rng(0).zipf(1.3, 20_000) % 500).astype(str)
    settings = {"architecture": architecture, "window": window, "negatives": negatives}
    model = latent.fit.word2vec([words], epochs=8, subsample=0, **settings)
    assert np.abs(model.params).max() < 5


def test_a_finite_blow_up_is_divergence_too(topics):
    with pytest.raises(latent.Diverged, match="the loss is"):
        latent.fit.word2vec(topics, learning_rate=1, epochs=1)


def test_init_from_keeps_the_architecture_and_frozen_rows_resist_decay(topics, tmp_path):
    old = latent.fit.word2vec(topics, architecture="cbow", epochs=1, dim=4, workdir=tmp_path)
    for settings in ({"optimizer": optax.adamw}, {"architecture": "skipgram"}):
        new = latent.fit.word2vec(topics, init_from=tmp_path, freeze=True, epochs=1, **settings)
        assert new.settings.architecture == settings.get("architecture", "cbow")
        np.testing.assert_array_equal(new.embedding.vectors, old.embedding.vectors)


def test_a_run_is_neither_read_as_text_nor_exported_over(tmp_path):
    (tmp_path / "a.txt").write_text("a b c d")
    first = latent.fit.word2vec(tmp_path, workdir=tmp_path / "runs/x", epochs=1)
    assert (
        latent.fit.word2vec(tmp_path, workdir=tmp_path / "runs/x", epochs=1).results
        == first.results
    )
    with pytest.raises(InputError, match="holds a run"):
        first.embedding.save(tmp_path / "runs/x")
    with pytest.raises(InputError, match="name files"):
        latent.fit.word2vec([str(tmp_path / "a.txt")])


def test_faulty_or_nameless_functions_never_pass_for_a_run(tmp_path):
    settings = {"workdir": tmp_path / "run", "epochs": 1}
    with pytest.raises(InputError, match="one loss a logit"):
        latent.fit.word2vec(["a b"], loss=lambda x, y: hinge(x, y).mean(), **settings)
    latent.fit.word2vec(["a b"], loss=lambda x, y: hinge(x, y), **settings)
    with pytest.raises(InputError, match="cannot be told"):
        latent.fit.word2vec(["a b"], loss=lambda x, y: 2 * hinge(x, y), **settings)
