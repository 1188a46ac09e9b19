import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import latent
from experiments import cli
from latent.io import family, triples
from latent.training import loop

pytestmark = pytest.mark.usefixtures("one_device")

# People in 12 clubs: each knows some of the others, and belongs to the club.
PAIRS = np.random.default_rng(0).integers(10, size=(12, 45, 2))
CLUBS = [(f"p{c}_{a}", "knows", f"p{c}_{b}") for c in range(12) for a, b in PAIRS[c] if a != b]
CLUBS += [(f"p{c}_{a}", "in", f"club{c}") for c in range(12) for a in range(10)]
QUICK = {"dim": 16, "epochs": 24, "batch_size": 64}


def rotate(source, relation, destination):
    """RotatE (Sun et al. 2019): minus the distance after turning each complex coordinate."""
    s, d = (jax.lax.complex(*jnp.split(x, 2)) for x in (source, destination))
    gap = s * jnp.exp(1j * relation[: len(s)]) - d
    return -jnp.sqrt(gap.real**2 + gap.imag**2 + 1e-9).sum()


def pairwise(positives, negatives):
    return jax.nn.softplus(negatives - positives[:, None]).mean(-1)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("run")
    types = {name: name[0] for s, _, d in CLUBS for name in (s, d)}
    data = {"train": CLUBS, "entity_types": types, "entity_labels": {"club3": "Chess Club"}}
    return latent.fit.biggraph(data, workdir=workdir, **QUICK), workdir


@pytest.mark.parametrize(
    "settings",
    [
        *({"model": name} for name in ("basic", "transe", "distmult", "complex", "rescal")),
        {"loss": "logistic", "negatives": 20, "batch_negatives": True},
        {"loss": pairwise},
        {"scorer": rotate, "reciprocal": False},
    ],
    ids=lambda settings: "-".join(getattr(v, "__name__", str(v)) for v in settings.values()),
)
def test_every_model_finds_the_clubs(settings):
    results = latent.fit.biggraph(CLUBS, **QUICK | settings).results
    assert results["test_filtered_hits_at_10"] > 0.85  # Chance is 0.08.


def test_random_triples_score_no_better_than_chance():
    rows = np.random.default_rng(0).integers([100, 3, 100], size=(4000, 3))
    results = latent.fit.biggraph(rows, **QUICK).results
    assert results["test_raw_mrr"] < 1.4 * np.mean(1 / np.arange(1, 101))


def test_the_family_tree_gives_up_its_partners():
    """From their children and their homes, since a partner is held out both ways."""
    model = latent.fit.biggraph(family.triples(60, 3), dim=64, epochs=30, refit=False)
    assert model.by_relation["partner"]["test_filtered_hits_at_3"] > 0.4  # Chance is 0.02.


def test_predictions_keep_to_the_type_and_mark_known_facts(trained):
    model = latent.load(trained[1])
    assert (model.results, model.by_relation) == (trained[0].results, trained[0].by_relation)
    clubs = model.predict("p3_1", "in", None, k=50)
    assert [(p.name, p.known) for p in clubs[:1]] == [("club3", True)]
    assert [p.name[:4] for p in clubs if not p.known] == ["club"] * 11
    assert {p.name[:3] for p in model.predict(None, "in", "Chess Club", 8)} == {"p3_"}
    assert model.predict("p3_1", None, "club3")[0].name == "in"
    true, false = model.score([("p3_1", "in", "club3"), ("p3_1", "in", "club4")])
    assert true > false


def test_query_and_export(trained, tmp_path, capsys):
    run = str(trained[1])
    (tmp_path / "facts").write_text("p3_1,in,club3\np3_1,in,club4\n")
    cli.dispatch(["query", run, "p3_1", "in", "?", "--k=1"])
    cli.dispatch(["query", run, f"--triples={tmp_path}/facts"])
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].endswith("Chess Club (club3)  [known]")
    assert [line.split("\t")[-1] for line in lines[1:]] == ["known", "new"]
    cli.dispatch(["export", run, f"{tmp_path}/v.txt"])
    relations = latent.Embedding.load(tmp_path / "v-relations.txt")
    np.testing.assert_array_equal(relations["in"], trained[0].params.relations[2:].ravel())


