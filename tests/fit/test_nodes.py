from unittest import mock

import numpy as np
import pytest

import latent
from latent import search, splits
from latent.graphs import components, netmf
from latent.methods.nodes import evaluation

pytestmark = pytest.mark.usefixtures("one_device")

RNG = np.random.default_rng(0)
CLUB = np.arange(120) % 3
EDGES = np.argwhere(np.triu(RNG.random((120, 120)) < np.where(CLUB[:, None] == CLUB, 0.3, 0.01), 1))
LABELS = {**dict(enumerate(CLUB)), "hermit": 0}
METHODS = {
    "node2vec": ("node2vec", {"epochs": 1, "length": 40, "q": 0.5}),
    "dense": ("netmf", {}),
    "sampled": ("netmf", {"form": "sampled", "pairs": 300_000}),
}


@pytest.mark.parametrize("name", METHODS)
def test_planted_clubs_are_found_and_the_run_reopens(name, tmp_path):
    method, options = METHODS[name]
    model = getattr(latent.fit, method)(
        EDGES, labels=LABELS, dim=8, held_out=0.2, workdir=tmp_path / "run", **options
    )
    assert model.results["micro_f1"] > 0.95 and model.results["cosine_link_auc"] > 0.8
    assert model.results["isolated_nodes"] == 1 and not model.embedding["hermit"].any()
    assert all(int(other) % 3 == 1 for other, _ in model.embedding.nearest("4", 5))
    again = latent.load(tmp_path / "run")
    assert again.settings == model.settings and (tmp_path / "run/figures/map.png").exists()
    table = "mean" if method == "node2vec" else "nodes"
    np.testing.assert_array_equal(again.export(table).vectors, model.embedding.vectors)


def cosines(model, pairs):
    ends = (search.unit(model.embedding[list(map(str, end))]) for end in np.transpose(pairs))
    return np.vecdot(*ends)


def fit(name, data, **changes):
    method, options = METHODS[name]
    return latent.fit.method(method, data, **options | changes)


@pytest.mark.parametrize(
    ("name", "directed", "nodes", "offset"),
    [
        ("dense", False, 400, 0),
        ("sampled", True, 400, 0),
        ("node2vec", True, 400, 0),
        ("dense", False, 200, 200),  # Bipartite.
        ("sampled", False, 3000, 0),  # In many components.
    ],
)
def test_a_random_graph_scores_as_noise_however_it_is_listed(name, directed, nodes, offset):
    edges = np.random.default_rng(0).integers(nodes, size=(3000, 2)) + np.array([[0, offset]])
    listed = np.vstack([edges, edges[:, ::-1], edges])
    results = fit(name, listed, directed=directed, dim=32, window=3, refit=False).results
    for key in ("link_auc", "cosine_link_auc", "common_neighbours_link_auc", "valid_score"):
        assert results[key] == pytest.approx(0.5, abs=0.07), key


def test_node2vec_stores_held_out_edges_as_if_they_had_been_trained_on():
    edges = np.argwhere(np.triu(np.random.default_rng(0).random((400, 400)) < 0.025, 1))
    held = np.hstack(splits.links(np.random.default_rng(0), edges, 400, round(len(edges) / 10)))
    options = {"dim": 32, "window": 3, "workers": 1}
    blind, kept = (latent.fit.node2vec(edges, refit=refit, **options) for refit in (False, None))
    assert kept.results["link_auc"] == blind.results["link_auc"]
    before, after = (
        evaluation.auc(cosines(model, np.delete(edges, held, 0)), cosines(model, edges[held]))
        for model in (blind, kept)
    )
    assert before > 0.9 and after == pytest.approx(0.5, abs=0.1)


def test_netmf_stores_the_whole_graph_and_factorises_twice_only_for_a_score():
    with mock.patch.object(netmf, "dense", wraps=netmf.dense) as dense:
        whole = latent.fit.netmf(EDGES, dim=8, held_out=0)
        assert dense.call_count == 1
    labelled = latent.fit.netmf(EDGES, dim=8, labels=CLUB)
    scored = latent.fit.netmf(EDGES, dim=8)
    assert whole.results["valid_score"] is None and not whole.results["test_edges"]
    assert labelled.results["valid_score"] > 0.9 and scored.results["link_auc"] > 0.7
    for model in (labelled, scored):
        np.testing.assert_array_equal(model.embedding.vectors, whole.embedding.vectors)


def test_an_edge_that_an_earlier_run_learned_is_never_held_out(tmp_path):
    earlier = latent.Embedding(map(str, range(120)), RNG.normal(size=(120, 8)))
    earlier.save(tmp_path / "all.vec")
    results = fit("node2vec", EDGES, init_from=tmp_path / "all.vec", held_out=0.2).results
    assert results["valid_score"] is None and "link_auc" not in results
    held = np.hstack(splits.links(np.random.default_rng(0), EDGES, 120, 500, known=100))
    false = evaluation.non_edges(np.random.default_rng(0), EDGES, 120, 500, known=100)
    assert len(held) > 100 and EDGES[held].max(1).min() == false.max(1).min() == 100


