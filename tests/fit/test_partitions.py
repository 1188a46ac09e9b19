import itertools
import json

import numpy as np
import pyarrow as pa
import pytest

import latent
from latent.biggraph import partitions
from latent.io import triples
from latent.methods.biggraph import evaluation, ranking
from latent.methods.biggraph.partitioned import buckets, paging, table
from latent.training import checkpointer, memory
from tests.fit.test_graphs import CLUBS

QUICK = {"dim": 16, "epochs": 12, "batch_size": 64, "partitions": 4}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that parts, listed edges and candidates each come in several."""
    monkeypatch.setattr(paging, "_BLOCK", 16 * 13)
    monkeypatch.setattr(buckets, "_BLOCK", 100)
    monkeypatch.setattr(buckets, "_NAME_BYTES", 100)
    monkeypatch.setattr(table, "_WINDOW", 16 * 50)


@pytest.mark.parametrize("parts", [2, 3, 7])
def test_a_tour_meets_each_pair_once_a_lap_and_loads_one_part_at_a_time(parts):
    visits = list(partitions.tour(np.random.default_rng(0), parts, 3, lambda *_: True))
    expected = itertools.product(range(3), itertools.combinations(range(parts), 2))
    assert sorted((lap, tuple(sorted(pair))) for lap, pair in visits) == list(expected)
    assert all(a[0] == b[0] or a[1] == b[1] for (_, a), (_, b) in itertools.pairwise(visits))


@pytest.mark.parametrize("parts", [2, 5, 40])
def test_buckets_hold_the_graph_that_is_read_into_memory(parts, tmp_path):
    rng = np.random.default_rng(parts)
    names = ["007", "7", "New York", "é" * 70, *map(str, range(10, 40))]
    rows = [
        (names[s], f"r{r}", names[d], w)
        for s, r, d, w in rng.integers([34, 2, 34, 4], size=(600, 4))
    ]
    data = {"train": rows[:500], "valid": rows[500:550], "test": rows[550:]}
    buckets.write(data, tmp_path / "g", parts, 0, lambda edges: None)
    ours, theirs = buckets.Buckets(tmp_path / "g"), triples.read(data)
    entities = (tmp_path / "g/names.txt").read_text().splitlines()

    def named(edges, entities, relations, weights=None):
        facts = [(entities[s], relations[r], entities[d]) for s, r, d in edges]
        return sorted(facts if weights is None else zip(facts, weights, strict=False))

    pairs = list(itertools.combinations(range(parts), 2))
    train, own = np.concatenate([ours.bucket(p) for p in pairs]), (entities, ours.names.relations)
    assert ours.counts == theirs.counts and sorted(entities) == sorted(theirs.names.entities)
    assert named(train["ids"], *own, train["weight"]) == named(
        theirs.train, *theirs.names[:2], theirs.weights
    )
    for split in ("valid", "test"):
        assert named(getattr(ours, split), *own) == named(getattr(theirs, split), *theirs.names[:2])
    for pair in pairs:
        owners = ours.starts.searchsorted(ours.bucket(pair)["ids"][:, ::2], "right") - 1
        assert set(owners.ravel()) <= set(pair)


@pytest.mark.parametrize("changes", [{}, {"candidates": 70, "negatives": 30, "popularity": 0.5}])
def test_parts_learn_one_space_and_streamed_ranks_are_those_of_the_whole_table(changes, tmp_path):
    types = {name: name[0] for s, _, d in CLUBS for name in (s, d)}
    data = {"train": iter(CLUBS), "entity_types": types, "entity_labels": {"club3": "Chess Club"}}
    results = latent.fit.biggraph(data, workdir=tmp_path, refit=False, **QUICK | changes).results
    model, prefix = latent.load(tmp_path), "test_sampled_" if changes else "test_"
    assert results[prefix + "filtered_hits_at_10"] > 0.85  # Chance is 0.08.
    assert model.predict("p3_1", "in", None, 1)[0].name == "club3"
    assert len(np.unique(model.edges, axis=0)) == len(model.edges) == len(set(CLUBS))
    sample, known = evaluation.sample(model.types, model.settings), ranking.Known(model.edges)
    rank = ranking.ranker(evaluation.scorer(model.pure), known, model.types, sample)
    expected = ranking.report(*rank(model.params, model.test), prefix)
    assert {name: results[name] for name in expected} == pytest.approx(expected)
    assert not {"buckets", "checkpoints"} & {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("changes", [{}, {"loss": "logistic"}])
def test_the_model_does_not_learn_that_edges_avoid_their_own_part(changes, tmp_path):
    """In a random graph, a rival from the kept entity's part should score as any other does."""
    rows = np.random.default_rng(0).integers([120, 1, 120], size=(3000, 3))
    settings = QUICK | {"epochs": 6, "partitions": 6, "n3": 0.001, "negatives": 60} | changes
    model = latent.fit.biggraph(rows, workdir=tmp_path, **settings)
    names = model.names.entities
    owners = buckets._owners(pa.array([f"{name}\n" for name in names]), 6)
    scores = model.score([(a, "0", b) for a in names for b in names]).reshape(120, 120)
    is_inner = owners[:, None] == owners[None]
    assert abs(scores[is_inner].mean() - scores[~is_inner].mean()) < 0.5  # Uncorrected: log 5.