def test_scored_facts_stay_text_in_a_spreadsheet(tmp_path, capsys):
    latent.fit.biggraph([*CLUBS, ("=1+1", "in", "club0")], workdir=tmp_path, dim=4, epochs=1)
    cli.dispatch(["query", str(tmp_path), "=1+1", "in", "club0"])
    assert capsys.readouterr().out.startswith("'=1+1\tin\tclub0\t")


def test_training_stops_early_resumes_and_keeps_the_best_state(tmp_path, monkeypatch):
    seen = []

    def scripted(score, every, patience):
        def watch(params):
            seen.append(np.array(params.entities))
            if len(seen) == 3:
                raise KeyboardInterrupt
            return 0.5 if len(seen) == 2 else 0.1

        return validation(watch, every, patience)

    validation = loop.Validation
    monkeypatch.setattr(loop, "Validation", scripted)
    monkeypatch.setattr("latent.training.checkpointer.MAX_OVERHEAD", np.inf)
    settings = QUICK | {"workdir": tmp_path, "patience": 2, "refit": False, "checkpoint_seconds": 0}
    with pytest.raises(KeyboardInterrupt):
        latent.fit.biggraph(CLUBS, **settings)
    model = latent.fit.biggraph(CLUBS, **settings)
    lines = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    assert [line["valid_score"] for line in lines if "valid_score" in line] == [0.1, 0.5, 0.1, 0.1]
    np.testing.assert_array_equal(seen[2], seen[3])
    np.testing.assert_array_equal(model.params.entities, seen[1])


def test_refit_learns_the_held_out_edges_and_reports_the_first_model(tmp_path):
    valid, test = ([(f"{new}{i}", "in", f"club{i}") for i in range(12)] for new in "vt")
    data = {"train": CLUBS, "valid": valid, "test": test}
    model = latent.fit.biggraph(data, workdir=tmp_path, **QUICK | {"epochs": 40})
    assert model.results["test_edges_with_unseen_entities"] == 12
    assert model.results["valid_score"] < 0.5
    found = [sum(model.predict(s, r, None, 1)[0].name == d for s, r, d in x) for x in (valid, test)]
    assert found[0] == 12 and found[1] < 6


def test_init_from_places_a_newcomer_in_a_frozen_graph(trained):
    old, workdir = trained
    grown = CLUBS + [
        ("new", relation, f"p7_{i}") for i in range(8) for relation in ("knows", "met")
    ]
    with pytest.raises(latent.InputError, match="entity_types again"):
        latent.fit.biggraph(grown, init_from=workdir)
    data = {"train": grown, "entity_types": [(x, x[0] == "c") for s, _, d in grown for x in (s, d)]}
    model = latent.fit.biggraph(data, init_from=workdir, freeze=True, epochs=12)
    np.testing.assert_array_equal(model.params.entities[:-1], old.params.entities)
    assert not triples.contains(old.trained, model.test).any()
    assert model.names.relations == ("knows", "in", "met")
    assert {p.name[:3] for p in model.predict("new", "knows", None, 5)} == {"p7_"}


def test_a_chain_of_runs_never_tests_on_what_any_of_them_learned(tmp_path):
    first = latent.fit.biggraph(CLUBS[::2], workdir=tmp_path / "a", dim=4, epochs=1)
    latent.fit.biggraph(CLUBS[1::2], workdir=tmp_path / "b", init_from=tmp_path / "a", epochs=1)
    last = latent.fit.biggraph(CLUBS, init_from=tmp_path / "b", epochs=1)
    assert not triples.contains(first.trained, last.test).any()


def test_sampled_ranking_says_so_and_a_stored_scorer_must_be_given_again(tmp_path):
    settings = {"dim": 4, "epochs": 1, "candidates": 20, "scorer": rotate}
    model = latent.fit.biggraph(CLUBS, workdir=tmp_path, **settings)
    assert "test_filtered_mrr" not in model.results
    assert model.results["test_sampled_raw_mean_rank"] <= 21
    with pytest.raises(latent.InputError, match="pass it again"):
        latent.load(tmp_path).score(CLUBS)
    assert (latent.load(tmp_path).with_scorer(rotate).score(CLUBS) == model.score(CLUBS)).all()