@pytest.mark.parametrize("name", ["node2vec", "dense"])
def test_edited_labels_are_scored_with_no_training(name, tmp_path):
    def run(labels):
        file = tmp_path / "labels.tsv"
        file.write_text("".join(f"{node}\t{label}\n" for node, label in labels.items()))
        return fit(name, EDGES, labels=file, dim=8, held_out=0.1, workdir=tmp_path / "run")

    first = run(dict(enumerate(CLUB)))
    drawn = (tmp_path / "run/figures/map.png").read_bytes()
    with mock.patch("latent.methods.nodes.fit.Stages.train", side_effect=AssertionError):
        # A name that is no number changes the order of all the nodes.
        second = run({**dict(enumerate(np.arange(120) // 60)), "hermit": 1})
        stored = latent.load(tmp_path / "run")
        assert (tmp_path / "run/figures/map.png").read_bytes() != drawn
        third = run({0: "only"})
    assert stored.results == second.results and set(stored.groups) == {"0", "1"}
    assert first.results["micro_f1"] > 0.95 > 0.7 > second.results["micro_f1"]
    assert stored.results["nodes"] == 121 and not stored.embedding["hermit"].any()
    np.testing.assert_array_equal(stored.embedding[first.embedding.names], first.embedding.vectors)
    assert "micro_f1" not in third.results and third.embedding.names == first.embedding.names
    assert third.results["valid_score"] == first.results["valid_link_auc"]
    assert len({model.record["validation"] for model in (first, second, third)}) == 3


def test_runs_take_the_same_test_unless_their_held_out_edges_or_labels_differ():
    def taken(**settings):
        return latent.fit.netmf(EDGES, **{"dim": 8} | settings).record["validation"]

    assert taken() == taken(dim=4, refit=False) != taken(held_out=0.2)
    assert taken(labels=CLUB) == taken(labels=CLUB, held_out=0.2) != taken(labels=CLUB, seed=1)


def test_a_grown_graph_continues_with_its_old_nodes_frozen(tmp_path):
    options = {"epochs": 1, "length": 40}
    old = latent.fit.node2vec(EDGES[EDGES.max(1) < 110], dim=8, workdir=tmp_path / "run", **options)
    new = latent.fit.node2vec(EDGES, init_from=tmp_path / "run", freeze=True, **options)
    np.testing.assert_array_equal(new.embedding[old.embedding.names], old.embedding.vectors)
    assert int(new.embedding.nearest("115", 1)[0][0]) % 3 == 1 and "link_auc" not in new.results


@pytest.mark.parametrize("name", METHODS)
def test_every_component_gets_usable_vectors(name, monkeypatch):
    monkeypatch.setattr(components, "SMALL", 50)
    sizes = np.array([100, 60, *[2, 3, 12, 13, 24] * 12])
    component, size = np.repeat(np.arange(len(sizes)), sizes), np.repeat(sizes, sizes)
    nodes = np.arange(len(component))
    first = component.searchsorted(component)

    def around(steps):
        return np.stack([nodes, first + (nodes - first + steps) % size], 1)

    model = fit(name, around(1), dim=64, window=4, held_out=0)
    lengths = np.linalg.norm(model.embedding.vectors, axis=1)
    unit = search.unit(model.embedding.vectors)
    nearest = (unit @ unit.T - 2 * np.eye(len(unit))).argmax(1)
    assert lengths.min() > 0.1 * lengths.max() and (component[nearest] == component).all()
    assert (cosines(model, around(2)) > cosines(model, around(size // 2)))[size > 3].all()


def test_the_ends_of_a_lone_directed_edge_are_each_others_nearest():
    lone = 200 + np.arange(200).reshape(-1, 2)
    model = fit("sampled", np.vstack([EDGES, lone]), directed=True, dim=32, held_out=0)
    assert all(model.embedding.nearest(str(a), 1)[0][0] == str(b) for a, b in lone)


@pytest.mark.parametrize("method", ["node2vec", "netmf"])
def test_dead_ends_that_few_walks_reach_get_usable_vectors(method):
    leaves = np.arange(4, 404)
    edges = np.stack([leaves % 4, leaves, np.where(leaves < 44, 1e-6, 1)], 1)
    model = latent.fit.method(method, edges, directed=True, dim=16, length=4, window=2)
    for leaf in leaves[:40]:
        assert int(model.embedding.nearest(str(leaf), 1)[0][0]) % 4 == leaf % 4
