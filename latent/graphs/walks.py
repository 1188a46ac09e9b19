"""Random walks: DeepWalk's (Perozzi et al. 2014) and node2vec's (Grover and Leskovec 2016).

Having come from t to v, a walk takes an edge (v, x) in proportion to its weight, times 1/p if x is
t, 1 if t has an edge to x, and 1/q otherwise.

No table of those probabilities is built. They are a mixture of three parts: going back; a
first-order step at the lower of the factors 1 and 1/q; and what the favoured edges have on top.
Only the last needs trial and error. A walker that fails as often as there are candidates goes
through them one by one, so a step costs at most about twice their number, whatever p and q are.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from .adjacency import Graph

END = -1
"""What follows a dead end. It is also the id that ends a line of text."""

Nodes = Int[Array, " walks"]
Draws = Float[Array, " walks"]


class _Walkers(NamedTuple):
    """Each moves at its own pace, by one trial a turn."""

    path: Int[Array, "walks length"]
    length: Nodes
    before: Nodes
    here: Nodes
    failures: Nodes
    favoured: Draws
    """The weight of the favoured edges that a scan has met."""
    choice: Nodes
    """One of them, drawn by weight."""
    turn: Array


@functools.partial(jax.jit, static_argnames=("length", "p", "q"))
def walk(
    key: PRNGKeyArray, graph: Graph, starts: Nodes, length: int, p: float = 1.0, q: float = 1.0
) -> Int[Array, "walks length"]:
    """A random walk of `length` nodes from each start (Grover and Leskovec 2016).

    Args:
        graph: From `adjacency.graph`.
        starts: The first node of each walk. `END` is padding, and follows a dead end.
        p, q: A step back is 1/p times as likely, and one away from the last node 1/q times.
    """
    if not (length >= 1 and 1e-12 <= p <= 1e12 and 1e-12 <= q <= 1e12):
        raise ValueError("length must be at least 1, and p and q from 1e-12 to 1e12.")
    starts = jnp.where(starts < len(graph.starts) - 1, jnp.int32(starts), END)

    def first_order(here: Nodes, key: PRNGKeyArray) -> tuple[Nodes, Nodes]:
        first, degree = _row(graph, here)
        edge = _by_weight(graph, first, degree, jax.random.bits(key, here.shape))
        return jnp.where(degree > 0, _at(graph.neighbours, edge), END), here

    if p == q == 1 or length < 3:
        return jax.lax.scan(first_order, starts, jax.random.split(key, length))[1].T
    second = first_order(starts, jax.random.fold_in(key, 0))[0]
    path = jnp.full((len(starts), length), END).at[:, 0].set(starts).at[:, 1].set(second)
    zeros = jnp.zeros_like(starts)
    walkers = _Walkers(
        path, zeros + 2, starts, second, zeros, jnp.float32(zeros), zeros, jnp.int32(1)
    )
    return jax.lax.while_loop(
        lambda w: (w.length < length).any(), lambda w: _turn(key, graph, w, p, q), walkers
    ).path


def _turn(key: PRNGKeyArray, graph: Graph, w: _Walkers, p: float, q: float) -> _Walkers:
    bits = jax.random.bits(jax.random.fold_in(key, w.turn), (3, len(w.here)))
    which, whether = _uniform(bits[0]), _uniform(bits[1])
    (first, degree), (their_first, their_degree) = _row(graph, w.here), _row(graph, w.before)
    back, leads_back = _find(graph, first, degree, w.before)
    back_share = leads_back * _share(graph, back, degree)
    onward = (degree > leads_back) * jnp.maximum(1 - back_share, 1e-7)

    # With q above 1 the favoured are common neighbours, which the shorter row is quicker to offer.
    largest = 1 / degree if graph.weights is None else _at(graph.weights.largest, w.here)
    theirs = (q > 1) & (their_degree < degree)
    offers_theirs = theirs & (their_degree * largest < onward)
    count = jnp.where(theirs, their_degree, degree)
    scans, place = w.failures >= count, w.failures - count
    own = _by_weight(graph, first, degree, bits[2], back, leads_back, back_share)
    is_theirs = jnp.where(scans, theirs, offers_theirs)
    offered = jnp.where(is_theirs, their_first + _below(bits[2], their_degree), own)
    offered = jnp.where(scans, jnp.where(theirs, their_first, first) + place, offered)
    x = _at(graph.neighbours, offered)
    rows = jnp.where(is_theirs, first, their_first), jnp.where(is_theirs, degree, their_degree)
    match, is_common = _find(graph, *rows, x)
    share = _share(graph, jnp.where(is_theirs, match, offered), degree)
    share *= (is_common == (q > 1)) & (x != w.before)

    favoured = scans * (w.favoured + share)
    choice = jnp.where(~scans | (whether * favoured < share), x, w.choice)
    bound = jnp.where(scans, favoured, jnp.where(offers_theirs, their_degree * largest, onward))
    masses = back_share / p, min(1, 1 / q) * onward, abs(1 - 1 / q) * bound
    draw = which * (masses[0] + masses[1] + masses[2])
    goes_back = (draw < masses[0]) | (onward == 0)
    is_plain = (draw < masses[0] + masses[1]) | (masses[2] == 0)
    is_accepted = goes_back | is_plain | (share > offers_theirs * whether * largest)
    moves = jnp.where(scans, place == count - 1, is_accepted) | (degree == 0)

    there = jnp.where(goes_back, w.before, jnp.where(is_plain, _at(graph.neighbours, own), choice))
    there, most = jnp.where(degree > 0, there, END), w.path.shape[1]
    return _Walkers(
        w.path.at[jnp.arange(len(x)), jnp.where(moves, w.length, most)].set(there, mode="drop"),
        jnp.where(degree > 0, jnp.minimum(w.length + moves, most), most),
        jnp.where(moves, w.here, w.before),
        jnp.where(moves, there, w.here),
        ~moves * (w.failures + 1),
        ~moves * favoured,
        choice,
        w.turn + 1,
    )


def _row(graph: Graph, nodes: Nodes) -> tuple[Nodes, Nodes]:
    """Each node's first edge, and how many it has."""
    first = _at(graph.starts, nodes)
    return first, jnp.where(nodes < 0, 0, _at(graph.starts, nodes + 1) - first)


