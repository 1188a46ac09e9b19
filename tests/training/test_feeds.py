import jax
import numpy as np
import pytest

import latent
from latent.biggraph import negatives
from latent.graphs import adjacency
from latent.training import devices, feeds
from tests.training import cases


@pytest.fixture
def accelerators(monkeypatch):
    monkeypatch.setattr(devices, "are_accelerators", lambda: True)


@pytest.mark.usefixtures("accelerators")
@pytest.mark.parametrize(
    ("case", "changes"),
    [
        ("skipgram", {"subsample": 0.003, "window": 13}),
        ("node2vec", {"q": 2.0}),
        ("biggraph", {"popularity": 0.7}),
        ("biggraph", {"chunk_size": 20}),
        ("biggraph", {"all_negatives": True}),
        ("vae", {}),
    ],
)
def test_devices_make_the_batches_that_the_host_does(case, changes, monkeypatch):
    job, reads = cases.task(case, **changes).job, []
    source = job.source._replace(read=lambda ids: reads.append(ids) or job.source.read(ids))
    for share, is_kept in (0.4, True), (0, False):
        monkeypatch.setattr(feeds, "KEPT_SHARE", share)
        feed = feeds.feeder(job._replace(source=source))
        reads.clear()
        for number in (0, job.rounds - 1):
            made, expected = feed(number), feeds.on_host(job, number)
            jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b), made, expected)
        assert bool(reads) != is_kept


@pytest.mark.usefixtures("accelerators")
@pytest.mark.parametrize("case", ["cbow", "sharded", "vae"])
def test_four_accelerators_give_what_one_does(case):
    with devices.using(jax.devices()[:1]):
        alone = cases.numbers(cases.fit(case))
    np.testing.assert_allclose(cases.numbers(cases.fit(case)), alone, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("changes", [{"batch_size": 7}, {"batch_size": 1}, {"chunk_size": 9}])
def test_an_epoch_has_every_edge_once(changes):
    with devices.using(jax.devices()[:1]):
        job = cases.task("biggraph", **changes).job
        for epoch in np.arange(job.rounds).reshape(2, -1):
            edges = np.concatenate([feeds.on_host(job, n).batches.edges for n in epoch])
            edges = edges[edges[..., 0] != negatives.MAX_ROWS]
            assert len(edges) == len(np.unique(edges, axis=0)) == job.source.length - 1


@pytest.mark.usefixtures("accelerators")
def test_all_negatives_takes_an_epoch_in_one_dispatch_on_an_accelerator():
    facts = np.random.default_rng(0).integers([15_000, 9, 15_000], size=(60_000, 3))
    job = cases.task("biggraph", data=facts, all_negatives=True, batch_size=4000).job
    assert job.rounds == 2 and job.steps > 12


def test_walks_with_dead_ends_waste_few_steps_and_lose_none():
    chains = [(f"{i}-{j}", f"{i}-{j + 1}") for i in range(2000) for j in range(3)]
    job = cases.task("node2vec", data=chains, directed=True, walks=3, held_out=0.0, workers=1).job
    centres = np.concatenate([feeds.on_host(job, n).batches.centres for n in range(job.rounds)])
    assert np.count_nonzero(centres < 8000) == 3 * 2000 * (4 + 3 + 2 + 2) > centres.size / 2


def test_what_32_bits_cannot_count_is_refused_at_once(monkeypatch):
    with pytest.raises(latent.InputError, match="over 2,147,483,647 steps"):
        cases.fit("vae", epochs=10**9)
    monkeypatch.setattr(negatives, "MAX_ROWS", 60)
    with pytest.raises(latent.InputError, match=r"61 entities .* partitions"):
        cases.fit("biggraph")
    monkeypatch.setattr(adjacency, "MAX_INT32", 100)
    with pytest.raises(latent.InputError, match="100 nodes and edges at most"):
        cases.fit("node2vec")
