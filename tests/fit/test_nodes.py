import numpy as np
import pytest

import latent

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


def test_held_out_edges_of_a_random_graph_cannot_be_predicted():
    edges = np.unique(np.sort(np.random.default_rng(0).integers(300, size=(3000, 2)), 1), axis=0)
    blind, refitted = (
        latent.fit.netmf(edges, window=1, held_out=0.3, refit=r) for r in (False, True)
    )
    for name in ("link_auc", "cosine_link_auc", "common_neighbours_link_auc"):
        assert refitted.results[name] == blind.results[name] == pytest.approx(0.5, abs=0.07)
    assert not np.allclose(refitted.embedding.vectors, blind.embedding.vectors)


def test_a_grown_graph_continues_with_its_old_nodes_frozen(tmp_path):
    options = {"epochs": 1, "length": 40}
    old = latent.fit.node2vec(EDGES[EDGES.max(1) < 110], dim=8, workdir=tmp_path / "run", **options)
    new = latent.fit.node2vec(EDGES, init_from=tmp_path / "run", freeze=True, **options)
    np.testing.assert_array_equal(new.embedding[old.embedding.names], old.embedding.vectors)
    assert int(new.embedding.nearest("115", 1)[0][0]) % 3 == 1 and "link_auc" not in new.results


def test_nodes_that_no_component_reaches_are_reported(caplog):
    latent.fit.netmf(np.vstack([EDGES, 200 + np.arange(20).reshape(-1, 2)]), dim=2)
    assert "have edges but a zero vector" in caplog.text