def _share(graph: Graph, edges: Nodes, degree: Nodes) -> Draws:
    return 1 / jnp.maximum(degree, 1) if graph.weights is None else _at(graph.weights.own, edges)


def _by_weight(graph: Graph, first: Nodes, degree: Nodes, bits: Array, *skip: Array) -> Nodes:
    """An edge of each row. `skip` is an edge to pass over, whether to do so, and its share."""
    edge, is_skipped, share = skip or (first, jnp.zeros_like(first), jnp.zeros(first.shape))
    if graph.weights is None:
        chosen = first + _below(bits, degree - is_skipped)
        return chosen + is_skipped * (chosen >= edge)
    cumulative, point = graph.weights.cumulative, _uniform(bits) * (1 - share)
    is_after = (is_skipped > 0) & (edge < first + degree - 1)
    is_after &= (edge == first) | (point >= _at(cumulative, edge - 1))
    last = jnp.where((is_skipped > 0) & ~is_after, edge, first + degree) - 1
    first = jnp.where(is_after, edge + 1, first)
    return _search(cumulative, first, last - first + 1, point + is_after * share)


def _find(graph: Graph, first: Nodes, degree: Nodes, x: Nodes) -> tuple[Nodes, Array]:
    """Where each row has x, and whether it does."""
    edge = _search(graph.neighbours, first, degree, x)
    return edge, (degree > 0) & (_at(graph.neighbours, edge) == x)


def _search(values: Array, first: Nodes, count: Nodes, x: Array) -> Nodes:
    """In each sorted run, the first place with at least x, or else its last."""

    def halve(level: Array, low: Nodes) -> Nodes:
        probe = low + (1 << (levels - 1 - level))
        return jnp.where((probe < first + count) & (_at(values, probe - 1) < x), probe, low)

    levels = 32 - jax.lax.clz(jnp.maximum(count.max() - 1, 0))
    return jax.lax.fori_loop(0, levels, halve, first)


def _at(values: Array, places: Nodes) -> Array:
    return values.at[places].get(mode="clip", wrap_negative_indices=False)


def _uniform(bits: Array) -> Draws:
    return ((bits >> 9) + 0.5) * 2.0**-23


def _below(bits: Array, n: Nodes) -> Nodes:
    return jnp.int32(bits % jnp.uint32(jnp.maximum(n, 1)))
