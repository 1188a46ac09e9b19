import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import rankdata

from latent import Diverged
from latent.methods.biggraph import ranking

N = 30
EDGES = np.unique(np.random.default_rng(0).integers([N, 2, N], size=(900, 3)), axis=0)


def lookup(table, edges, side, ids):
    """A model that is a table of every edge's score."""
    s, r, d = edges.T
    scores = table[s, r, :] if side else table[:, r, d].T
    return scores if ids is None else scores[:, ids]


@pytest.mark.parametrize("sample", [None, np.arange(0, N, 2)], ids=["all", "sampled"])
def test_ranks_match_a_sort_with_ties_types_and_filtering(sample):
    table, types = (
        np.float32(np.random.default_rng(1).integers(9, size=(N, 2, N))),
        np.arange(N) % 3,
    )
    raw, filtered = ranking.ranker(lookup, ranking.Known(EDGES), types, sample)(table, EDGES)
    known = set(map(tuple, EDGES.tolist()))
    for i, side in np.ndindex(len(EDGES), 2):
        s, r, d = edge = tuple(EDGES[i].tolist())
        alike = (x for x in range(N) if types[x] == types[edge[2 * side]])
        rivals = {(s, r, x) if side else (x, r, d) for x in alike if sample is None or x % 2 == 0}
        for ranks, others in ((raw, rivals - {edge}), (filtered, rivals - known)):
            assert ranks[i, side] == rankdata([-table[e] for e in (edge, *others)])[0]


def test_a_constant_model_ranks_in_the_middle_and_nan_is_an_error():
    rank = ranking.ranker(lookup, ranking.Known(EDGES), np.zeros(N, int))
    assert (rank(jnp.ones((N, 2, N)), EDGES)[0] == (N + 1) / 2).all()
    with pytest.raises(Diverged):
        rank(jnp.ones((N, 2, N)).at[3, 0, 4].set(jnp.nan), EDGES)


def test_report_by_side():
    figures = ranking.report(np.array([[2, 20], [4, 20]]), np.array([[1, 10], [4, 20]]))
    assert figures["filtered_mrr"] == pytest.approx((1 + 0.25 + 0.1 + 0.05) / 4)
    assert figures["source_filtered_hits_at_3"] == figures["destination_filtered_hits_at_10"] == 0.5
    assert figures["raw_mean_rank"] == 11.5