def test_a_kill_at_any_stage_resumes_to_the_same_bits(tmp_path, monkeypatch):
    settings = QUICK | {"epochs": 2, "checkpoint_seconds": 0}
    whole = latent.fit.biggraph(CLUBS, workdir=tmp_path / "whole", **settings)
    due = itertools.cycle([False, False, True])
    monkeypatch.setattr(checkpointer.Checkpointer, "due", lambda _: next(due))
    for owner, name, calls in [
        (buckets, "_deal", 1),  # In the import.
        (paging.Parts, "_exchange", 6),  # After parts that no checkpoint lists were written.
        (paging.Parts, "store", 2),  # Between storing the parts and their checkpoint.
        (paging.Parts, "close", 2),  # After the refit.
        (table.Entities, "blocks", 1),  # In the export.
    ]:
        original, count = getattr(owner, name), itertools.count(1)

        def dying(*arguments, original=original, count=count, calls=calls):
            result = original(*arguments)
            if next(count) == calls:
                raise SystemExit
            return result

        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(owner, name, dying)
            latent.fit.biggraph(CLUBS, workdir=tmp_path / "run", **settings)
        assert len([*tmp_path.glob("run/checkpoints/parts/*")]) <= 3 * 4
    newest = max(tmp_path.glob("run/checkpoints/parts/*"), key=lambda path: path.stat().st_mtime_ns)
    newest.write_bytes(newest.read_bytes()[::-1])  # The checkpoint before must serve.
    with pytest.raises(latent.InputError, match="other input"):
        latent.fit.biggraph(CLUBS[1:], workdir=tmp_path / "run", **settings)
    resumed = latent.fit.biggraph(CLUBS, workdir=tmp_path / "run", **settings)
    np.testing.assert_array_equal(resumed.params.entities, whole.params.entities)
    losses = (map(json.loads, (tmp_path / r / "metrics.jsonl").open()) for r in ("whole", "run"))
    assert all(a["loss"] == b["loss"] for a, b in zip(*losses, strict=True))


def test_what_cannot_work_is_refused_and_leaves_nothing(tmp_path, monkeypatch):
    with pytest.raises(latent.InputError, match="needs a workdir"):
        latent.fit.biggraph(CLUBS, **QUICK)
    with pytest.raises(latent.InputError, match="shard"):
        latent.fit.biggraph(CLUBS, shard=True, **QUICK)
    monkeypatch.setattr(memory, "free", lambda: 100)
    with pytest.raises(latent.InputError, match=r"A bucket of \d+ edges .* Set partitions=\d\d"):
        latent.fit.biggraph(CLUBS, workdir=tmp_path / "run", **QUICK)
    monkeypatch.setattr(memory, "free", lambda: 1e10)
    monkeypatch.setattr(memory, "free_on_device", lambda: 5000)
    with pytest.raises(latent.InputError, match=r"Set partitions=1\d, or optimizer=row_adagrad"):
        latent.fit.biggraph(CLUBS, workdir=tmp_path / "run", **QUICK)
    assert not (tmp_path / "run").exists()
